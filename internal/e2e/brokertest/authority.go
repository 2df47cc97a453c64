package brokertest

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"net"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/pontoonmq/terraform-provider-pontoon/broker"
	"github.com/pontoonmq/terraform-provider-pontoon/internal/model"
)

// An Authority signs certificates.
type Authority struct {
	PEM string

	t    testing.TB
	root tls.Certificate
}

// NewAuthority returns an authority that nobody else trusts.
func NewAuthority(t testing.TB) *Authority {
	a := &Authority{t: t}
	a.root = a.sign(&x509.Certificate{Subject: pkix.Name{CommonName: "test authority"}, IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign})
	a.PEM = encodePEM("CERTIFICATE", a.root.Certificate[0])
	return a
}

func encodePEM(kind string, data []byte) string {
	return string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: data}))
}

func (a *Authority) sign(template *x509.Certificate) tls.Certificate {
	a.t.Helper()
	key, _ := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	template.NotBefore, template.NotAfter = time.Now().Add(-time.Hour), time.Now().Add(time.Hour)
	parent, signer := a.root.Leaf, a.root.PrivateKey
	if parent == nil {
		parent, signer = template, key
	}
	data, err := x509.CreateCertificate(rand.Reader, template, parent, key.Public(), signer)
	if err != nil {
		a.t.Fatal(err)
	}
	leaf, _ := x509.ParseCertificate(data)
	return tls.Certificate{Certificate: [][]byte{data}, PrivateKey: key, Leaf: leaf}
}

// Issue returns a certificate with a common name, for a client or for a server on loopback.
func (a *Authority) Issue(name string) tls.Certificate {
	return a.sign(&x509.Certificate{
		Subject: pkix.Name{CommonName: name}, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}, DNSNames: []string{"localhost"},
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth, x509.ExtKeyUsageServerAuth},
	})
}

// IssueFiles is Issue into PEM files. The first also has the authority's certificate.
func (a *Authority) IssueFiles(name string) (certFile, keyFile string) {
	a.t.Helper()
	c, dir := a.Issue(name), a.t.TempDir()
	key, _ := x509.MarshalPKCS8PrivateKey(c.PrivateKey)
	certFile, keyFile = filepath.Join(dir, "cert.pem"), filepath.Join(dir, "key.pem")
	err := errors.Join(os.WriteFile(certFile, []byte(encodePEM("CERTIFICATE", c.Certificate[0])+a.PEM), 0o600),
		os.WriteFile(keyFile, []byte(encodePEM("PRIVATE KEY", key)), 0o600))
	if err != nil {
		a.t.Fatal(err)
	}
	return certFile, keyFile
}

// Secure is an option of [Start] that has the broker speak TLS.
func (a *Authority) Secure(c *broker.Config) { c.TLSCertFile, c.TLSKeyFile = a.IssueFiles("broker") }

// ClientConfig returns TLS settings that trust the authority and present the certificates.
func (a *Authority) ClientConfig(certificates ...tls.Certificate) *tls.Config {
	return &tls.Config{RootCAs: model.CertPool(a.PEM), Certificates: certificates}
}
