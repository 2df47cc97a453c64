package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/pontoonmq/terraform-provider-pontoon/broker"
	"github.com/pontoonmq/terraform-provider-pontoon/broker/internal/durable"
	"github.com/pontoonmq/terraform-provider-pontoon/broker/internal/store"
	"github.com/pontoonmq/terraform-provider-pontoon/internal/client"
	"github.com/pontoonmq/terraform-provider-pontoon/internal/model"
)

// stream is the name of standard input or output.
const stream = "-"

func backupCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "backup FILE",
		Short: "Copy all of a running broker's data, as it is at one moment",
		Long: `Copy all of a running broker's data, as it is at one moment, to a file or, with -, to standard output.

The copy holds messages and the secrets of bridges and webhooks, so the file is private. It takes the place of an
earlier backup only once it is whole.`,
		Example: "  pontoon backup pontoon.backup\n  pontoon backup - | zstd -o pontoon.backup.zst",
		Args:    cobra.ExactArgs(1),
	}
	format := formatFlag(cmd)
	cmd.RunE = withBroker(func(cmd *cobra.Command, c *client.Client, args []string) (err error) {
		ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM)
		defer stop()
		backup, err := c.Backup(ctx)
		if err != nil {
			return err
		}
		defer backup.Close()
		var verification store.Verification
		defer func() { warnOfDamage(cmd, verification.Damaged) }()
		copyTo := func(w io.Writer) error { return store.ReadBackup(io.TeeReader(backup, w), verification.Check) }
		if args[0] == stream {
			return copyTo(cmd.OutOrStdout())
		}
		result := struct {
			File  string `json:"file"`
			Bytes int64  `json:"bytes"`
		}{File: args[0]}
		if result.Bytes, err = saveBackup(result.File, copyTo); err != nil {
			return fmt.Errorf("back up to %s: %w", result.File, err)
		}
		return format.print(cmd.OutOrStdout(), result, func() string { return fmt.Sprintf("Saved and verified %s (%s).\n", result.File, size(result.Bytes)) })
	})
	return cmd
}

func warnOfDamage(cmd *cobra.Command, n int) {
	if n > 0 {
		fmt.Fprintf(cmd.ErrOrStderr(), "Warning: the data has %s that cannot be read. Check the broker's disk.\n", model.Count(n, "damaged record"))
	}
}

// replaceable reports whether a path has nothing to lose but an earlier backup.
func replaceable(path string) bool {
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() || info.Size() == 0 {
		return err != nil || info.Mode().IsRegular()
	}
	f, err := os.Open(path)
	if err != nil {
		return false
	}
	defer func() { _ = f.Close() }()
	return store.IsBackup(f)
}

func saveBackup(path string, copyTo func(io.Writer) error) (int64, error) {
	if !replaceable(path) {
		return 0, errors.New("it exists and is not a backup; name another file, or - for standard output")
	}
	f, err := os.CreateTemp(filepath.Dir(path), filepath.Base(path)+".*.part")
	if err != nil {
		return 0, err
	}
	defer func() { _ = os.Remove(f.Name()) }() // if it is left
	err = copyTo(f)
	written, _ := f.Seek(0, io.SeekCurrent)
	if err = errors.Join(err, f.Sync(), f.Close()); err != nil {
		return 0, err
	}
	return written, durable.Rename(f.Name(), path)
}

func restoreCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "restore FILE",
		Short: "Verify a backup and install it in a stopped broker's data folder",
		Long: `Verify a backup, from a file or, with -, from standard input, and install it in the data folder of a stopped broker.

The broker keeps the identity that it had, so Terraform's state still fits it.`,
		Example: "  pontoon restore pontoon.backup --data-dir ./data",
		Args:    cobra.ExactArgs(1),
	}
	format, dataDir := formatFlag(cmd), dataDirFlag(cmd)
	replace := cmd.Flags().Bool("replace", false, "replace the data that the folder holds, with its messages")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		dir, err := dataDir()
		if err != nil {
			return err
		}
		backup := io.NopCloser(cmd.InOrStdin())
		if args[0] != stream {
			if backup, err = os.Open(args[0]); err != nil {
				return err
			}
		}
		defer backup.Close()
		contents, err := broker.Restore(dir, backup, *replace)
		if errors.Is(err, broker.ErrHoldsData) {
			return fmt.Errorf("%w: restore to a new folder, or pass --replace to lose that data", err)
		} else if err != nil {
			return fmt.Errorf("restore %s: %w", args[0], err)
		}
		warnOfDamage(cmd, contents.Damaged)
		return format.print(cmd.OutOrStdout(), contents, func() string { return fmt.Sprintf("Restored %s.\n", describeContents(contents)) })
	}
	return cmd
}

func compactCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "compact",
		Short:   "Give the free space in a stopped broker's data back to the disk",
		Long:    "Give the free space in a stopped broker's data back to the disk. It needs room for a copy of what is in use.",
		Example: "  pontoon compact --data-dir ./data",
		Args:    cobra.NoArgs,
	}
	format, dataDir := formatFlag(cmd), dataDirFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		dir, err := dataDir()
		if err != nil {
			return err
		}
		c, err := broker.Compact(dir)
		if err != nil {
			return err
		}
		warnOfDamage(cmd, c.Damaged)
		return format.print(cmd.OutOrStdout(), c, func() string {
			return fmt.Sprintf("Compacted %s, from %s to %s.\n", describeContents(c.Contents), size(c.BytesBefore), size(c.BytesAfter))
		})
	}
	return cmd
}

func describeContents(c broker.Contents) string {
	return fmt.Sprintf("broker %s at revision %d, with %s and %s", c.BrokerID, c.Revision, model.Count(c.Objects, "object"), model.Count(c.Messages, "message"))
}
