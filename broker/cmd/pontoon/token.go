package main

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/pontoonmq/terraform-provider-pontoon/internal/client"
	"github.com/pontoonmq/terraform-provider-pontoon/internal/model"
)

func tokenCommand() *cobra.Command {
	return group("token", "Create, list and revoke tokens of the admin API", tokenCreateCommand(), tokenListCommand(), tokenRevokeCommand())
}

func tokenCreateCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "create NAME --role admin|plan",
		Short: "Create a token and print its secret, which is shown only this once",
		Long: `Create a token and print its secret, which is shown only this once. The history calls the token by its name.

The role admin may do everything. The role plan may read all but messages, and dry-run: that is enough for
terraform plan, pontoon check and pontoon drift.`,
		Example: "  pontoon token create pull-requests --role plan --expires-in 2160h\n  pontoon token create shop-team --role admin --vpn shop",
		Args:    cobra.ExactArgs(1),
	}
	format, flags := formatFlag(cmd), cmd.Flags()
	role := flags.String("role", "", "admin or plan (required)")
	_ = cmd.RegisterFlagCompletionFunc("role", cobra.FixedCompletions([]string{string(model.RoleAdmin), string(model.RolePlan)}, cobra.ShellCompDirectiveNoFileComp))
	vpns := flags.StringSlice("vpn", nil, "limit the token to the VPNs with these `names`")
	expiresIn := flags.String("expires-in", "", "how long the token lasts, as a `duration` such as 720h (default: until it is revoked)")
	cmd.RunE = withBroker(func(cmd *cobra.Command, c *client.Client, args []string) error {
		if *role == "" {
			return errors.New("--role is required: admin may change things, and plan may only read and dry-run")
		}
		// An empty variable in a script must not make a token that is wider than was meant.
		for name, empty := range map[string]bool{"vpn": len(*vpns) == 0, "expires-in": *expiresIn == ""} {
			if empty && flags.Changed(name) {
				return fmt.Errorf("--%s is empty", name)
			}
		}
		request := model.TokenRequest{Name: args[0], Role: model.Role(*role), ExpiresIn: model.Duration(*expiresIn)}
		for _, vpn := range *vpns {
			request.Scope = append(request.Scope, strings.TrimSpace(vpn))
		}
		token, err := c.CreateToken(cmd.Context(), request)
		if err != nil {
			return err
		}
		return format.print(cmd.OutOrStdout(), token, func() string { return token.Secret + "\n" })
	})
	return cmd
}

func tokenListCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "list", Short: "List the tokens, without their secrets", Example: "  pontoon token list --format json", Args: cobra.NoArgs}
	format := formatFlag(cmd)
	cmd.RunE = withBroker(func(cmd *cobra.Command, c *client.Client, _ []string) error {
		list, err := c.Tokens(cmd.Context())
		if err != nil {
			return err
		}
		return format.print(cmd.OutOrStdout(), list, func() string {
			t := newTable("NAME", "ROLE", "VPNS", "EXPIRES", "CREATED", "BY")
			for _, token := range list.Tokens {
				expires := "never"
				if token.Expired() {
					expires = "expired"
				} else if !token.Expires.IsZero() {
					expires = token.Expires.Format(time.RFC3339)
				}
				t.add(token.Name, token.Role, strings.Join(token.Scope, ","), expires, token.Created.Format(time.RFC3339), token.CreatedBy)
			}
			return t.or("No tokens but the operator's.\n")
		})
	})
	return cmd
}

func tokenRevokeCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "revoke NAME", Short: "Delete a token", Example: "  pontoon token revoke shop-team", Args: cobra.ExactArgs(1)}
	format := formatFlag(cmd)
	cmd.RunE = withBroker(func(cmd *cobra.Command, c *client.Client, args []string) error {
		token, err := c.RevokeToken(cmd.Context(), args[0])
		if err != nil {
			return err
		}
		return format.print(cmd.OutOrStdout(), token, func() string { return fmt.Sprintf("Revoked token %q.\n", token.Name) })
	})
	return cmd
}
