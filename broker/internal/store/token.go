package store

import "github.com/pontoonmq/terraform-provider-pontoon/internal/model"

// A TokenRecord is a token of the admin API as it is stored. Its secret is random, so a quick hash is enough.
type TokenRecord struct {
	model.Token
	SHA256 []byte `json:"sha256"`
}

// PutToken adds a write of a token.
func (b *Batch) PutToken(r TokenRecord) { b.putJSON(Tokens, []byte(r.Name), r) }

// ScanTokens passes each token to visit.
func ScanTokens(s Store, visit func(TokenRecord)) error {
	return s.Scan(Tokens, func(_, value []byte) error {
		var r TokenRecord
		err := readJSON(Tokens, value, &r)
		if err == nil {
			visit(r)
		}
		return err
	})
}
