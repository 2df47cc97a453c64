package broker_test

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/eclipse/paho.golang/paho"

	"github.com/pontoonmq/terraform-provider-pontoon/broker"
	"github.com/pontoonmq/terraform-provider-pontoon/internal/client"
	"github.com/pontoonmq/terraform-provider-pontoon/internal/e2e/brokertest"
	"github.com/pontoonmq/terraform-provider-pontoon/internal/model"
)

var damageTrials = flag.Int("damage-trials", 200, "how many damaged files to try")

func writeFile(t *testing.T, path, text string) {
	t.Helper()
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
}

func TestALostOrShortFileIsRefused(t *testing.T) {
	b := start(t, queue("v/q"))
	b.Publish("v", "/QUEUE/q", strings.Repeat("x", 100<<10))
	b.Stop()
	path := filepath.Join(b.Config.DataDir, "pontoon.db")
	whole := readFile(t, path)
	for _, size := range []int{0, 100, 8192, 64 << 10} {
		writeFile(t, path, whole[:size])
		if mustNotStart(t, b.Config, "the file is cut short"); readFile(t, path) != whole[:size] {
			t.Errorf("the refusal changed the file of %d bytes", size)
		}
	}
	writeFile(t, path, strings.Repeat("\x00", len(whole)))
	mustNotStart(t, b.Config, "restore a backup")
	_ = os.Remove(path)
	mustNotStart(t, b.Config, "pontoon.db is missing")
}

// Each trial damages one place in a file that was closed, or in one that was copied as a crash would leave it.
func TestDamageIsRefusedOrShownAndNeverSilent(t *testing.T) {
	b := start(t, queue("v/q"))
	var bodies []string
	for i := range 60 {
		bodies = append(bodies, strings.Repeat(fmt.Sprint("<", i, ">"), 1+i%7*i*20))
		b.Apply(subscribe("v/q", fmt.Sprint("t/", i)))
	}
	b.Publish("v", "/QUEUE/q", bodies...)
	path, listing := filepath.Join(b.Config.DataDir, "pontoon.db"), b.Listing()
	crashed := readFile(t, path)
	b.Stop()
	var files [][]byte
	for _, file := range []string{crashed, readFile(t, path)} {
		files = append(files, []byte(file[:(len(strings.TrimRight(file, "\x00"))/4096+1)*4096]))
	}

	outcomes := map[string]int{}
	for trial := range *damageTrials {
		random := rand.New(rand.NewPCG(uint64(trial), 0))
		data := slices.Clone(files[trial%2])
		switch page := data[random.IntN(len(data)/4096)*4096:][:4096]; random.IntN(4) {
		case 0:
			clear(page)
		case 1:
			copy(page, data[random.IntN(len(data)/4096)*4096:])
		case 2:
			page[random.IntN(80)] ^= 1 << random.IntN(8)
		case 3:
			page[random.IntN(max(1, len(bytes.TrimRight(page, "\x00"))))] ^= 1 << random.IntN(8)
		}
		writeFile(t, path, string(data))
		if started, err := broker.Start(b.Config); err != nil {
			brokertest.Contains(t, err.Error(), "stored data is damaged")
			outcomes["refused"]++
			continue
		} else if err := started.Close(); err != nil {
			t.Fatalf("trial %d: %v", trial, err)
		}
		b.Restart()
		var page model.Page
		_ = json.Unmarshal([]byte(b.Admin("GET", "/v1/queues/v%2Fq/messages", "").Body), &page)
		if !reflect.DeepEqual(b.Listing(), listing) || b.Queue("v/q").Messages != len(bodies) ||
			slices.ContainsFunc(page.Messages, func(m model.QueuedMessage) bool { return !slices.Contains(bodies, string(m.Payload)) }) {
			t.Errorf("trial %d has other data", trial)
		}
		outcomes[map[bool]string{true: "harmless", false: "a message fails its checksum"}[len(page.Messages) == len(bodies)]]++
		b.Stop()
	}
	if t.Log(outcomes); len(outcomes) < 3 {
		t.Error("the trials missed an outcome")
	}
}

func TestADamagedRetainedMessageCostsOnlyItself(t *testing.T) {
	b := start(t, queue("v/q"))
	c := connect5(t, b, "publisher")
	for topic, body := range map[string]string{"t/1": "to be damaged", "t/2": "whole"} {
		c.send(&paho.Publish{Topic: topic, QoS: 1, Retain: true, Payload: []byte(body)})
	}
	b.Publish("v", "/QUEUE/q", "to be damaged")
	b.Stop()
	path := filepath.Join(b.Config.DataDir, "pontoon.db")
	writeFile(t, path, strings.ReplaceAll(readFile(t, path), "to be damaged", "has been hit!"))
	if got, err := broker.Compact(b.Config.DataDir); err != nil || got.Damaged != 2 {
		t.Errorf("got %+v, %v", got, err)
	}
	b.Restart()
	c = connect5(t, b, "subscriber")
	c.subscribe("t/+", 1)
	c.expect("whole")
	brokertest.Contains(t, b.Admin("GET", "/v1/queues/v%2Fq/messages", "").Body, `"damaged":1`)
}

func TestABrokerWhoseFileIsTakenAwayAcknowledgesNoMore(t *testing.T) {
	t.Parallel()
	const local = "127.0.0.1:0"
	dir := t.TempDir()
	b, err := broker.Start(broker.Config{DataDir: dir, AdminListen: local, RESTListen: local, MQTTListen: local})
	if err != nil {
		t.Fatal(err)
	}
	_ = os.Remove(filepath.Join(dir, "pontoon.db"))
	c, _ := client.New(client.Settings{URL: b.AdminURL(), Token: b.AdminToken(), Timeout: patience})
	defer c.Close()
	if _, err := c.CreateToken(t.Context(), model.TokenRequest{Name: "t", Role: model.RolePlan}); err == nil {
		t.Error("a commit was acknowledged")
	}
	brokertest.Contains(t, fmt.Sprint(b.Close()), "has been deleted or replaced")
}

func TestCompactLeavesALinkedFileAlone(t *testing.T) {
	b := start(t)
	b.Stop()
	path, elsewhere := filepath.Join(b.Config.DataDir, "pontoon.db"), filepath.Join(t.TempDir(), "pontoon.db")
	if os.Rename(path, elsewhere) != nil || os.Symlink(elsewhere, path) != nil {
		t.Fatal("cannot make the link")
	}
	_, err := broker.Compact(b.Config.DataDir)
	brokertest.Contains(t, fmt.Sprint(err), "is a link")
	b.Restart()
}
