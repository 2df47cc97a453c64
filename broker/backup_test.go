package broker_test

import (
	"bytes"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pontoonmq/terraform-provider-pontoon/broker"
	"github.com/pontoonmq/terraform-provider-pontoon/internal/e2e/brokertest"
)

func TestABackupIsOfOneMomentAndHoldsUpNothing(t *testing.T) {
	b := start(t, queue("v/q"))
	large := strings.Repeat("x", 8<<20) // more than the sockets between take
	b.Publish("v", "/QUEUE/q", large, large, large, large)
	backup, err := b.Client.Backup(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	defer backup.Close()

	b.Admin("POST", "/v1/queues/v%2Fq/purge", "")
	b.Apply(queue("v/later"))
	b.Publish("v", "/QUEUE/later", large, large, large, large, large)
	want := broker.Contents{BrokerID: b.ID(), Revision: 1, Objects: 2, Messages: 4}
	if got, err := broker.Restore(t.TempDir(), backup, false); err != nil || got != want {
		t.Errorf("restored %+v with error %v, want %+v", got, err, want)
	}
}

func TestARefusedRestoreLeavesTheFolderAsItWas(t *testing.T) {
	b := start(t, queue("v/q"))
	backup := []byte(b.Admin("GET", "/v1/backup", "").Body)
	b.Publish("v", "/QUEUE/q", "newer than the backup")
	b.Stop()
	dir := b.Config.DataDir
	if _, err := broker.Restore(dir, bytes.NewReader(backup), false); !errors.Is(err, broker.ErrHoldsData) {
		t.Errorf("got %v", err)
	}
	for want, bad := range map[string]io.Reader{
		"cut short":          bytes.NewReader(backup[:len(backup)-1]),
		"fails its checksum": bytes.NewReader(bytes.Replace(backup, []byte("5GB"), []byte("6GB"), 1)),
		"is not a backup":    strings.NewReader(readFile(t, filepath.Join(dir, "pontoon.db"))),
	} {
		if _, err := broker.Restore(dir, bad, true); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
	if _, err := os.Stat(filepath.Join(dir, "pontoon.db.new")); err == nil {
		t.Error("a draft is left")
	}
	b.Restart()
	brokertest.Contains(t, b.Admin("GET", "/v1/status", "").Body, `"messages":1`)
}
