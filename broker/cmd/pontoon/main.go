// Command pontoon runs a Pontoon broker and works with one.
package main

import (
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/pontoonmq/terraform-provider-pontoon/internal/client"
)

// errFound is returned by a command that has printed what it found wrong, and exits with status 2.
var errFound = errors.New("found something")

// errLogged is returned by a command that has logged its error, and exits with status 1.
var errLogged = errors.New("see the log")

func main() {
	root := &cobra.Command{
		Use:   "pontoon",
		Short: "A message broker whose whole configuration is Terraform code",
		Long: `Pontoon is a message broker whose whole configuration is Terraform code.

The commands that run in a Terraform folder find their brokers through its provider blocks, and Terraform by
PONTOON_TERRAFORM, or else as terraform or tofu on PATH. The others reach a broker by PONTOON_URL and PONTOON_TOKEN.`,
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w; see %s --help", err, cmd.CommandPath())
	})
	root.AddCommand(serveCommand(), applyCommand(), checkCommand(), driftCommand(), exportCommand(), historyCommand(),
		routeCommand(), statusCommand(), publishCommand(), queueCommand(), sessionCommand(), tokenCommand(),
		backupCommand(), restoreCommand(), compactCommand(), janitorCommand())
	switch err := root.Execute(); {
	case errors.Is(err, errFound):
		os.Exit(2)
	case errors.Is(err, errLogged):
		os.Exit(1)
	case err != nil:
		fmt.Fprintln(os.Stderr, "Error:", err)
		os.Exit(1)
	}
}

// withBroker makes the action of a command that calls the broker which the environment names.
func withBroker(run func(cmd *cobra.Command, c *client.Client, args []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		c, err := client.New(client.FromEnvironment())
		if err != nil {
			return err
		}
		defer c.Close()
		return run(cmd, c, args)
	}
}
