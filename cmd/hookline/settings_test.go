package main

import (
	"strings"
	"testing"
)

func TestParseMemory(t *testing.T) {
	for text, expected := range map[string]int{
		"1GiB": 1 << 30, "512Mi": 512 << 20, "512m": 512e6, "1.5 GB": 1.5e9, "2gib": 2 << 30, "268435456": 256 << 20,
	} {
		if size, err := parseMemory(text); err != nil || size != expected {
			t.Errorf("parseMemory(%q) = %d, %v; expected %d", text, size, err, expected)
		}
	}
	for _, text := range []string{"1024", "0", "-1GiB", "64MiB", "50%", "GiB", "9EiB", "1,5G"} {
		if _, err := parseMemory(text); err == nil || !strings.Contains(err.Error(), text) {
			t.Errorf("parseMemory(%q) returned %v, expected an error that quotes the value", text, err)
		}
	}
}
