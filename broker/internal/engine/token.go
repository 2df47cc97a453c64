package engine

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"slices"
	"time"

	"github.com/pontoonmq/terraform-provider-pontoon/broker/internal/store"
	"github.com/pontoonmq/terraform-provider-pontoon/internal/model"
)

const (
	maxTokens = 10000
	// tokenPrefix lets a scanner know a token that has leaked.
	tokenPrefix = "pontoon_"
)

type tokenHash = [sha256.Size]byte

func (e *Engine) loadTokens() error {
	return store.ScanTokens(e.store, func(r store.TokenRecord) { e.tokens[tokenHash(r.SHA256)] = &r.Token })
}

// Token returns the token that has a secret, or nil. It may have expired.
func (e *Engine) Token(secret string) *model.Token {
	hash := sha256.Sum256([]byte(secret))
	e.mu.RLock()
	defer e.mu.RUnlock()
	return e.tokens[hash]
}

// Tokens lists the tokens by name, the expired ones included.
func (e *Engine) Tokens() *model.Tokens {
	list := []model.Token{}
	e.mu.RLock()
	for _, t := range e.tokens {
		list = append(list, *t)
	}
	e.mu.RUnlock()
	slices.SortFunc(list, func(a, b model.Token) int { return cmp.Compare(a.Name, b.Name) })
	return &model.Tokens{Tokens: list}
}

func (e *Engine) tokenNamed(name string) (tokenHash, *model.Token) {
	for hash, t := range e.tokens {
		if t.Name == name {
			return hash, t
		}
	}
	return tokenHash{}, nil
}

// CreateToken stores a new token, or refuses that with [model.Faults].
func (e *Engine) CreateToken(ctx context.Context, r model.TokenRequest, actor string) (*model.NewToken, error) {
	faults := r.Check()
	if len(faults) > 0 {
		return nil, faults
	}
	t := model.Token{Name: r.Name, Role: r.Role, Scope: r.Scope, Created: time.Now().UTC().Truncate(time.Millisecond), CreatedBy: actor}
	if t.Scope == nil {
		t.Scope = model.Everything
	}
	if r.ExpiresIn != "" {
		t.Expires = t.Created.Add(r.ExpiresIn.Value())
	}
	secret := tokenPrefix + rand.Text()
	hash := sha256.Sum256([]byte(secret))
	err := e.solo(ctx, func() error {
		if _, rival := e.tokenNamed(t.Name); rival != nil || t.Name == model.Operator {
			faults = model.Faults{{Code: model.CodeExists, Attribute: "name", Detail: fmt.Sprintf("%q is another token's", t.Name)}}
			return nil
		} else if len(e.tokens) >= maxTokens {
			faults = model.Faults{{Code: model.CodeInvalid, Detail: fmt.Sprintf("the broker has %d tokens, which is the limit", maxTokens)}}
			return nil
		}
		var batch store.Batch
		batch.PutToken(store.TokenRecord{Token: t, SHA256: hash[:]})
		return e.commitThen(batch, func() { e.tokens[hash] = &t })
	})
	if err != nil {
		return nil, err
	} else if len(faults) > 0 {
		return nil, faults
	}
	e.options.Logger.Info("token created", "name", t.Name, "role", t.Role, "actor", actor)
	return &model.NewToken{Token: t, Secret: secret}, nil
}

// RevokeToken deletes a token and returns it, or nil if there is none.
func (e *Engine) RevokeToken(ctx context.Context, name, actor string) (t *model.Token, err error) {
	err = e.solo(ctx, func() error {
		var hash tokenHash
		if hash, t = e.tokenNamed(name); t == nil {
			return nil
		}
		var batch store.Batch
		batch.Delete(store.Tokens, []byte(name))
		return e.commitThen(batch, func() { delete(e.tokens, hash) })
	})
	if t != nil && err == nil {
		e.options.Logger.Info("token revoked", "name", name, "actor", actor)
	}
	return t, err
}
