package rest

import (
	"bytes"
	"strings"
	"sync"

	"github.com/pontoonmq/terraform-provider-pontoon/broker/internal/headers"
	"github.com/pontoonmq/terraform-provider-pontoon/internal/model"
)

// maxNameBytes is the longest property name whose letter case is kept.
const maxNameBytes = 256

// A speller watches what a connection reads for the names of user properties. Their letter case matters to Solace
// clients, and net/http keeps no trace of it. It cannot tell a header from a body, and need not: all that it ever
// changes is the letter case of a name.
type speller struct {
	// line is the start of the current line, while that may yet be a property's header.
	line    []byte
	skipped bool

	mu    sync.Mutex
	names map[string]string // by their lower case
}

func (s *speller) scan(data []byte) {
	for len(data) > 0 {
		var piece []byte
		var ended bool
		piece, data, ended = bytes.Cut(data, []byte("\n"))
		if !s.skipped {
			s.extend(piece)
		}
		if ended {
			s.line, s.skipped = s.line[:0], false
		}
	}
}

func (s *speller) extend(piece []byte) {
	const prefix = headers.PropertyPrefix
	if len(s.line) == 0 && len(piece) > 0 && piece[0]|0x20 != 's' {
		s.skipped = true
		return
	}
	s.line = append(s.line, piece[:min(len(piece), len(prefix)+maxNameBytes+1-len(s.line))]...)
	if n := min(len(s.line), len(prefix)); !bytes.EqualFold(s.line[:n], []byte(prefix[:n])) {
		s.skipped = true
		return
	}
	if header, _, whole := bytes.Cut(s.line, []byte(":")); whole {
		s.remember(string(header[len(prefix):]))
		s.skipped = true
	}
}

func (s *speller) remember(name string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.names == nil {
		s.names = map[string]string{}
	}
	if len(s.names) < 4*model.MaxProperties {
		s.names[strings.ToLower(name)] = name
	}
}

// spell returns a name as the client last wrote it.
func (s *speller) spell(name string) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	if written, ok := s.names[strings.ToLower(name)]; ok {
		return written
	}
	return name
}

// forget makes room between requests, if a client has used many different names.
func (s *speller) forget() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.names) > 2*model.MaxProperties {
		clear(s.names)
	}
}
