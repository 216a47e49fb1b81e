package harness

import (
	"encoding/hex"
	"os/exec"
	"strings"
	"testing"
)

// A Dump is the output of pg_dump.
type Dump string

// DumpDatabase runs pg_dump on databaseURL.
func DumpDatabase(t testing.TB, databaseURL string) Dump {
	t.Helper()
	command := exec.CommandContext(t.Context(), "pg_dump", "--dbname", databaseURL)
	command.Stderr = t.Output()
	output, err := command.Output()
	if err != nil {
		t.Fatalf("pg_dump: %v", err)
	}
	return Dump(output)
}

// Contains reports whether text occurs in a text column or, in hexadecimal, in a bytea column.
func (d Dump) Contains(text string) bool {
	return strings.Contains(string(d), text) || strings.Contains(string(d), hex.EncodeToString([]byte(text)))
}
