package broker

import (
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"sync"
	"time"

	"github.com/pontoonmq/terraform-provider-pontoon/internal/model"
)

// reloadInterval is how often, at most, a handshake looks for a new certificate.
const reloadInterval = time.Second

// A certificate is the broker's own. It follows its files, and keeps the last good pair while they hold no such thing.
type certificate struct {
	certFile, keyFile string
	logger            *slog.Logger

	mu      sync.Mutex
	pair    *tls.Certificate
	text    [2]string // of the files that pair came from
	checked time.Time
	trouble string // logged once
}

func loadCertificate(config Config) (*certificate, error) {
	c := &certificate{certFile: config.TLSCertFile, keyFile: config.TLSKeyFile, logger: config.Logger}
	_, err := c.load()
	return c, err
}

func (c *certificate) load() (changed bool, err error) {
	cert, certErr := os.ReadFile(c.certFile)
	key, keyErr := os.ReadFile(c.keyFile)
	text := [2]string{string(cert), string(key)}
	if err := errors.Join(certErr, keyErr); err != nil || c.pair != nil && text == c.text {
		return false, err
	}
	pair, err := model.KeyPair(text[0], text[1])
	if err != nil {
		return false, fmt.Errorf("load %s and %s: %w", c.certFile, c.keyFile, err)
	}
	c.pair, c.text = &pair, text
	return true, nil
}

func (c *certificate) current() *tls.Certificate {
	c.mu.Lock()
	defer c.mu.Unlock()
	if time.Since(c.checked) < reloadInterval {
		return c.pair
	}
	c.checked = time.Now()
	changed, err := c.load()
	if changed {
		c.logger.Info("certificate reloaded", "expires", c.pair.Leaf.NotAfter)
	}
	if err == nil {
		c.trouble = ""
	} else if err.Error() != c.trouble {
		c.trouble = err.Error()
		c.logger.Warn("the certificate cannot be reloaded, and the last one stays", "error", err)
	}
	return c.pair
}

// serverConfig returns the TLS settings of a listener, or nil if there is no certificate.
func (c *certificate) serverConfig(clientAuth tls.ClientAuthType) *tls.Config {
	if c == nil {
		return nil
	}
	return &tls.Config{
		MinVersion: tls.VersionTLS12, ClientAuth: clientAuth,
		GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return c.current(), nil },
	}
}
