package model

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// TLS is how the broker secures a connection that it makes. Its key is the secret "client_key".
type TLS struct {
	CACert             string   `json:"ca_cert,omitzero"`
	ClientCert         string   `json:"client_cert,omitzero"`
	ClientKeyVersion   int      `json:"client_key_wo_version,omitzero"`
	TrustedCommonNames []string `json:"trusted_common_names,omitzero"`
	CipherSuites       []string `json:"cipher_suites,omitzero"`
}

func tlsAttributes() []Attribute {
	return []Attribute{
		{Name: "ca_cert", check: checkCertificates, Doc: "PEM certificates of the authorities to trust. Unset, the system's."},
		{Name: "client_cert", check: checkCertificates, Doc: "PEM certificate to present, with any intermediates after it."},
		{Name: "client_key", Type: Secret, check: checkKey, Doc: "PEM key of `client_cert`."},
		{Name: "trusted_common_names", check: checkVisible,
			Doc: "Common names, one of which the server's certificate must have, in place of the URL's host name."},
		{Name: "cipher_suites", check: checkCipherSuite, Doc: "The only cipher suites to accept, by their IANA names. Unset, Go's secure ones."},
	}
}

// check holds the rules of a block that has TLS, and says whether its connection is secure.
func (t *TLS) check(r ruleChecker, secure bool) {
	for _, a := range []struct {
		name       string
		set, empty bool
	}{
		{"ca_cert", t.CACert != "", false},
		{"client_cert", t.ClientCert != "", false},
		{"trusted_common_names", t.TrustedCommonNames != nil, len(t.TrustedCommonNames) == 0},
		{"cipher_suites", t.CipherSuites != nil, len(t.CipherSuites) == 0},
	} {
		if a.set && !secure {
			r.fail(a.name, "needs an https url", "url")
		} else if a.set && a.empty {
			r.fail(a.name, "must not be empty, or no server could be trusted")
		}
	}
	r.pair("client_cert", t.ClientCert, "client_key", t.ClientKeyVersion)
}

// KeyPair returns the client certificate with its key.
func (t *TLS) KeyPair(key string) (tls.Certificate, error) { return KeyPair(t.ClientCert, key) }

// KeyPair returns a certificate with its key, from PEM texts.
func KeyPair(cert, key string) (tls.Certificate, error) {
	return tls.X509KeyPair(pemBytes(cert), pemBytes(key))
}

// pemBytes drops the byte order mark that Windows editors put before a file's first line.
func pemBytes(text string) []byte { return []byte(strings.TrimPrefix(text, "\uFEFF")) }

func checkKey(text string) error {
	for block, rest := pem.Decode(pemBytes(text)); block != nil; block, rest = pem.Decode(rest) {
		if strings.HasSuffix(block.Type, "PRIVATE KEY") && !strings.Contains(block.Type, "ENCRYPTED") {
			return nil
		}
	}
	return errors.New("must be a PEM private key that is not encrypted")
}

// CipherSuite returns the secure cipher suite with a name, or nil.
func CipherSuite(name string) *tls.CipherSuite {
	suites := tls.CipherSuites()
	if i := slices.IndexFunc(suites, func(s *tls.CipherSuite) bool { return s.Name == name }); i >= 0 {
		return suites[i]
	}
	return nil
}

func checkCipherSuite(name string) error {
	if CipherSuite(name) == nil {
		return fmt.Errorf("must be the IANA name of a secure cipher suite, such as TLS_AES_128_GCM_SHA256, not %q", name)
	}
	return nil
}

// CertPool returns the certificates of a PEM text, or nil if it has none.
func CertPool(text string) *x509.CertPool {
	pool := x509.NewCertPool()
	if !pool.AppendCertsFromPEM(pemBytes(text)) {
		return nil
	}
	return pool
}

// VerifyChain checks that a peer's certificates lead to one of the roots, or the system's if that is nil, and allow one
// of the usages, or that of a server if there are none.
func VerifyChain(chain []*x509.Certificate, roots *x509.CertPool, usages ...x509.ExtKeyUsage) error {
	options := x509.VerifyOptions{Roots: roots, Intermediates: x509.NewCertPool(), KeyUsages: usages}
	for _, intermediate := range chain[1:] {
		options.Intermediates.AddCert(intermediate)
	}
	_, err := chain[0].Verify(options)
	return err
}

func checkCertificates(text string) error {
	if strings.Contains(text, "PRIVATE KEY") {
		return errors.New("must not hold a private key, since it is not kept secret")
	}
	if CertPool(text) == nil {
		return errors.New("holds no PEM certificate: it takes the text, as from file(), not the file's name")
	}
	return nil
}
