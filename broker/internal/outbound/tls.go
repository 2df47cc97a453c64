package outbound

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"slices"

	"github.com/pontoonmq/terraform-provider-pontoon/internal/model"
)

// TLSConfig returns the settings of a connection with a spec's TLS, whose client key is key.
func TLSConfig(spec model.TLS, key string) (*tls.Config, error) {
	config := &tls.Config{MinVersion: tls.VersionTLS12, RootCAs: model.CertPool(spec.CACert)}
	if spec.ClientCert != "" {
		pair, err := spec.KeyPair(key)
		if err != nil {
			return nil, fmt.Errorf("client_cert and client_key: %w", err)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	if spec.CipherSuites != nil {
		config.MinVersion, config.MaxVersion = tls.VersionTLS13, tls.VersionTLS12
		for _, name := range spec.CipherSuites {
			suite := model.CipherSuite(name)
			version := slices.Max(suite.SupportedVersions)
			config.CipherSuites = append(config.CipherSuites, suite.ID)
			config.MinVersion, config.MaxVersion = min(config.MinVersion, version), max(config.MaxVersion, version)
		}
	}
	// Trusted names take the place of the host name, so the chain is then verified below instead.
	config.InsecureSkipVerify = spec.TrustedCommonNames != nil
	config.VerifyConnection = func(state tls.ConnectionState) error {
		// Go offers every suite of TLS 1.3, whatever it is told.
		if spec.CipherSuites != nil && !slices.Contains(config.CipherSuites, state.CipherSuite) {
			return fmt.Errorf("the server chose %s, which is not among cipher_suites", tls.CipherSuiteName(state.CipherSuite))
		}
		if spec.TrustedCommonNames == nil {
			return nil
		}
		return verifyCommonName(state.PeerCertificates, config.RootCAs, spec.TrustedCommonNames)
	}
	return config, nil
}

func verifyCommonName(chain []*x509.Certificate, roots *x509.CertPool, trusted []string) error {
	if err := model.VerifyChain(chain, roots); err != nil {
		return err
	}
	if name := chain[0].Subject.CommonName; !slices.Contains(trusted, name) {
		return fmt.Errorf("the server's certificate has the common name %q, which is not among trusted_common_names", name)
	}
	return nil
}
