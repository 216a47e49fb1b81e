package main

import (
	"context"
	"encoding/base64"
	"math/rand/v2"
	"slices"
)

// buildLargeBatch returns the data of fifteen events of 1 MB, which PostgreSQL cannot compress.
func buildLargeBatch() []string {
	content := make([]byte, 750_000)
	_, _ = rand.NewChaCha8([32]byte{}).Read(content) // It never fails.
	return slices.Repeat([]string{`{"content":"` + base64.StdEncoding.EncodeToString(content) + `"}`}, 15)
}

// measureLargePageIsolation reads one page of large events from many concurrent clients.
func measureLargePageIsolation(t *trial) {
	f := t.setUpIsolationFixture()
	f.publish(greedyOrganization, buildLargeBatch())
	reader := f.withScopedKey(greedyOrganization, "EVENTS_READ")
	readPage := reader.newRepeatedRequestLoad(reader.encodeRequest(`{ events { nodes { data } } }`, nil))
	f.reportIsolation(slices.Repeat([]func(context.Context){readPage}, t.scaleCount(80))...)
}

// measureLargePublishIsolation publishes batches of large events from many concurrent clients.
func measureLargePublishIsolation(t *trial) {
	f := t.setUpIsolationFixture()
	publishBatch := f.withOrganizationKey(greedyOrganization).newRepeatedRequestLoad(buildPublishRequest(greedyOrganization, buildLargeBatch()))
	f.reportIsolation(slices.Repeat([]func(context.Context){publishBatch}, t.scaleCount(100))...)
}
