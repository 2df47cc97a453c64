// Package transaction lands a whole Terraform plan on a broker as one changeset.
//
// Terraform calls a provider one resource at a time and has no commit hook, so the command wraps it. The two sides meet
// in a private [Folder], which the environment names. The provider leaves word there of how to reach its broker. The
// command works out each broker's [Share] of the plan and leaves those. The provider, as a [Participant], commits its
// broker's share at the first apply call, and answers every later call from the receipt.
package transaction

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/pontoonmq/terraform-provider-pontoon/internal/client"
)

// Variable is the environment variable that names the folder.
const Variable = "PONTOON_TRANSACTION"

// protocol versions the files in a folder, since the command and the provider are installed separately.
const protocol = 1

// A Folder is the path of a private temporary folder. It holds secrets.
type Folder string

// Path returns the path of a file in the folder.
func (f Folder) Path(name string) string { return filepath.Join(string(f), name) }

const (
	manifestFile   = "manifest.json"
	contactPattern = "contact-*.json"
)

// A manifest is the command's word to the provider. It has no shares while Terraform is planning.
type manifest struct {
	Protocol int
	Shares   map[string]Share // by broker ID
}

// A Contact is a provider's word to the command: how it reached a broker, or why it could not.
type Contact struct {
	BrokerID string
	Settings client.Settings
	Failure  string
}

// Offer tells providers which changesets they may commit, by broker ID. With none, they may only plan.
func (f Folder) Offer(shares map[string]Share) error {
	return f.write(manifestFile, manifest{protocol, shares})
}

// Contacts returns what providers have left so far.
func (f Folder) Contacts() ([]Contact, error) {
	entries, err := os.ReadDir(string(f))
	var contacts []Contact
	for _, entry := range entries {
		if match, _ := filepath.Match(contactPattern, entry.Name()); match {
			var c Contact
			err = errors.Join(err, f.read(entry.Name(), &c))
			contacts = append(contacts, c)
		}
	}
	return contacts, err
}

func (f Folder) leave(c Contact) error {
	return f.write(fmt.Sprintf("contact-%s.json", rand.Text()), c)
}

// write gives a file all of its content or none, whenever the writer is killed.
func (f Folder) write(name string, content any) error {
	data, err := json.Marshal(content)
	if err == nil {
		err = os.WriteFile(f.Path(name+".new"), data, 0o600)
	}
	if err != nil {
		return err
	}
	return os.Rename(f.Path(name+".new"), f.Path(name))
}

func (f Folder) read(name string, content any) error {
	data, err := os.ReadFile(f.Path(name))
	if err != nil {
		return err
	}
	return json.Unmarshal(data, content)
}
