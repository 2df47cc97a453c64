package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/netip"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/pontoonmq/terraform-provider-pontoon/broker"
	"github.com/pontoonmq/terraform-provider-pontoon/internal/model"
)

func serveCommand() *cobra.Command {
	var config broker.Config
	var sessionSpool string
	var denied []string
	var readStorage func() error
	var logFormat *format
	var logLevel slog.Level
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Run a broker",
		Long: `Run a broker until it is interrupted.

Each flag has a variable: PONTOON_DATA_DIR for --data-dir, and so on. The operator's token is PONTOON_ADMIN_TOKEN or
else the file admin.token in the data folder, which is generated when it is missing.

With --store, the processes that have the same --name form one broker: one serves, and the others stand by.`,
		Example: "  pontoon serve --data-dir ./data\n  pontoon serve --store tls://n1,n2,n3 --name hq --secret-key-file hq.key --data-dir ./data",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			if err := flagsFromEnvironment(cmd.LocalFlags()); err != nil {
				return err
			}
			if err := readStorage(); err != nil {
				return err
			}
			if config.HistoryLimit < 1 || config.MaxConnections < 1 {
				return errors.New("--history-limit and --max-connections must be at least 1")
			}
			if config.SessionExpiry < time.Second {
				return errors.New("--session-expiry must be at least 1s")
			}
			if err := model.SizeUpTo("1PB")(sessionSpool); err != nil {
				return fmt.Errorf("--session-max-spool %w", err)
			}
			config.SessionMaxSpool = model.Size(sessionSpool).Bytes()
			for _, text := range denied {
				prefix, err := netip.ParsePrefix(strings.TrimSpace(text))
				if err != nil {
					return fmt.Errorf("--deny-outbound takes ranges such as 10.0.0.0/8, not %q", text)
				}
				config.DenyOutbound = append(config.DenyOutbound, prefix)
			}
			if config.AdminToken = os.Getenv("PONTOON_ADMIN_TOKEN"); config.AdminToken == "" && config.DataDir == "" {
				return errors.New("set PONTOON_ADMIN_TOKEN to the operator's token, or name a folder for admin.token with --data-dir")
			}
			options := &slog.HandlerOptions{Level: logLevel}
			if config.Logger = slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), options)); logFormat.name == formatJSON {
				config.Logger = slog.New(slog.NewJSONHandler(cmd.ErrOrStderr(), options))
			}

			if err = serve(cmd.Context(), config); err != nil && logFormat.name == formatJSON {
				config.Logger.Error("stopped", "error", err)
				return errLogged
			}
			return err
		},
	}
	flags := cmd.Flags()
	readStorage, logFormat = storageFlags(cmd, &config), &format{formatText, []string{formatText, formatJSON}}
	flags.StringVar(&config.Name, "name", "", "what the broker calls itself (default: the host's name)")
	flags.StringVar(&config.AdminListen, "admin-listen", broker.DefaultAdminListen, "`address` of the admin API")
	flags.StringVar(&config.RESTListen, "rest-listen", broker.DefaultRESTListen, "`address` for REST clients")
	flags.StringVar(&config.MQTTListen, "mqtt-listen", broker.DefaultMQTTListen, "`address` for MQTT clients")
	flags.StringVar(&config.TLSCertFile, "tls-cert", "", "PEM `file` of the certificate with which every listener speaks TLS")
	flags.StringVar(&config.TLSKeyFile, "tls-key", "", "PEM `file` of its key")
	flags.BoolVar(&config.AllowPlaintext, "allow-plaintext", false, "listen, and connect to NATS, beyond loopback without TLS")
	flags.IntVar(&config.MaxConnections, "max-connections", broker.DefaultMaxConnections, "the most REST and MQTT connections together")
	flags.Var(logFormat, "log-format", "text or json")
	flags.TextVar(&logLevel, "log-level", slog.LevelInfo, "the lowest `level` to log: debug, info, warn or error")
	flags.StringVar(&sessionSpool, "session-max-spool", humanize.Bytes(broker.DefaultSessionMaxSpool), "the `size` of what may wait for one MQTT session")
	flags.DurationVar(&config.SessionExpiry, "session-expiry", broker.DefaultSessionExpiry, "the longest that an MQTT session outlives its connection")
	flags.StringSliceVar(&denied, "deny-outbound", nil, "address `ranges` that webhooks and bridges may not connect to, beside the link-local ones")
	flags.IntVar(&config.HistoryLimit, "history-limit", broker.DefaultHistoryLimit, "how many changesets the history keeps")
	return cmd
}

func serve(ctx context.Context, config broker.Config) error {
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
	defer stop()
	if os.Getenv("GOGC") == "" {
		paceCollector()
	}
	b, err := start(ctx, config)
	if err != nil {
		return adviseOperator(err)
	}
	select {
	case <-ctx.Done():
	case <-b.Done():
	}
	stop() // a second signal ends the process at once
	if err := b.Close(); err != nil {
		return err
	}
	config.Logger.Info("stopped")
	return nil
}

// start gives up soon after the context has ended, since NATS may keep it waiting. The process then ends, as in a crash.
func start(ctx context.Context, config broker.Config) (*broker.Broker, error) {
	var b *broker.Broker
	started := make(chan error, 1)
	go func() {
		var err error
		b, err = broker.Start(config)
		started <- err
	}()
	select {
	case err := <-started:
		return b, err
	case <-ctx.Done():
	}
	select {
	case err := <-started:
		return b, err
	case <-time.After(time.Second):
		return nil, errors.New("interrupted while starting")
	}
}
