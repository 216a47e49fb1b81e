package delivery_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/hookline/hookline/e2e/harness"
	"github.com/hookline/hookline/examples/policies"
)

const feedPageQuery = `query($org: ID, $filter: EventFilter, $after: String) {
	events(organizationId: $org, filter: $filter, after: $after) { nodes { id } pageInfo { hasNextPage endCursor } } }`

type feedPage struct {
	Nodes    []struct{ ID string }
	PageInfo struct {
		HasNextPage bool
		EndCursor   string
	}
}

// listFeed follows the cursors to the end of the feed, and returns the IDs of the events that match filter.
func (f *webhookFixture) listFeed(filter vars) (ids []string) {
	f.t.Helper()
	for after := any(nil); ; {
		page := f.api.MustQuery[feedPage](feedPageQuery, vars{"org": f.org, "filter": filter, "after": after})
		for _, node := range page.Nodes {
			ids = append(ids, node.ID)
		}
		if after = page.PageInfo.EndCursor; !page.PageInfo.HasNextPage {
			return ids
		}
	}
}

func TestConditionMixesIntegersAndDecimals(t *testing.T) {
	t.Parallel()
	f := newWebhook(t, harness.Serve(t, ""), vars{"condition": "data.total * 1.2 > 100.0"})
	var ids []string
	for _, total := range []string{"80", "101", "101.5"} {
		ids = append(ids, f.api.Publish(f.org, "order.paid", `{"total":`+total+`}`))
	}
	f.waitForEvent(ids[2])
	f.expectEvents(0, ids[1:]...)
}

func TestFailedConditionIsLoggedAndCanBeRedelivered(t *testing.T) {
	t.Parallel()
	f := newWebhook(t, harness.Serve(t, ""), vars{"condition": "timestamp(data.at) > timestamp(0)", "batchSize": 10})
	f.update(vars{"status": "PAUSED"})
	const valid = `{"at":"2027-01-04T09:30:00Z"}`
	var ids []string
	for _, data := range []string{valid, `{}`, `{"at":"confidential"}`, valid} {
		ids = append(ids, f.api.Publish(f.org, "order.paid", data, vars{"collection": "finance"}))
	}
	f.resume("BACKLOG")
	requests := f.expectEvents(0, ids[0], ids[3])
	assertEqual(t, "request count", len(requests), 1)
	entries := f.waitForDeliveries("SUCCEEDED:1 SKIPPED:0 SUCCEEDED:1")
	assertEqual(t, "skipped entry", []any{entries[1].EventID, entries[1].Note}, []any{ids[2], "The condition failed: invalid timestamp."})
	assertEqual(t, "sequence numbers", []int64{entries[0].Sequence, entries[1].Sequence, entries[2].Sequence}, []int64{1, 2, 3})

	f.update(vars{"condition": "has(data.at)"})
	assertEqual(t, "queued redeliveries", f.redeliverFailed(), 1)
	f.expectEvents(len(requests), ids[2])

	// The entry is hidden, like its event, from a key that may manage the webhook but not read the event.
	supportOnly := vars{"access": vars{"role": "ADMIN", "collections": []string{"support"}}}
	f.update(supportOnly)
	f.api, _ = f.api.CreateKey(f.org, []string{"WEBHOOKS_MANAGE"}, supportOnly)
	assertEqual(t, "entries visible to a restricted key", len(f.listDeliveries()), 0)
}

func TestConditionOnFieldThatSchemasForbidIsRejected(t *testing.T) {
	t.Parallel()
	s := harness.Serve(t, `catalog:
  order.paid: {schema: {properties: {total: {type: number}}, additionalProperties: false}}
  user.created: {schema: {properties: {name: {type: string}}, additionalProperties: false}}`)
	f := newWebhook(t, s, vars{"condition": "data.total > 1"})
	createErr := f.api.ExpectError("invalid_input", `mutation($in: CreateWebhookInput!) { createWebhook(input: $in) { secret } }`,
		vars{"in": vars{"organizationId": f.org, "name": "Typo", "url": f.URL, "eventTypes": []string{"*"}, "condition": "data.totl > 1"}})
	assertEqual(t, "the error names the field", strings.Contains(createErr.Message, "data.totl"), true)
	for _, changes := range []vars{{"condition": "data.totl > 1"}, {"eventTypes": []string{"user.*"}}} {
		f.api.ExpectError("invalid_input", updateWebhookMutation, vars{"id": f.id, "in": changes})
	}
	f.update(vars{"eventTypes": []string{"user.*"}, "condition": `data.name != ""`})
}

func TestLabelFiltersMatchExactly(t *testing.T) {
	t.Parallel()
	f := newWebhook(t, harness.Serve(t, ""), vars{"tags": []string{"vip"}})
	f.api.Publish(f.org, "order.paid", `{}`)
	tagged := f.api.Publish(f.org, "order.paid", `{}`, vars{"tags": []string{"vip"}, "collection": "eu"})
	f.waitForEvent(tagged)
	f.expectEvents(0, tagged)
	for _, filter := range []vars{{"tags": []string{"vip"}}, {"collections": []string{"eu"}}, {"webhookId": f.id}} {
		ids := f.listFeed(filter)
		assertEqual(t, fmt.Sprint("feed filtered by ", filter), ids, []string{tagged})
	}
}

func TestLabelFiltersExemptBuiltinTypes(t *testing.T) {
	t.Parallel()
	monitor := newWebhook(t, harness.Serve(t, ""), vars{"tags": []string{"vip"}})
	gone := addWebhook(t, monitor.api, monitor.org)
	gone.SetStatuses(410)
	gone.publish(1)
	assertEqual(t, "event type", monitor.WaitForRequests(1)[0].Header.Get("X-Hookline-Event"), "webhook.endpoint_disabled")
}

func TestKnowledgeBaseKeepsCommentsWithinTheirCollection(t *testing.T) {
	t.Parallel()
	support := []string{"support"}
	restricted := newWebhook(t, harness.Serve(t, string(policies.KnowledgeBase)), vars{"access": vars{"role": "ADMIN", "collections": support}})
	api, org := restricted.api, restricted.org
	filtered := addWebhook(t, api, org, vars{"collections": support})
	api.ExpectError("invalid_input", harness.PublishEvent, vars{"in": vars{"organizationId": org, "type": "comment.created", "data": vars{}}})

	api.Publish(org, "card.created", `{}`, vars{"collection": "finance"})
	comment := api.Publish(org, "comment.created", `{}`, vars{"collection": "finance"})
	user := api.Publish(org, "user.created", `{}`)
	card := api.Publish(org, "card.created", `{}`, vars{"collection": "support"})
	restricted.expectEvents(0, user, card)
	filtered.expectEvents(0, comment, user, card) // The filter applies to card.* only.
}

func TestConditionIsCompiledBeforeFeedIsLocked(t *testing.T) {
	t.Parallel()
	s := harness.Serve(t, "")
	f := newWebhook(t, s)
	tx, err := harness.OpenDatabase(t, s.Config.DatabaseURL).BeginTx(t.Context(), nil)
	if err != nil {
		t.Fatal(err)
	}
	defer tx.Rollback()
	if _, err := tx.ExecContext(t.Context(), `SELECT FROM feeds FOR UPDATE`); err != nil {
		t.Fatal(err)
	}
	f.api.ExpectError("invalid_input", updateWebhookMutation, vars{"id": f.id, "in": vars{"condition": "data.total >"}})
}

// costlyCondition takes milliseconds, unless data.n is a multiple of 100 and it is true.
var costlyCondition = "data.n % 100 == 0 || " +
	strings.ReplaceAll("L.exists(a, L.exists(b, L.exists(c, L.exists(d, a + b + c + d < 0))))", "L", "[0,1,2,3,4,5,6,7,8,9]")

// newCostlyWebhook returns a webhook with costlyCondition, which is paused before eventCount events.
func newCostlyWebhook(t *testing.T, s *harness.Server, eventCount int) (*webhookFixture, []string) {
	f := newWebhook(t, s, vars{"condition": costlyCondition})
	f.update(vars{"status": "PAUSED"})
	return f, f.publish(eventCount)
}

func TestCostlyConditionEndsPagesEarlyWithoutSkippingEvents(t *testing.T) {
	t.Parallel()
	f, ids := newCostlyWebhook(t, harness.Serve(t, ""), 5000)
	var aliases strings.Builder
	for i := range 40 {
		fmt.Fprintf(&aliases, ` page%d: events(organizationId: $org, filter: $filter) { nodes { id } pageInfo { hasNextPage endCursor } }`, i)
	}
	variables := vars{"org": f.org, "filter": vars{"webhookId": f.id}}
	anyPage := f.api.MustQuery[feedPage](`query($org: ID, $filter: EventFilter) {`+aliases.String()+` }`, variables)
	assertEqual(t, "an aliased page has a next page", anyPage.PageInfo.HasNextPage, true)

	page := f.api.MustQuery[feedPage](feedPageQuery, variables)
	assertEqual(t, "the page is short and not empty", page.PageInfo.HasNextPage && len(page.Nodes) > 0, true)

	// Without the condition, the cursor continues after the last match and at or before the next.
	next := f.api.MustQuery[feedPage](feedPageQuery, vars{"org": f.org, "after": page.PageInfo.EndCursor})
	assertEqual(t, "matches before the cursor", len(page.Nodes), (slices.Index(ids, next.Nodes[0].ID)+99)/100)
	assertEqual(t, "the backlog is a lower bound", f.getState().Backlog.Capped, true)
}

func TestShutdownInterruptsCostlyConditions(t *testing.T) {
	t.Parallel()
	s := harness.Serve(t, "")
	f := newWebhook(t, s, vars{"condition": strings.Replace(costlyCondition, "% 100", "", 1)})
	ids := f.publish(4000) // Only the first matches.
	f.expectEvents(0, ids[0])
	if err := s.Stop(); err != nil {
		t.Fatal(err)
	}
	var isInterrupted, isCleanRelease bool
	err := harness.OpenDatabase(t, s.Config.DatabaseURL).QueryRowContext(t.Context(),
		`SELECT cursor < 1000, dispatcher_id IS NULL AND max_unconfirmed_sequence = 0 FROM webhooks`).Scan(&isInterrupted, &isCleanRelease)
	assertEqual(t, "error, scan interrupted, webhook released cleanly", []any{err, isInterrupted, isCleanRelease}, []any{nil, true, true})
}
