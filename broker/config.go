package broker

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net/netip"
	"os"
	"time"

	"github.com/pontoonmq/terraform-provider-pontoon/broker/internal/engine"
	"github.com/pontoonmq/terraform-provider-pontoon/internal/model"
)

// The defaults of [Config].
const (
	DefaultAdminListen     = "127.0.0.1:8080"
	DefaultRESTListen      = "127.0.0.1:9000"
	DefaultMQTTListen      = "127.0.0.1:1883"
	DefaultHistoryLimit    = engine.DefaultHistoryLimit
	DefaultSessionMaxSpool = engine.DefaultSessionMaxSpool
	DefaultSessionExpiry   = engine.DefaultSessionExpiry
)

// Config says how to run a broker. Only DataDir is required.
type Config struct {
	// DataDir is the folder for the broker's data. It is created if need be.
	DataDir string
	// Name is what the broker calls itself. The default is the host's name.
	Name string
	// AdminListen, RESTListen and MQTTListen are TCP addresses. Port 0 picks a free port.
	AdminListen, RESTListen, MQTTListen string
	// TLSCertFile and TLSKeyFile name PEM files. With them, every listener speaks TLS.
	TLSCertFile, TLSKeyFile string
	// AdminToken is the operator's token. The default is what admin.token in DataDir holds, generated when missing.
	AdminToken string
	// HistoryLimit is how many changesets the history keeps.
	HistoryLimit int
	// SessionMaxSpool is the most bytes that wait for one MQTT session, and SessionExpiry the longest that a session
	// outlives its connection.
	SessionMaxSpool int64
	SessionExpiry   time.Duration
	// DenyOutbound has address ranges that webhooks and bridges may not connect to, beside the link-local ones.
	DenyOutbound []netip.Prefix
	// Logger receives the broker's log. The default discards it.
	Logger *slog.Logger
}

func (c *Config) complete() (err error) {
	switch {
	case c.DataDir == "":
		return errors.New("a data folder is required")
	case c.HistoryLimit < 0 || c.SessionMaxSpool < 0 || c.SessionExpiry < 0:
		return errors.New("the history limit and the limits of sessions must not be negative")
	case (c.TLSCertFile == "") != (c.TLSKeyFile == ""):
		return errors.New("TLS needs both a certificate and its key")
	case c.Name == "":
		if c.Name, err = os.Hostname(); err != nil {
			return fmt.Errorf("find the host's name: %w", err)
		}
	}
	if err := model.CheckBrokerName(c.Name); err != nil {
		return fmt.Errorf("the broker's name %w", err)
	}
	c.AdminListen = cmp.Or(c.AdminListen, DefaultAdminListen)
	c.RESTListen = cmp.Or(c.RESTListen, DefaultRESTListen)
	c.MQTTListen = cmp.Or(c.MQTTListen, DefaultMQTTListen)
	c.Logger = cmp.Or(c.Logger, slog.New(slog.DiscardHandler))
	return nil
}

// tls returns the TLS settings of the admin listener and of those for clients, or nil for both.
func (c *Config) tls() (admin, clients *tls.Config, err error) {
	if c.TLSCertFile == "" {
		return nil, nil, nil
	}
	pair, err := tls.LoadX509KeyPair(c.TLSCertFile, c.TLSKeyFile)
	if err != nil {
		return nil, nil, fmt.Errorf("load %s and %s: %w", c.TLSCertFile, c.TLSKeyFile, err)
	}
	admin = &tls.Config{Certificates: []tls.Certificate{pair}, MinVersion: tls.VersionTLS12}
	clients = admin.Clone()
	// Which authorities count depends on the VPN, which is not known until the client logs in.
	clients.ClientAuth = tls.RequestClientCert
	return admin, clients, nil
}
