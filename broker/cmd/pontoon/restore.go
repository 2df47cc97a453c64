package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/pontoonmq/terraform-provider-pontoon/broker"
	"github.com/pontoonmq/terraform-provider-pontoon/internal/model"
)

func restoreCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "restore FILE",
		Short: "Verify a backup and install it for a stopped broker",
		Long: `Verify a backup, from a file or, with -, from standard input, and install it for a stopped broker: in its data
folder or, with --store, in its JetStream stream. It may have been taken of either kind.

The broker keeps the identity that it had, so Terraform's state still fits it.`,
		Example: "  pontoon restore hq.backup --data-dir ./data\n  pontoon restore hq.backup --store tls://n1,n2,n3 --name hq --secret-key-file hq.key",
		Args:    cobra.ExactArgs(1),
	}
	var config broker.Config
	readStorage := storageFlags(cmd, &config)
	cmd.Flags().StringVar(&config.Name, "name", "", "with --store, the broker's name")
	cmd.Flags().BoolVar(&config.AllowPlaintext, "allow-plaintext", false, "connect to NATS beyond loopback without TLS")
	shared := pflag.NewFlagSet("", pflag.ContinueOnError) // with serve, and so with variables
	shared.AddFlagSet(cmd.Flags())
	format, replace := formatFlag(cmd), cmd.Flags().Bool("replace", false, "replace the data that is there, with its messages")
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		if err := flagsFromEnvironment(shared); err != nil {
			return err
		}
		if err := readStorage(); err != nil {
			return err
		}
		if config.JetStream != nil && cmd.Flags().Changed("data-dir") && !cmd.Flags().Changed("store") {
			return errors.New("PONTOON_STORE is set: unset it to restore to --data-dir")
		}
		backup := io.NopCloser(cmd.InOrStdin())
		if args[0] != stream {
			if backup, err = os.Open(args[0]); err != nil {
				return err
			}
		}
		defer backup.Close()
		var contents broker.Contents
		progress := showProgress("Restoring")
		if config.JetStream == nil {
			contents, err = broker.Restore(config.DataDir, io.TeeReader(backup, progress), *replace)
		} else {
			ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM)
			defer stop()
			context.AfterFunc(ctx, stop) // a second signal ends the process at once
			contents, err = broker.RestoreJetStream(ctx, config, io.TeeReader(backup, progress), *replace)
		}
		progress.stop()
		switch {
		case errors.Is(err, broker.ErrHoldsData):
			return fmt.Errorf("%w: restore to a new folder or name, or pass --replace to lose that data", err)
		case errors.Is(err, broker.ErrActive):
			return fmt.Errorf("%w: stop all of its processes first", err)
		case err != nil:
			return fmt.Errorf("restore %s: %w", args[0], adviseOperator(err))
		}
		warnOfDamage(cmd, contents.Damaged)
		return format.print(cmd.OutOrStdout(), contents, func() string { return fmt.Sprintf("Restored %s.\n", describeContents(contents)) })
	}
	return cmd
}

func describeContents(c broker.Contents) string {
	return fmt.Sprintf("broker %s at revision %d, with %s and %s", c.BrokerID, c.Revision, model.Count(c.Objects, "object"), model.Count(c.Messages, "message"))
}
