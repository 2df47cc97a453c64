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
	cmd.RunE = connected(func(cmd *cobra.Command, c *client.Client, args []string) (err error) {
		ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM)
		defer stop()
		backup, err := c.Backup(ctx)
		if err != nil {
			return err
		}
		defer backup.Close()
		var verification store.Verification
		defer func() { warnOfDamage(cmd, verification.Damaged) }()
		copyTo := func(w io.Writer) error {
			progress := showProgress("Backing up")
			defer progress.stop()
			return store.ReadBackup(io.TeeReader(backup, io.MultiWriter(w, progress)), verification.Check)
		}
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
