package main

import (
	"os"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

func TestEveryCommandHasAnExampleAndIsInTheManualWithItsFlags(t *testing.T) {
	manual, err := os.ReadFile("../../../docs/cli.md")
	if err != nil {
		t.Fatal(err)
	}
	var visit func(*cobra.Command)
	visit = func(cmd *cobra.Command) {
		for _, under := range cmd.Commands() {
			visit(under)
		}
		if cmd.Hidden || cmd.HasSubCommands() || cmd.Parent().Name() == "completion" { // those are cobra's
			return
		}
		if !strings.Contains(cmd.Example, cmd.CommandPath()) {
			t.Errorf("%s has no example", cmd.CommandPath())
		}
		if !strings.Contains(string(manual), "`"+cmd.CommandPath()) {
			t.Errorf("the manual leaves out %s", cmd.CommandPath())
		}
		cmd.Flags().VisitAll(func(f *pflag.Flag) {
			if !strings.Contains(string(manual), "--"+f.Name) {
				t.Errorf("the manual leaves out --%s of %s", f.Name, cmd.CommandPath())
			}
		})
	}
	visit(rootCommand())
}
