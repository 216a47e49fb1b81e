package api

import (
	"fmt"
	"maps"
	"slices"
	"testing"

	"github.com/hookline/hookline/e2e/harness"
)

const (
	pageFields = `nodes { id } edges { cursor } pageInfo { hasNextPage hasPreviousPage startCursor endCursor }`
	feedQuery  = `query($org: ID, $filter: EventFilter, $first: Int, $after: String, $last: Int, $before: String) {
		events(organizationId: $org, filter: $filter, first: $first, after: $after, last: $last, before: $before) { ` + pageFields + ` } }`
	logQuery = `query($id: ID!, $filter: DeliveryFilter, $first: Int, $after: String) {
		deliveries(webhookId: $id, filter: $filter, first: $first, after: $after) {
			nodes { id eventId status } pageInfo { hasNextPage startCursor endCursor } } }`
)

type pageInfo struct {
	HasNextPage, HasPreviousPage bool
	StartCursor, EndCursor       string
}

type page struct {
	Nodes    []node
	Edges    []struct{ Cursor string }
	PageInfo pageInfo
}

func readPage(c *client, v vars) page { return c.MustQuery[page](feedQuery, v) }

// readForward returns the event IDs of all pages, and the end cursor of the last.
func readForward(c *client, v vars, size int) (ids []string, end string) {
	v = maps.Clone(v)
	for v["first"] = size; ; {
		p := readPage(c, v)
		ids, v["after"] = append(ids, collectIDs(p.Nodes)...), p.PageInfo.EndCursor
		if !p.PageInfo.HasNextPage {
			return ids, p.PageInfo.EndCursor
		}
	}
}

func readBackward(c *client, v vars, size int) (ids []string) {
	v = maps.Clone(v)
	for v["last"] = size; ; {
		p := readPage(c, v)
		ids, v["before"] = slices.Concat(collectIDs(p.Nodes), ids), p.PageInfo.StartCursor
		if !p.PageInfo.HasPreviousPage {
			return ids
		}
	}
}

// listEventIDs returns the IDs of the organization's events that are visible to c.
func listEventIDs(c *client, organization string) []string {
	ids, _ := readForward(c, vars{"org": organization}, 1000)
	return ids
}

type logEntry struct{ ID, EventID, Status string }

type logPage struct {
	Nodes    []logEntry
	PageInfo pageInfo
}

func listDeliveries(c *client, webhook string, filter vars, size int) (entries []logEntry) {
	for v := (vars{"id": webhook, "filter": filter, "first": size}); ; {
		p := c.MustQuery[logPage](logQuery, v)
		entries, v["after"] = append(entries, p.Nodes...), p.PageInfo.EndCursor
		if !p.PageInfo.HasNextPage {
			return entries
		}
	}
}

// waitForDeliveries waits for count entries in a webhook's delivery log, asserts
// that there are no more, and returns them, newest first.
func waitForDeliveries(t *testing.T, c *client, webhook string, count int) (entries []logEntry) {
	t.Helper()
	harness.WaitUntil(t, fmt.Sprintf("the delivery log has %d entries", count), func() bool {
		entries = listDeliveries(c, webhook, nil, 200)
		return len(entries) >= count
	})
	assertEqual(t, "delivery log length", len(entries), count)
	return entries
}

// collectEventIDs returns the IDs of the entries' events, oldest first.
func collectEventIDs(entries []logEntry) (ids []string) {
	for _, e := range slices.Backward(entries) {
		ids = append(ids, e.EventID)
	}
	return ids
}
