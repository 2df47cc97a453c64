package main

import (
	"cmp"
	"fmt"
	"runtime"
	"runtime/debug"
	"strings"

	"github.com/spf13/cobra"

	"github.com/pontoonmq/terraform-provider-pontoon/broker/internal/store"
)

// version is set by `make dist`. Any other build goes by the version that Go derives from the commit.
var version string

type build struct {
	Version  string `json:"version"`
	Commit   string `json:"commit,omitzero"`
	Go       string `json:"go"`
	Platform string `json:"platform"`
	// DataFormat is the newest format of a data folder, stream or backup that it opens.
	DataFormat int `json:"data_format"`
}

func thisBuild() build {
	b := build{Version: version, Go: runtime.Version(), Platform: runtime.GOOS + "/" + runtime.GOARCH, DataFormat: store.Format}
	if info, ok := debug.ReadBuildInfo(); ok {
		b.Version = cmp.Or(version, strings.TrimPrefix(info.Main.Version, "v"))
		for _, setting := range info.Settings {
			if setting.Key == "vcs.revision" {
				b.Commit = setting.Value
			}
		}
	}
	return b
}

func versionCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "version", Short: "Print the version of this program", Example: "  pontoon version --format json", Args: cobra.NoArgs}
	format := formatFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		b := thisBuild()
		return format.print(cmd.OutOrStdout(), b, func() string {
			return fmt.Sprintf("pontoon %s (commit %.12s, %s, %s, data format %d)\n", b.Version, cmp.Or(b.Commit, "unknown"), b.Go, b.Platform, b.DataFormat)
		})
	}
	return cmd
}
