package main

import (
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strings"

	"github.com/spf13/cobra"

	"github.com/pontoonmq/terraform-provider-pontoon/broker"
	"github.com/pontoonmq/terraform-provider-pontoon/broker/internal/store/jetstream"
	"github.com/pontoonmq/terraform-provider-pontoon/internal/model"
)

// advised adds what to do next to an error from code that does not know the command's flags and variables.
func advised(err error, advice string) error { return fmt.Errorf("%w\n%s", err, advice) }

// adviseOperator is for the errors of a command that opens a broker's data and ports.
func adviseOperator(err error) error {
	switch network, _ := errors.AsType[*net.OpError](err); {
	case errors.Is(err, broker.ErrPlaintext) && strings.Contains(err.Error(), "NATS"):
		return advised(err, "Write tls:// in --store or, on a network that you trust, pass --allow-plaintext.")
	case errors.Is(err, broker.ErrPlaintext):
		return advised(err, "Pass --tls-cert and --tls-key or, on a network that you trust, --allow-plaintext.")
	case errors.Is(err, jetstream.ErrSingleServer):
		return advised(err, "Pass --store-replicas 1, or list the servers of a cluster.")
	case network != nil && network.Op == "listen":
		return advised(err, "Stop what has that address, or name another with --admin-listen, --rest-listen or --mqtt-listen.")
	}
	return err
}

// adviseClient is for the errors of a command that calls a broker.
func adviseClient(err error) error {
	network, _ := errors.AsType[*net.OpError](err)
	switch problem, _ := errors.AsType[*model.Problem](err); {
	case network != nil && network.Op == "dial":
		return advised(err, "Check that the broker runs, and that PONTOON_URL is the address of its admin API.")
	case errors.As(err, new(x509.UnknownAuthorityError)):
		return advised(err, `To trust the broker's own authority, set PONTOON_CA_CERT="$(cat ca.pem)".`)
	case problem != nil && problem.Status == http.StatusUnauthorized:
		return advised(err, "Set PONTOON_TOKEN to one from `pontoon token create`, or to the operator's: admin.token in the data folder.")
	case problem != nil && problem.Status == http.StatusNotFound && problem.Faults.Has(model.CodeNotFound):
		return advised(err, "`pontoon status` lists what there is.")
	}
	return err
}

func explainFlag(cmd *cobra.Command, err error) error {
	err = fmt.Errorf("%w; see %s --help", err, cmd.CommandPath())
	if strings.Contains(cmd.Use, "[-- ") {
		return advised(err, "Pontoon's own flags have two dashes, and Terraform's options go after --. For example:\n"+cmd.Example)
	}
	return err
}

// explainArguments has a command, and those under it, answer the wrong arguments with the right ones.
func explainArguments(cmd *cobra.Command) {
	for _, under := range cmd.Commands() {
		explainArguments(under)
	}
	if cmd.HasParent() && cmd.HasSubCommands() { // cobra checks no arguments of a command that cannot run
		cmd.RunE = func(cmd *cobra.Command, _ []string) error { return cmd.Help() }
	}
	check := cmd.Args
	if check == nil {
		return
	}
	cmd.Args = func(cmd *cobra.Command, args []string) error {
		if check(cmd, args) == nil {
			return nil
		}
		if cmd.HasSubCommands() {
			var names []string
			for _, under := range cmd.Commands() {
				names = append(names, under.Name())
			}
			return fmt.Errorf("unknown command %q: %s has %s", args[0], cmd.CommandPath(), strings.Join(names, ", "))
		}
		err := fmt.Errorf("got %s, but the usage is: %s", model.Count(len(args), "argument"), cmd.UseLine())
		if cmd.HasExample() {
			return advised(err, "For example:\n"+cmd.Example)
		}
		return err
	}
}
