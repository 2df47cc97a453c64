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
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w; see %s --help", err, cmd.CommandPath())
	})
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
	explainArguments(root)
	return root
}

// group returns a command that only has others under it, and refuses a word that is none of them.
func group(use, short string, commands ...*cobra.Command) *cobra.Command {
	cmd := &cobra.Command{Use: use, Short: short, Args: cobra.NoArgs, RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() }}
	cmd.AddCommand(commands...)
	return cmd
}

// withBroker makes the action of a command that calls the broker which the environment names.
func withBroker(run func(cmd *cobra.Command, c *client.Client, args []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		c, err := client.New(client.FromEnvironment())
		if err != nil {
			return err
		}
		defer c.Close()
		return adviseClient(run(cmd, c, args))
	}
}
