package model

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"
)

// A Receipt says what a changeset did or, for a dry run, would do. A broker's history is a list of receipts.
type Receipt struct {
	BrokerID string `json:"broker_id"`
	// The revision of a dry run is the one that it was checked against.
	Stamp
	DryRun  bool      `json:"dry_run,omitzero"`
	Source  Source    `json:"source,omitzero"`
	Changes []Outcome `json:"changes"`
}

// An Outcome is what a changeset did to one object.
type Outcome struct {
	Op Op `json:"op"`
	Key
	// UID is that of the object as it is left, or of the one deleted. A dry run has none for what it would create.
	UID         string       `json:"uid,omitzero"`
	ReplacedUID string       `json:"replaced_uid,omitzero"`
	Address     string       `json:"address,omitzero"`
	Differences []Difference `json:"differences,omitempty"`
	// SecretsChanged has the paths of the secrets that were set or cleared, and SecretChanges the object's new count.
	SecretsChanged    []string `json:"secrets_changed,omitempty"`
	SecretChanges     int      `json:"secret_changes,omitzero"`
	MessagesDestroyed int      `json:"messages_destroyed,omitzero"`
}

// History is a page of a broker's receipts, newest first.
type History struct {
	Changesets []Receipt `json:"changesets"`
	// Next, unless it is 0, is the value of "before" that returns the following page.
	Next uint64 `json:"next,omitzero"`
}

// Outcome summarises the transition, without any secret.
func (t *Transition) Outcome() Outcome {
	left := cmp.Or(t.After, t.Before)
	o := Outcome{Op: t.Op(), Key: t.Key, UID: left.UID, MessagesDestroyed: t.Messages}
	o.Address = cmp.Or(cmp.Or(t.write, t.removal).change.Address, left.Address)
	if o.Op == Replace {
		o.ReplacedUID = t.Before.UID
	}
	var before, after Spec
	if t.Before != nil {
		before = t.Before.Spec
	}
	if t.After != nil {
		after = t.After.Spec
		o.SecretChanges, o.SecretsChanged = t.After.SecretChanges, t.secretsChanged()
	}
	o.Differences = Diff(before, after)
	return o
}

func (t *Transition) secretsChanged() []string {
	var known int
	var paths []string
	if t.Op() == Update {
		known = t.Before.SecretChanges
	}
	for _, path := range slices.Sorted(maps.Keys(t.write.Secrets)) {
		cleared := t.Op() == Update && t.Before.Secrets[path] > 0 && t.After.Secrets[path] == 0
		if cleared || t.After.Secrets[path] > known {
			paths = append(paths, path)
		}
	}
	return paths
}

// Phrase says who and when, to end a sentence.
func (s Stamp) Phrase() string {
	return fmt.Sprintf("by %s at %s (revision %d)", s.Actor, s.Time.Format(time.RFC3339), s.Revision)
}
