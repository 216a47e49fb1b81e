package embedded

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

func TestNATSServesJetStreamWithoutASocket(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	for range 2 {
		server := must(StartNATS(dir, discardLogger))
		if addr := server.server.Addr(); addr != nil {
			t.Errorf("listening on %v", addr)
		}
		conn := must(nats.Connect("", server.Option()))
		js := must(jetstream.New(conn))
		must(js.CreateStream(t.Context(), jetstream.StreamConfig{Name: "events", Subjects: []string{"events.*"}, Storage: jetstream.MemoryStorage}))
		if ack := must(js.Publish(t.Context(), "events.a", nil)); ack.Sequence != 1 {
			t.Errorf("the first message has sequence %d", ack.Sequence)
		}
		conn.Close()
		server.Stop()
	}
}

func TestNATSPreservesExistingFiles(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	existingFile := filepath.Join(dir, "nats", "notes.txt")
	os.Mkdir(filepath.Dir(existingFile), 0o700)
	os.WriteFile(existingFile, nil, 0o600)
	must(StartNATS(dir, discardLogger)).Stop()
	if _, err := os.Stat(existingFile); err != nil {
		t.Error(err)
	}
}

func TestNATSReportsAnUnusableDirectory(t *testing.T) {
	file := filepath.Join(t.TempDir(), "file")
	os.WriteFile(file, nil, 0o600)
	_, err := StartNATS(file, discardLogger)
	expectError(t, err, "not a directory")
}
