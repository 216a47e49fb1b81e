package api

import (
	"encoding/json/jsontext"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/hookline/hookline/e2e/harness"
)

func TestPollerReadsEachEventOnceDuringConcurrentPublishing(t *testing.T) {
	t.Parallel()
	first, second := startTwoServers(t, "")
	org := first.Operator.CreateOrganization()
	// The trigger delays the commit of card.slow events while later events are ready to commit.
	execSQL(t, first, `
		CREATE FUNCTION delay_commit() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM pg_sleep(0.02); RETURN NULL; END';
		CREATE TRIGGER delay_commit AFTER INSERT ON events FOR EACH ROW WHEN (NEW.type = 'card.slow') EXECUTE FUNCTION delay_commit()`)
	waitForIDs := publishInBackground(t, org, 20, map[string]*client{"card.slow": first.Operator, "card.quick": second.Operator})

	var polled []string
	v := vars{"org": org}
	harness.WaitUntil(t, "the poller has every event", func() bool {
		p := readPage(second.Operator, v)
		polled, v["after"] = append(polled, collectIDs(p.Nodes)...), p.PageInfo.EndCursor
		return len(polled) >= 40
	})
	assertEqual(t, "the polled events", polled, listEventIDs(first.Operator, org))
	assertEqual(t, "sorted event IDs", slices.Sorted(slices.Values(polled)), waitForIDs())
}

// publishInBackground makes each client publish count events of its type sequentially.
// The returned function waits for all clients and returns the sorted event IDs.
func publishInBackground(t *testing.T, org string, count int, clients map[string]*client) func() []string {
	var wg sync.WaitGroup
	var mu sync.Mutex
	var ids []string
	for eventType, c := range clients {
		wg.Go(func() {
			for range count {
				var published node
				if err := c.Execute(harness.PublishEvent, vars{"in": newEventInput(org, vars{"type": eventType})}, &published); err != nil {
					t.Error(err)
					return
				}
				mu.Lock()
				ids = append(ids, published.ID)
				mu.Unlock()
			}
		})
	}
	t.Cleanup(wg.Wait)
	return func() []string {
		wg.Wait()
		return slices.Sorted(slices.Values(ids))
	}
}

func TestPaginationSplitsOneBatchInBothDirections(t *testing.T) {
	t.Parallel()
	operator := harness.Serve(t, "").Operator
	org := operator.CreateOrganization()
	ids := operator.PublishNumberedEvents(org, "card.created", 15)

	firstPage := readPage(operator, vars{"org": org, "first": 10})
	remaining := readPage(operator, vars{"org": org, "first": 10, "after": firstPage.PageInfo.EndCursor})
	lastPage := readPage(operator, vars{"org": org, "last": 10})
	start := readPage(operator, vars{"org": org, "last": 10, "before": lastPage.PageInfo.StartCursor})
	between := readPage(operator, vars{"org": org, "after": firstPage.Edges[2].Cursor, "before": firstPage.Edges[6].Cursor})
	assertEqual(t, "the pages", [][]string{collectIDs(firstPage.Nodes), collectIDs(remaining.Nodes),
		collectIDs(lastPage.Nodes), collectIDs(start.Nodes), collectIDs(between.Nodes)},
		[][]string{ids[:10], ids[10:], ids[5:], ids[:5], ids[3:6]})
	for i, p := range []page{firstPage, remaining, lastPage, start} {
		assertEqual(t, "hasPreviousPage and hasNextPage", []bool{p.PageInfo.HasPreviousPage, p.PageInfo.HasNextPage}, []bool{i == 1 || i == 2, i == 0 || i == 3})
	}
	for _, size := range []vars{{"first": -1}, {"first": 1001}, {"last": 1001}, {"first": 1, "last": 1}} {
		size["org"] = org
		operator.ExpectError("invalid_input", feedQuery, size)
	}
}

func TestFiltersMatchModelInBothDirections(t *testing.T) {
	t.Parallel()
	operator := harness.Serve(t, "").Operator
	org := operator.CreateOrganization()
	publisher, _ := operator.CreateKey(org, publishScopes)
	// Publish in four calls, and take a timestamp before the first and after each.
	const eventsPerCall = 15
	events, timestamps := rapid.SliceOfN(eventGenerator, 4*eventsPerCall, 4*eventsPerCall).Example(1), []time.Time{time.Now()}
	var ids []string
	for batch := range slices.Chunk(events, eventsPerCall) {
		ids = append(ids, collectIDs(publisher.MustQuery[[]node](harness.PublishEvents, vars{"in": batch}))...)
		timestamps = append(timestamps, time.Now())
	}

	rapid.Check(t, func(rt *rapid.T) {
		for range 5 {
			patterns := subsetOrNil("*", "card.*", "card.created", "card.comment.*", "card", "user.invited", "never.published").Draw(rt, "types")
			collectionFilter, tagFilter := subsetOrNil(collections...).Draw(rt, "collections"), subsetOrNil(tags...).Draw(rt, "tags")
			filter := vars{"types": patterns, "collections": collectionFilter, "tags": tagFilter}
			object, since, until := rapid.SampledFrom([]string{"", "", "1", "2"}).Draw(rt, "object"), 0, len(timestamps)
			if object != "" {
				filter["objectId"] = object
			}
			if rapid.Bool().Draw(rt, "has since") {
				since = rapid.IntRange(0, 4).Draw(rt, "since")
				filter["since"] = timestamps[since]
			}
			if rapid.Bool().Draw(rt, "has until") {
				until = 4 - rapid.IntRange(0, 4).Draw(rt, "until")
				filter["until"] = timestamps[until]
			}
			var expected []string
			for i, e := range events {
				if e.matchesFilter(patterns, collectionFilter, tagFilter) && (object == "" || e.Object["id"] == object) && since <= i/eventsPerCall && i/eventsPerCall < until {
					expected = append(expected, ids[i])
				}
			}
			v, size := vars{"org": org, "filter": filter}, rapid.IntRange(2, 20).Draw(rt, "size")
			forwards, _ := readForward(operator, v, size)
			assertEqual(rt, "forward pagination", forwards, expected)
			assertEqual(rt, "backward pagination", readBackward(operator, v, size), expected)
		}
	})
}

func (e modelEvent) matchesFilter(patterns, collectionFilter, tagFilter []string) bool {
	matchesType := func(pattern string) bool {
		return pattern == e.Type || strings.HasSuffix(pattern, "*") && strings.HasPrefix(e.Type, pattern[:len(pattern)-1])
	}
	matchesLabels := (collectionFilter == nil || len(collectionFilter) == 0 && e.Collection == "" || slices.Contains(collectionFilter, e.Collection)) &&
		(tagFilter == nil || len(tagFilter)+len(e.Tags) == 0 || slices.ContainsFunc(e.Tags, func(tag string) bool { return slices.Contains(tagFilter, tag) }))
	return (patterns == nil || slices.ContainsFunc(patterns, matchesType)) && matchesLabels
}

func TestEveryPageHasEndCursor(t *testing.T) {
	t.Parallel()
	operator := harness.Serve(t, "").Operator
	org := operator.CreateOrganization()
	startCursor := readPage(operator, vars{"org": org}).PageInfo.EndCursor
	first := operator.Publish(org, "card.created", `{}`)
	all, end := readForward(operator, vars{"org": org, "after": startCursor}, 10)
	assertEqual(t, "events after the cursor of an empty feed", all, []string{first})
	assertEqual(t, "end cursor of an empty poll", readPage(operator, vars{"org": org, "after": end}).PageInfo.EndCursor, end)
	assertEqual(t, "end cursor with first: 0", readPage(operator, vars{"org": org, "first": 0}).PageInfo.EndCursor, startCursor)
	assertEqual(t, "pageInfo with last: 0", readPage(operator, vars{"org": org, "last": 0}).PageInfo, pageInfo{HasPreviousPage: true, EndCursor: end})

	operator.PublishNumberedEvents(org, "card.created", 3)
	emptyPage := readPage(operator, vars{"org": org, "filter": vars{"types": []string{"user.*"}}})
	assertEqual(t, "the cursor of a filter that matches nothing", emptyPage.PageInfo.EndCursor, readPage(operator, vars{"org": org, "last": 1}).Edges[0].Cursor)
}

func TestSelectiveFilterAdvancesThroughLongFeed(t *testing.T) {
	t.Parallel()
	s := harness.Serve(t, "")
	org, rareTag := s.Operator.CreateOrganization(), vars{"tags": []string{"rare"}}
	first := s.Operator.Publish(org, "card.created", `{}`, rareTag)
	execSQL(t, s, `
		CREATE TEMPORARY TABLE copies AS SELECT e.*, n FROM events e, generate_series(2, 12000) n;
		UPDATE copies SET position = n, id = gen_random_uuid(), tags = '{common}';
		ALTER TABLE copies DROP n;
		INSERT INTO events SELECT * FROM copies;
		UPDATE feeds SET head = 12000`)
	last := s.Operator.Publish(org, "card.created", `{}`, rareTag)

	v := vars{"org": org, "filter": rareTag}
	partial := readPage(s.Operator, v)
	assertEqual(t, "page that reached the scan limit", []any{collectIDs(partial.Nodes), partial.PageInfo.HasNextPage}, []any{[]string{first}, true})
	remaining, _ := readForward(s.Operator, vars{"org": org, "filter": rareTag, "after": partial.PageInfo.EndCursor}, 100)
	assertEqual(t, "remaining events", remaining, []string{last})
	assertEqual(t, "backward pagination", readBackward(s.Operator, v, 100), []string{first, last})
}

func TestPageIsTruncatedAtSixteenMebibytes(t *testing.T) {
	t.Parallel()
	s := harness.Serve(t, "")
	org := s.Operator.CreateOrganization()
	ids := s.Operator.PublishNumberedEvents(org, "card.created", 18)
	execSQL(t, s, `UPDATE events SET data = convert_to('{"s":"' || repeat('x', 1048568) || '"}', 'UTF8')`)

	firstPage := readPage(s.Operator, vars{"org": org})
	assertEqual(t, "the first page", collectIDs(firstPage.Nodes), ids[:16])
	assertEqual(t, "hasNextPage", firstPage.PageInfo.HasNextPage, true)
	assertEqual(t, "the second page", collectIDs(readPage(s.Operator, vars{"org": org, "after": firstPage.PageInfo.EndCursor}).Nodes), ids[16:])
	assertEqual(t, "backward pagination", readBackward(s.Operator, vars{"org": org}, 100), ids)
}

func TestEventEnvelopeMatchesWebhookRequestBody(t *testing.T) {
	t.Parallel()
	operator, receiver := harness.Serve(t, "").Operator, harness.NewReceiver(t)
	org := operator.CreateOrganization()
	operator.CreateWebhook(org, receiver.URL)
	const data = `{"z":"<a>&😀 नमस्ते","a":"\u0000","b":"\ud83d"}`
	id := operator.Publish(org, "card.created", data, vars{"object": vars{"type": "card", "id": "7"}})
	got := operator.MustQuery[struct {
		Envelope string
		Data     jsontext.Value
	}](`query($id: ID!) { event(id: $id) { envelope data } }`, vars{"id": strings.ToUpper(id)})
	assertEqual(t, "data", string(got.Data), data)
	assertEqual(t, "the envelope", got.Envelope, strings.Replace(string(receiver.WaitForRequests(1)[0].Body), `"sequence":1`, `"sequence":0`, 1))
}
