package api

import (
	"encoding/json/jsontext"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/hookline/hookline/e2e/harness"
)

func newEventInput(organization string, fields ...vars) vars {
	in := vars{"organizationId": organization, "type": "card.created"}
	for _, overrides := range fields {
		maps.Copy(in, overrides)
	}
	return in
}

// dataOfSize returns a JSON object of exactly size bytes.
func newDataOfSize(size int) jsontext.Value {
	return jsontext.Value(`{"s":"` + strings.Repeat("x", size-len(`{"s":""}`)) + `"}`)
}

func TestConcurrentPublishesWithOneIdempotencyKeyCreateOneEvent(t *testing.T) {
	t.Parallel()
	first, second := startTwoServers(t, "")
	org := first.Operator.CreateOrganization()
	var expected []string
	for round := range 5 {
		got := make([]node, 20)
		var wg sync.WaitGroup
		for i := range got {
			wg.Go(func() {
				c := []*client{first.Operator, second.Operator}[i%2]
				if err := c.Execute(harness.PublishEvent, vars{"in": newEventInput(org, vars{"idempotencyKey": fmt.Sprint(round)})}, &got[i]); err != nil {
					t.Error(err)
				}
			})
		}
		wg.Wait()
		expected = append(expected, slices.Compact(collectIDs(got))...)
		assertEqual(t, "distinct IDs so far", len(expected), round+1)
	}
	assertEqual(t, "events in the feed", listEventIDs(first.Operator, org), expected)
}

func TestIdempotencyKeyIsBoundToContentAndOrganization(t *testing.T) {
	t.Parallel()
	operator := harness.Serve(t, "").Operator
	org, other, key := operator.CreateOrganization(), operator.CreateOrganization(), vars{"idempotencyKey": "k"}
	first := operator.Publish(org, "card.created", `{"a":1,"b":2}`, key)
	assertEqual(t, "the same content in another order", operator.Publish(org, "card.created", `{"b":2, "a":1}`, key), first)
	if operator.Publish(other, "card.created", `{"a":1,"b":2}`, key) == first {
		t.Error("the idempotency key matched an event of another organization")
	}
	sameData := vars{"data": vars{"a": 1, "b": 2}}
	for _, change := range []vars{{"data": vars{"a": 1}}, {"type": "card.updated"}, {"collection": "sales"}, {"minRole": "ADMIN"}, {"tags": tags}} {
		expectFieldError(t, operator, "events.idempotency_conflict", "idempotencyKey", harness.PublishEvent, vars{"in": newEventInput(org, key, sameData, change)})
	}

	newInput := newEventInput(org, vars{"idempotencyKey": "fresh"})
	expectFieldError(t, operator, "events.idempotency_conflict", "inputs[1].idempotencyKey", harness.PublishEvents,
		vars{"in": []vars{newInput, newEventInput(org, newInput, sameData)}})
	batch := collectIDs(operator.MustQuery[[]node](harness.PublishEvents, vars{"in": []vars{newInput, newEventInput(org, key, sameData), newInput}}))
	assertEqual(t, "IDs of a batch with duplicates", batch, []string{batch[0], first, batch[0]})
	assertEqual(t, "events in the feed", listEventIDs(operator, org), []string{first, batch[0]})
}

func TestBatchIsAtomicAcrossOrganizations(t *testing.T) {
	t.Parallel()
	operator := harness.Serve(t, "").Operator
	a, b, deleted := operator.CreateOrganization(), operator.CreateOrganization(), operator.CreateOrganization()
	existingID := operator.Publish(b, "card.created", `{"a":1}`, vars{"idempotencyKey": "k"})
	operator.Publish(deleted, "card.created", `{}`)
	operator.MustExecute(deleteOrganizationMutation, vars{"id": deleted})
	for _, tc := range []struct {
		code, field string
		last        vars
	}{
		{"invalid_input", "type", newEventInput(b, vars{"type": "not a type"})},
		{"not_found", "organizationId", newEventInput("unknown")},
		{"not_found", "organizationId", newEventInput(deleted)},
		{"events.idempotency_conflict", "idempotencyKey", newEventInput(b, vars{"idempotencyKey": "k"})},
	} {
		expectFieldError(t, operator, tc.code, "inputs[2]."+tc.field, harness.PublishEvents, vars{"in": []vars{newEventInput(a), newEventInput(b), tc.last}})
	}
	ids := collectIDs(operator.MustQuery[[]node](harness.PublishEvents, vars{"in": []vars{newEventInput(a), newEventInput(b), newEventInput(a)}}))
	assertEqual(t, "feed of organization a", listEventIDs(operator, a), []string{ids[0], ids[2]})
	assertEqual(t, "feed of organization b", listEventIDs(operator, b), []string{existingID, ids[1]})
	assertEqual(t, "an empty batch", queryJSON(operator, harness.PublishEvents, vars{"in": []vars{}}), "[]")
}

func TestInvalidEventFailsOnlyItsOwnRequest(t *testing.T) {
	t.Parallel()
	s := harness.Serve(t, "")
	org := s.Operator.CreateOrganization()
	expected := []string{s.Operator.Publish(org, "card.created", `{"a":1}`, vars{"idempotencyKey": "k"})}
	// The constraint simulates an error that only the database detects.
	execSQL(t, s, `ALTER TABLE events ADD CHECK (type <> 'card.rejected')`)
	cases := []struct {
		code   string
		fields vars
	}{{"", nil}, {"events.idempotency_conflict", vars{"idempotencyKey": "k"}}, {"", nil}, {"internal", vars{"type": "card.rejected"}}}

	got := make([]node, 60)
	var wg sync.WaitGroup
	for i := range got {
		wg.Go(func() {
			tc := cases[i%len(cases)]
			err := s.Operator.Execute(harness.PublishEvent, vars{"in": newEventInput(org, tc.fields)}, &got[i])
			if getErrorCode(err) != tc.code || strings.Contains(fmt.Sprint(err), "constraint") {
				t.Errorf("got %v, expected %q", err, tc.code)
			}
		})
	}
	wg.Wait()
	expected = append(expected, slices.DeleteFunc(collectIDs(got), func(id string) bool { return id == "" })...)
	assertEqual(t, "events in the feed", slices.Sorted(slices.Values(listEventIDs(s.Operator, org))), slices.Sorted(slices.Values(expected)))
}

func TestPublishErrorNamesInvalidField(t *testing.T) {
	t.Parallel()
	operator := harness.Serve(t, "").Operator
	org := operator.CreateOrganization()
	newNestedData := func(levels int) jsontext.Value {
		return jsontext.Value(strings.Repeat(`{"a":`, levels) + "1" + strings.Repeat("}", levels))
	}
	for _, tc := range []struct {
		code, field string
		value       any
	}{
		{"invalid_input", "organizationId", nil}, {"not_found", "organizationId", "unknown"}, {"invalid_input", "organizationId", "a\x00"},
		{"invalid_input", "type", "card..x"}, {"invalid_input", "type", "webhook.ping"}, {"invalid_input", "type", strings.Repeat("a", 256)},
		{"invalid_input", "data", []int{1}}, {"invalid_input", "data", "{}"}, {"invalid_input", "data", newNestedData(101)},
		{"too_large", "data", newDataOfSize(1<<20 + 1)},
		{"invalid_input", "collection", " "}, {"invalid_input", "dataClass", "a\x00"}, {"invalid_input", "tags", []string{""}},
		{"invalid_input", "idempotencyKey", strings.Repeat("k", 256)}, {"invalid_input", "branchId", "\n\x01"},
	} {
		in := newEventInput(org, vars{tc.field: tc.value})
		expectFieldError(t, operator, tc.code, tc.field, harness.PublishEvent, vars{"in": in})
		expectFieldError(t, operator, tc.code, "inputs[1]."+tc.field, harness.PublishEvents, vars{"in": []vars{newEventInput(org), in}})
	}
	operator.ExpectError("invalid_input", harness.PublishEvent, vars{"in": newEventInput(org, vars{"createdAt": "yesterday"})})
	expectFieldError(t, operator, "too_large", "inputs", harness.PublishEvents, vars{"in": slices.Repeat([]vars{newEventInput(org)}, 1001)})
	assertEqual(t, "events in the feed", listEventIDs(operator, org), nil)

	longest := strings.Repeat("😀", 255)
	operator.Publish(org, "card.created", string(newDataOfSize(1<<20)))
	operator.Publish(org, "card.created", string(newNestedData(100)), vars{"idempotencyKey": longest, "object": vars{"type": longest, "id": longest}})
	operator.PublishNumberedEvents(org, "card.created", 1000)
	assertEqual(t, "events at the limits", len(listEventIDs(operator, org)), 1002)
}

func TestEventFieldsRoundTrip(t *testing.T) {
	t.Parallel()
	operator := harness.Serve(t, "").Operator
	org := operator.CreateOrganization(vars{"id": "481"})
	key, _ := operator.CreateKey(org, publishScopes)
	const fields = `{ type organizationId branchId apiVersion object { type id } collection tags data }`
	full := vars{
		"organizationId": " 481 ", "type": " card.created ", "data": vars{"a": 1}, "object": vars{"type": "card", "id": 7}, "branchId": 12,
		"collection": "sales", "tags": tags, "dataClass": "money", "minRole": "EDITOR", "apiVersion": "v2",
		"createdAt": "2020-01-02T03:04:05.678+02:00", "idempotencyKey": "k",
	}
	nulls := vars{}
	for name := range full {
		nulls[name] = nil
	}
	nulls["type"] = "card.created"
	const minimal = `{"type":"card.created","organizationId":"481","branchId":null,"apiVersion":"1","object":null,"collection":null,"tags":[],"data":{}}`
	for _, tc := range []struct {
		in       vars
		expected string
	}{{nulls, minimal}, {nulls, minimal}, {full, `{"type":"card.created","organizationId":"481","branchId":"12","apiVersion":"v2",` +
		`"object":{"type":"card","id":"7"},"collection":"sales","tags":["red","NULL","नीला"],"data":{"a":1}}`}} {
		assertEqual(t, "the result", queryJSON(key, `mutation($in: EventInput!) { publishEvent(input: $in) `+fields+` }`, vars{"in": tc.in}), tc.expected)
		assertEqual(t, "last event in the feed",
			queryJSON(operator, `{ events(organizationId: 481, last: 1) { nodes `+fields+` } }`, nil), `{"nodes":[`+tc.expected+`]}`)
	}
	assertEqual(t, "createdAt", queryJSON(operator, `{ events(organizationId: 481, last: 1) { nodes { createdAt } } }`, nil),
		`{"nodes":[{"createdAt":"2020-01-02T01:04:05.678Z"}]}`)
	viewer, _ := operator.CreateKey(org, readScopes)
	assertEqual(t, "events visible to a viewer", len(listEventIDs(viewer, org)), 2)
}

func TestCatalogValidatesEventsAndRemovesHiddenFields(t *testing.T) {
	t.Parallel()
	s := harness.Serve(t, `
catalog:
  order.paid: {schema: {type: object, required: [total], properties: {total: {type: number}}}}
  card.created: {requires_collection: true}
  user.updated: {hidden_fields: [user.password]}
`)
	org := s.Operator.CreateOrganization()
	expectFieldError(t, s.Operator, "events.unknown_type", "type", harness.PublishEvent, vars{"in": newEventInput(org, vars{"type": "order.payed"})})
	expectFieldError(t, s.Operator, "invalid_input", "collection", harness.PublishEvent, vars{"in": newEventInput(org)})
	expectFieldError(t, s.Operator, "events.invalid_data", "data.total", harness.PublishEvent,
		vars{"in": newEventInput(org, vars{"type": "order.paid", "data": vars{"total": "12"}})})

	s.Operator.Publish(org, "user.updated", `{"user":{"name":"A","password":"new"},"previous_attributes":{"password":"old","user":{"password":"old"}}}`)
	var stored string
	if err := harness.OpenDatabase(t, s.Config.DatabaseURL).QueryRow(`SELECT data FROM events`).Scan(&stored); err != nil {
		t.Fatal(err)
	}
	assertEqual(t, "stored data", stored, `{"user":{"name":"A"},"previous_attributes":{"user":{}}}`)
}

func TestEventTypesWithoutCatalogListsPublishedTypesOfOrganization(t *testing.T) {
	t.Parallel()
	operator := harness.Serve(t, "").Operator
	org, other := operator.CreateOrganization(), operator.CreateOrganization()
	operator.Publish(org, "card.created", `{}`)
	operator.Publish(other, "secret.project", `{}`)
	assertEqual(t, "the types", queryJSON(operator, typesQuery, vars{"org": org}),
		`[{"name":"card.created"},{"name":"webhook.endpoint_disabled"},{"name":"webhook.ping"}]`)
}

const typesQuery = `query($org: ID) { eventTypes(organizationId: $org) { name } }`
