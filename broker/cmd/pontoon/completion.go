package main

import (
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/pontoonmq/terraform-provider-pontoon/internal/client"
	"github.com/pontoonmq/terraform-provider-pontoon/internal/model"
)

// completeVPN offers VPNs for the first argument, or for a flag of a command that has none.
func completeVPN(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
	if len(args) > 0 {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	return namesOf(cmd, model.KindVPN, "", typed), cobra.ShellCompDirectiveNoFileComp
}

// completeQueue offers a VPN, and then its queues.
func completeQueue(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
	if len(args) != 1 {
		return completeVPN(cmd, args, typed)
	}
	return namesOf(cmd, model.KindQueue, args[0], typed), cobra.ShellCompDirectiveNoFileComp
}

// completeDestination offers a VPN and, with --queue, its queues.
func completeDestination(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
	if cmd.Flags().Changed("queue") {
		return completeQueue(cmd, args, typed)
	}
	return completeVPN(cmd, args, typed)
}

// completeOnlyFiles keeps the shell from offering files, which is its default, where a command's usage names none.
func completeOnlyFiles(cmd *cobra.Command) {
	for _, under := range cmd.Commands() {
		completeOnlyFiles(under)
	}
	if cmd.ValidArgsFunction == nil && !strings.Contains(cmd.Use, "FILE") {
		cmd.ValidArgsFunction = cobra.NoFileCompletions
	}
	cmd.Flags().VisitAll(func(f *pflag.Flag) {
		if value, _ := pflag.UnquoteUsage(f); value != "file" && value != "folder" {
			_ = cmd.RegisterFlagCompletionFunc(f.Name, cobra.NoFileCompletions) // fails for one that has a better one
		}
	})
}

// namesOf returns none if the broker does not answer soon, since the user is waiting at a key.
func namesOf(cmd *cobra.Command, kind model.Kind, vpn, prefix string) (names []string) {
	settings := client.FromEnvironment()
	settings.Timeout, settings.Retries = 2*time.Second, 0
	c, err := client.New(settings)
	if err != nil {
		return nil
	}
	defer c.Close()
	overview, err := c.Overview(cmd.Context(), vpn)
	if err != nil {
		return nil
	}
	for _, o := range overview.Objects {
		// Bash expands what it is offered, and another user may have chosen the name.
		if o.Kind == kind && strings.HasPrefix(o.Name(), prefix) && !strings.ContainsAny(o.Name(), "$`<>") {
			names = append(names, o.Name())
		}
	}
	return names
}
