// Command pontoon runs a Pontoon broker and works with one.
package main

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/pontoonmq/terraform-provider-pontoon/internal/client"
)

// errFound is returned by a command that has printed what it found wrong, and exits with status 2.
var errFound = errors.New("found something")

// errLogged is returned by a command that has logged its error, and exits with status 1.
var errLogged = errors.New("see the log")

func main() {
	switch err := rootCommand().Execute(); {
	case errors.Is(err, errFound):
		os.Exit(2)
	case errors.Is(err, errLogged):
		os.Exit(1)
	case err != nil:
		fmt.Fprintln(os.Stderr, errorLabel(), err)
		os.Exit(1)
	}
}

func rootCommand() *cobra.Command {
	cobra.EnableCommandSorting = false
	root := &cobra.Command{
		Use:   "pontoon",
		Short: "A message broker whose whole configuration is Terraform code",
		Long: `Pontoon is a message broker whose whole configuration is Terraform code.

The commands that run in a Terraform folder find their brokers through its provider blocks, and Terraform by
PONTOON_TERRAFORM, or else as terraform or tofu on PATH. The others reach a broker by PONTOON_URL and PONTOON_TOKEN.`,
		Example: `  pontoon serve --data-dir data &
  export PONTOON_TOKEN=$(cat data/admin.token)
  terraform init && pontoon apply
  pontoon status`,
		Version:       thisBuild().Version,
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.SetFlagErrorFunc(explainFlag)
	add := func(title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title})
		for _, cmd := range commands {
			cmd.GroupID = title
			root.AddCommand(cmd)
		}
	}
	add("In a Terraform folder:", applyCommand(), checkCommand(), driftCommand())
	add("With a running broker:", statusCommand(), routeCommand(), publishCommand(), queueCommand(), sessionCommand(),
		historyCommand(), exportCommand(), tokenCommand(), backupCommand())
	add("On a broker's machine:", serveCommand(), restoreCommand(), compactCommand())
	root.AddCommand(versionCommand(), janitorCommand())
	root.InitDefaultCompletionCmd()
	completeOnlyFiles(root)
	explainArguments(root)
	return root
}

// group returns a command that only has others under it.
func group(use, short string, commands ...*cobra.Command) *cobra.Command {
	cmd := &cobra.Command{Use: use, Short: short, Args: cobra.NoArgs}
	cmd.AddCommand(commands...)
	return cmd
}

// An action is what a command does with the broker that the environment names.
type action func(cmd *cobra.Command, c *client.Client, args []string) error

// withBroker is connected, with progress until the command prints: a large queue or a takeover can keep it waiting.
func withBroker(run action) func(*cobra.Command, []string) error {
	return connected(func(cmd *cobra.Command, c *client.Client, args []string) error {
		progress := showProgress("Waiting for the broker")
		defer progress.stop()
		cmd.SetOut(progress.until(cmd.OutOrStdout()))
		return run(cmd, c, args)
	})
}

func connected(run action) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		settings := client.FromEnvironment()
		if err := client.CheckURL(strings.TrimSpace(settings.URL)); err != nil {
			return fmt.Errorf("PONTOON_URL %w", err)
		}
		c, err := client.New(settings)
		if err != nil {
			return err
		}
		defer c.Close()
		return adviseClient(run(cmd, c, args))
	}
}
