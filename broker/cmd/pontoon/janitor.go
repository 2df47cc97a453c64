package main

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/pontoonmq/terraform-provider-pontoon/internal/terraform"
	"github.com/pontoonmq/terraform-provider-pontoon/internal/transaction"
)

// janitorCommand makes a private folder, prints its path, and removes it when its standard input is closed. The system
// does that however the parent ends, so the secrets in a plan do not outlive even a command that is killed.
func janitorCommand() *cobra.Command {
	return &cobra.Command{
		Use:    "janitor",
		Hidden: true,
		Args:   cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			signal.Ignore(os.Interrupt, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGPIPE)
			parent, err := filepath.Abs(os.TempDir())
			if err != nil {
				return err
			}
			dir, err := os.MkdirTemp(parent, "pontoon-")
			if err != nil {
				return err
			}
			fmt.Println(dir)
			_, _ = io.Copy(io.Discard, os.Stdin)
			// A Terraform that is still running could add a file to a folder that it can find, and so save it from removal.
			if os.Rename(dir, dir+".old") == nil {
				dir += ".old"
			}
			return os.RemoveAll(dir)
		},
	}
}

// privateFolder returns a folder that a janitor removes, at the latest when this process ends.
func privateFolder() (folder transaction.Folder, remove func() error, err error) {
	self, err := os.Executable()
	if err != nil {
		return "", nil, err
	}
	janitor := exec.Command(self, "janitor")
	janitor.SysProcAttr, janitor.Stderr = terraform.Detached(), os.Stderr
	lifeline, inErr := janitor.StdinPipe()
	output, outErr := janitor.StdoutPipe()
	if err := errors.Join(inErr, outErr, janitor.Start()); err != nil {
		return "", nil, fmt.Errorf("make a private folder: %w", err)
	}
	remove = func() error { return errors.Join(lifeline.Close(), janitor.Wait()) }
	path, err := bufio.NewReader(output).ReadString('\n')
	if err != nil {
		return "", nil, fmt.Errorf("make a private folder: %w", errors.Join(err, remove()))
	}
	return transaction.Folder(strings.TrimSuffix(path, "\n")), remove, nil
}
