package client

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/pontoonmq/terraform-provider-pontoon/internal/model"
)

// The defaults of [Settings].
const (
	DefaultURL     = "http://127.0.0.1:8080"
	DefaultTimeout = time.Minute
	DefaultRetries = 5
)

// Settings say how to reach a broker.
type Settings struct {
	URL, Token string
	// CACert, ClientCert and ClientKey are PEM texts.
	CACert, ClientCert, ClientKey string
	// Timeout limits each try of a request, and Retries the tries after the first.
	Timeout time.Duration
	Retries int
}

// FromEnvironment returns the defaults, with what the PONTOON_ variables say in their place.
func FromEnvironment() Settings {
	return Settings{
		URL: cmp.Or(os.Getenv("PONTOON_URL"), DefaultURL), Token: os.Getenv("PONTOON_TOKEN"),
		CACert: os.Getenv("PONTOON_CA_CERT"), ClientCert: os.Getenv("PONTOON_CLIENT_CERT"), ClientKey: os.Getenv("PONTOON_CLIENT_KEY"),
		Timeout: DefaultTimeout, Retries: DefaultRetries,
	}
}

// CheckURL reports why text cannot be the URL of an admin API, or those of a broker's processes with commas between them.
func CheckURL(text string) error {
	if strings.Contains(text, "?") {
		return errors.New("must not have a query")
	}
	for _, url := range splitURLs(text) {
		if err := model.CheckURL(url); err != nil {
			return err
		}
	}
	return nil
}

func (s Settings) check() error {
	if err := CheckURL(s.URL); err != nil {
		return fmt.Errorf("the broker's URL %w", err)
	}
	if s.Token == "" {
		return errors.New("no token: set PONTOON_TOKEN; a new broker writes one to admin.token in its data folder")
	}
	if err := model.CheckToken(s.Token); err != nil {
		return fmt.Errorf("the token %w", err)
	}
	return nil
}

func (s Settings) tlsConfig() (*tls.Config, error) {
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	if s.CACert != "" {
		if config.RootCAs = model.CertPool(s.CACert); config.RootCAs == nil {
			return nil, errors.New("ca_cert holds no PEM certificate: it takes the text of the file, not its name")
		}
	}
	if s.ClientCert != "" || s.ClientKey != "" {
		pair, err := model.KeyPair(s.ClientCert, s.ClientKey)
		if err != nil {
			return nil, fmt.Errorf("client_cert and client_key: %w", err)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return config, nil
}
