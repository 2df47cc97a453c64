package engine

import (
	"context"
	"errors"
	"testing"
)

// With every hasher taken and a context that has ended, only a check that needs no slow hash can succeed.
func TestAPasswordIsHashedSlowlyOnlyOnce(t *testing.T) {
	hash, _ := hashPassword(t.Context(), "right")
	p := &password{hash: hash}
	if wrong, right := p.verify(t.Context(), "wrong"), p.verify(t.Context(), "right"); !errors.Is(wrong, ErrLogin) || right != nil {
		t.Fatalf("got %v and %v", wrong, right)
	}
	for range cap(hashers) {
		hashers <- struct{}{}
		defer func() { <-hashers }()
	}
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	if wrong, right := p.verify(ended, "wrong"), p.verify(ended, "right"); wrong == nil || right != nil {
		t.Errorf("got %v and %v", wrong, right)
	}
}
