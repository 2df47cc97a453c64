package broker_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pontoonmq/terraform-provider-pontoon/broker"
	"github.com/pontoonmq/terraform-provider-pontoon/broker/internal/store"
	"github.com/pontoonmq/terraform-provider-pontoon/broker/internal/store/bolt"
	"github.com/pontoonmq/terraform-provider-pontoon/internal/e2e/brokertest"
	"github.com/pontoonmq/terraform-provider-pontoon/internal/model"
)

func mustNotStart(t *testing.T, config broker.Config, want string) {
	t.Helper()
	b, err := broker.Start(config)
	if err == nil {
		_ = b.Close()
		t.Fatal("the broker started")
	}
	brokertest.Contains(t, err.Error(), want)
}

func TestForeignDataIsRefused(t *testing.T) {
	for want, meta := range map[string][]byte{
		"has format 2 and this version of Pontoon reads formats up to 1": []byte(`{"format": 2, "revision": "of a new type"}`),
		"stored data is damaged": []byte(`{"form`),
		"no meta record":         nil,
	} {
		t.Run(want, func(t *testing.T) {
			b := start(t)
			b.Stop()
			s, err := bolt.Open(filepath.Join(b.Config.DataDir, "pontoon.db"))
			if err != nil {
				t.Fatal(err)
			}
			if err := s.Commit(store.Batch{{Table: store.Metas, Key: []byte("broker"), Value: meta}}); err != nil || s.Close() != nil {
				t.Fatal(err)
			}
			mustNotStart(t, b.Config, want)
		})
	}
}

func TestATakenFolderOrPortIsRefused(t *testing.T) {
	b := start(t)
	mustNotStart(t, b.Config, "in use by another process")
	config := b.Config
	config.DataDir, config.RESTListen = t.TempDir(), strings.TrimPrefix(b.RESTURL(), "http://")
	mustNotStart(t, config, "REST listener")
	brokertest.Start(t, func(c *broker.Config) { c.DataDir = config.DataDir }) // the failed start let go of the folder
}

func TestTheTokenFileIsReadAtEveryStart(t *testing.T) {
	t.Parallel()
	b := brokertest.Start(t, func(c *broker.Config) { c.DataDir = filepath.Join(c.DataDir, "new", "data") })
	path, first, id := filepath.Join(b.Config.DataDir, "admin.token"), b.AdminToken(), b.ID()
	for name, want := range map[string]os.FileMode{path: 0o600, b.Config.DataDir: 0o700} {
		if info, err := os.Stat(name); err != nil || info.Mode().Perm() != want {
			t.Errorf("%s: %v, %v", name, info, err)
		}
	}
	if b.Restart(); b.AdminToken() != first || b.ID() != id {
		t.Error("a restart changed the token or the broker's ID")
	}
	if err := os.WriteFile(path, []byte("by-hand\r\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	if b.Restart(); b.AdminToken() != "by-hand" {
		t.Errorf("the token is %q", b.AdminToken())
	}
	b.Stop()
	if err := os.WriteFile(path, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	mustNotStart(t, b.Config, "admin.token must be one word")
}

func TestAClientPasswordIsStoredOnlyAsASlowHash(t *testing.T) {
	b := start(t, spec(model.KindClientUsername, "v/u", `"password": "marker-secret"`))
	b.Stop()
	data, err := os.ReadFile(filepath.Join(b.Config.DataDir, "pontoon.db"))
	if err != nil || strings.Contains(string(data), "marker-secret") || !strings.Contains(string(data), "$argon2id$") {
		t.Errorf("the file has the password or no hash of it; error %v", err)
	}
}
