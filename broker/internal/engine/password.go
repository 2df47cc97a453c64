package engine

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/base64"
	"fmt"
	"runtime"
	"strings"
	"sync/atomic"

	"golang.org/x/crypto/argon2"
)

// Passwords are stored as Argon2id hashes in the PHC string format, at the lowest cost that OWASP recommends.
const (
	hashPrefix = "$argon2id$v=19$m=19456,t=2,p=1$"
	hashMemory = 19456
	hashPasses = 2
	hashBytes  = 32
	saltBytes  = 16
)

// hashers limits slow hashes to half of the processors, so that logins cannot starve the messages.
var hashers = make(chan struct{}, max(1, runtime.GOMAXPROCS(0)/2))

func withHasher(ctx context.Context, work func() error) error {
	select {
	case hashers <- struct{}{}:
		defer func() { <-hashers }()
		return work()
	case <-ctx.Done():
		return ctx.Err()
	}
}

func slowHash(text string, salt []byte) string {
	key := argon2.IDKey([]byte(text), salt, hashPasses, hashMemory, 1, hashBytes)
	return fmt.Sprint(hashPrefix, base64.RawStdEncoding.EncodeToString(salt), "$", base64.RawStdEncoding.EncodeToString(key))
}

func hashPassword(ctx context.Context, text string) (hash string, err error) {
	salt := make([]byte, saltBytes)
	rand.Read(salt)
	err = withHasher(ctx, func() error {
		hash = slowHash(text, salt)
		return nil
	})
	return hash, err
}

// A password is a stored hash. It remembers a quick digest of the text that matched, in memory only, so that a client
// that sends its password with every request pays for the slow hash once.
type password struct {
	hash    string // empty matches nothing
	matched atomic.Pointer[[sha256.Size]byte]
}

func (p *password) digest(text string) [sha256.Size]byte { return sha256.Sum256([]byte(p.hash + text)) }

// knows reports whether text has matched before.
func (p *password) knows(text string) bool {
	digest, matched := p.digest(text), p.matched.Load()
	return matched != nil && subtle.ConstantTimeCompare(matched[:], digest[:]) == 1
}

// matches needs a hasher. It takes as long to refuse whether or not there is a hash.
func (p *password) matches(text string) bool {
	encoded, _, _ := strings.Cut(strings.TrimPrefix(p.hash, hashPrefix), "$")
	salt, _ := base64.RawStdEncoding.DecodeString(encoded)
	if subtle.ConstantTimeCompare([]byte(slowHash(text, salt)), []byte(p.hash)) != 1 {
		return false
	}
	p.matched.Store(new(p.digest(text)))
	return true
}

// verify returns ErrLogin unless text is the password.
func (p *password) verify(ctx context.Context, text string) error {
	if p.knows(text) {
		return nil
	}
	return withHasher(ctx, func() error {
		if !p.matches(text) {
			return ErrLogin
		}
		return nil
	})
}
