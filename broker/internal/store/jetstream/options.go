package jetstream

import (
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
)

// ErrSingleServer begins the error for [Options.Replicas] above 1 on a server that is in no cluster.
var ErrSingleServer = errors.New("a single server cannot hold")

// KeyBytes is the size of [Options.Key].
const KeyBytes = 32

// Options say where a broker's stream is.
type Options struct {
	Servers []*url.URL
	// CredentialsFile has a NATS user's JWT and seed. CAFile, CertFile and KeyFile are PEM files for TLS.
	CredentialsFile, CAFile, CertFile, KeyFile string

	// Name is the broker's.
	Name string
	// Key encrypts the log.
	Key []byte
	// Replicas is for a stream that has to be created.
	Replicas int
	// Lease is how long this process may be silent before another takes over from it.
	Lease  time.Duration
	Logger *slog.Logger
}

// ParseServers reads URLs separated by commas. One without a scheme has the scheme and the login of the one before it.
// The error never repeats the text, which may hold a password.
func ParseServers(text string) (servers []*url.URL, err error) {
	for part := range strings.SplitSeq(text, ",") {
		part = strings.TrimSpace(part)
		short := len(servers) > 0 && !strings.Contains(part, "://")
		if short {
			part = servers[len(servers)-1].Scheme + "://" + part
		}
		u, err := url.Parse(part)
		if err != nil || u.Scheme != "nats" && u.Scheme != "tls" || u.Hostname() == "" || len(u.Path) > 1 || u.RawQuery+u.Fragment != "" {
			return nil, errors.New(`must list NATS servers, such as "nats://a:4222,b:4222" or the same with tls://, and any password percent-encoded`)
		}
		if short && u.User == nil {
			u.User = servers[len(servers)-1].User
		}
		servers = append(servers, u)
	}
	return servers, nil
}

// Secure reports whether the options demand TLS of every server.
func (o *Options) Secure() bool {
	return o.CAFile != "" || o.CertFile != "" || slices.ContainsFunc(o.Servers, func(u *url.URL) bool { return u.Scheme == "tls" })
}

func (o *Options) connect(complain func(error)) (*nats.Conn, error) {
	options := []nats.Option{
		nats.Name("pontoon " + o.Name), nats.MaxReconnects(-1), nats.IgnoreAuthErrorAbort(),
		// A server that has stopped answering is left within three seconds, and nothing waits in a buffer meanwhile.
		nats.PingInterval(time.Second), nats.MaxPingsOutstanding(2), nats.Timeout(time.Second), nats.FlusherTimeout(tryTime),
		nats.ReconnectWait(100 * time.Millisecond), nats.ReconnectJitter(50*time.Millisecond, 50*time.Millisecond), nats.ReconnectBufSize(-1),
		nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) { complain(err) }),
	}
	if o.CredentialsFile != "" {
		options = append(options, nats.UserCredentials(o.CredentialsFile))
	}
	if o.Secure() {
		options = append(options, nats.Secure())
	}
	if o.CAFile != "" {
		options = append(options, nats.RootCAs(o.CAFile))
	}
	if o.CertFile != "" {
		options = append(options, nats.ClientCert(o.CertFile, o.KeyFile))
	}
	var urls, hosts []string
	for _, u := range o.Servers {
		urls, hosts = append(urls, u.String()), append(hosts, u.Host)
	}
	conn, err := nats.Connect(strings.Join(urls, ","), options...)
	if err != nil {
		return nil, fmt.Errorf("connect to NATS at %s: %w", strings.Join(hosts, ", "), err)
	}
	return conn, nil
}
