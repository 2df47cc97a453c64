package main

import (
	"encoding/base64"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/pontoonmq/terraform-provider-pontoon/broker"
	"github.com/pontoonmq/terraform-provider-pontoon/broker/internal/store/jetstream"
	"github.com/pontoonmq/terraform-provider-pontoon/internal/model"
)

var errNoDataDir = errors.New("name the folder of the broker's data with --data-dir or PONTOON_DATA_DIR")

const dataDirUsage = "`folder` of the broker's data"

// storageFlags gives a command the flags that say where a broker's data is. The function returned completes the
// configuration from them, once they and their variables have been read.
func storageFlags(cmd *cobra.Command, config *broker.Config) func() error {
	var j broker.JetStream
	var keyFile string
	flags := cmd.Flags()
	flags.StringVar(&config.DataDir, "data-dir", "", dataDirUsage+" (required without --store)")
	flags.StringVar(&j.URLs, "store", "", "`URLs` of a NATS JetStream cluster to keep the data in, as nats://a,b,c or tls://a,b,c")

	only := pflag.NewFlagSet("", pflag.ContinueOnError)
	only.StringVar(&keyFile, "secret-key-file", "", "`file` with 32 bytes in base64, which encrypt the secrets in the stream")
	only.StringVar(&j.CredentialsFile, "store-credentials", "", "NATS credentials `file`")
	only.StringVar(&j.CAFile, "store-tls-ca", "", "PEM `file` of the certificates to trust for NATS")
	only.StringVar(&j.CertFile, "store-tls-cert", "", "PEM `file` of the certificate to present to NATS")
	only.StringVar(&j.KeyFile, "store-tls-key", "", "PEM `file` of its key")
	only.IntVar(&j.Replicas, "store-replicas", broker.DefaultReplicas, "replicas of the stream, if it has to be created")
	only.DurationVar(&j.Lease, "store-lease", broker.DefaultLease, "how long this process may be silent before a standby takes over")
	flags.AddFlagSet(only)

	return func() (err error) {
		switch {
		case j.URLs == "":
			only.VisitAll(func(f *pflag.Flag) {
				if f.Value.String() != f.DefValue {
					err = fmt.Errorf("--%s is only for a broker with --store", f.Name)
				}
			})
			if err == nil && config.DataDir == "" {
				err = errNoDataDir
			}
			return err
		case config.Name == "" || keyFile == "":
			return errors.New("--store needs --name, which all of the broker's processes share, and --secret-key-file; make one with: openssl rand -base64 32")
		case j.Replicas == 0 || j.Lease == 0:
			return errors.New("--store-replicas and --store-lease must not be 0")
		}
		config.JetStream = &j
		j.SecretKey, err = readSecretKey(keyFile)
		return err
	}
}

func readSecretKey(file string) ([]byte, error) {
	text, err := os.ReadFile(file)
	if err != nil {
		return nil, fmt.Errorf("read the secret key: %w", err)
	}
	key, err := base64.StdEncoding.DecodeString(model.TrimToken(string(text)))
	if err != nil || len(key) != jetstream.KeyBytes {
		return nil, fmt.Errorf("%s must hold 32 bytes in base64, in UTF-8; make them with: openssl rand -base64 32", file)
	}
	return key, nil
}
