package service

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/hookline/hookline/internal/cpu"
	"github.com/hookline/hookline/internal/webhook"
)

// appendEvents appends count events to the feed of "acme". columns are SQL expressions
// for the type, the collection and the tags, over n from 1 to count.
func (f *fixture) appendEvents(count int, columns string) {
	f.t.Helper()
	must(f.sql.ExecContext(f.t.Context(), fmt.Sprintf(`
		WITH feed AS (
			UPDATE feeds SET head = head + %[1]d, head_at = now() WHERE organization_key = (SELECT key FROM organizations WHERE id = 'acme') RETURNING *
		), appended AS (
			INSERT INTO events (organization_key, position, recorded_at, created_at, id, type, collection, tags, data,
				api_version, branch_id, object_type, object_id, data_class, min_role, traceparent, idempotency_key, fingerprint)
			SELECT organization_key, head - %[1]d + n, now(), now(), lpad(to_hex(head - %[1]d + n), 32, '0')::uuid, %[2]s, ('{"n":' || n || '}')::bytea,
				'', '', '', '', '', 'VIEWER', '', '', ''
			FROM feed, generate_series(1, %[1]d) n RETURNING organization_key, type
		)
		INSERT INTO published_types SELECT DISTINCT * FROM appended ON CONFLICT DO NOTHING`, count, columns)))
}

func (f *fixture) createFilteredWebhook(edit func(*CreateWebhookInput)) *webhook.Webhook {
	input := newWebhookInput("acme")
	edit(&input)
	return must(f.Webhooks.Create(f.operator, input)).Webhook
}

// describeBacklogs returns each count, followed by "+" if it is capped.
func (f *fixture) describeBacklogs(ctx context.Context, webhooks ...*webhook.Webhook) []string {
	backlogs := must(f.Webhooks.LoadBacklogs(ctx, webhooks))
	return mapSlice(webhooks, func(w *webhook.Webhook) string {
		if backlogs[w].Capped {
			return fmt.Sprint(backlogs[w].Count, "+")
		}
		return fmt.Sprint(backlogs[w].Count)
	})
}

func TestBacklogIsCappedOnlyPastTheLimit(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	cards := f.createWebhook("acme")
	refunds := f.createFilteredWebhook(func(input *CreateWebhookInput) { input.EventTypes = []string{"refund.*"} })
	f.appendEvents(maxBacklogEvents, `'card.created', '', NULL`)
	assertEqual(t, "at the limit", f.describeBacklogs(f.operator, cards, refunds), []string{"100000", "0"})

	later := f.createWebhook("acme")
	f.appendEvents(3, `'card.created', '', NULL`)
	f.appendEvents(40, `'refund.created', '', NULL`)
	assertEqual(t, "past the limit", f.describeBacklogs(f.operator, cards, refunds, later), []string{"100000+", "40", "3"})
}

func TestBacklogAppliesEveryFilterWithAndWithoutASharedScan(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	webhooks := []*webhook.Webhook{
		f.createWebhook("acme"),
		f.createFilteredWebhook(func(input *CreateWebhookInput) { input.Tags = []string{"tag0"} }),
		f.createFilteredWebhook(func(input *CreateWebhookInput) { input.Collections = []string{"support"} }),
		f.createFilteredWebhook(func(input *CreateWebhookInput) { input.Access = salesAdmin }),
		f.createFilteredWebhook(func(input *CreateWebhookInput) { input.Condition = new("data.n > 2900") }),
	}
	// The first events form few groups, so a long chunk of the later ones overflows the row limit.
	f.appendEvents(1500, `CASE n % 2 WHEN 0 THEN 'card.created' ELSE 'user.invited' END, 'sales', '{tag0}'`)
	webhooks = append(webhooks, f.createWebhook("acme"))
	f.appendEvents(3000, `'card.updated', CASE n % 3 WHEN 0 THEN 'support' ELSE 'sales' END, ARRAY['tag' || n % 10, 'unique' || n]`)

	expected := []string{"3750", "1050", "1000", "2750", "100", "3000"}
	assertEqual(t, "in one list", f.describeBacklogs(f.operator, webhooks...), expected)
	for i, w := range webhooks {
		assertEqual(t, fmt.Sprint("webhook ", i), f.describeBacklogs(f.operator, w), expected[i:i+1])
	}
}

func TestWebhooksOfOneOrganizationShareABacklogScan(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	var webhooks []*webhook.Webhook
	for range 10 {
		webhooks = append(webhooks, f.createWebhook("acme"))
		f.appendEvents(500, `'card.created', '', NULL`)
	}
	before := f.config.DB.StatementCount()
	assertEqual(t, "counts", f.describeBacklogs(f.operator, webhooks...), []string{"5000", "4500", "4000", "3500", "3000", "2500", "2000", "1500", "1000", "500"})
	if count := f.config.DB.StatementCount() - before; count >= int64(len(webhooks)) {
		t.Errorf("got %d statements for %d webhooks", count, len(webhooks))
	}
}

func TestExhaustedCPUBudgetCapsOnlyLargeBacklogsAndConditions(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	withCondition := f.createFilteredWebhook(func(input *CreateWebhookInput) { input.Condition = new("data.n > 0") })
	large := f.createWebhook("acme")
	f.appendEvents(3000, `'card.created', '', NULL`)
	small := f.createFilteredWebhook(func(input *CreateWebhookInput) { input.EventTypes = []string{"refund.*"} })
	f.appendEvents(40, `'refund.created', '', NULL`)

	var budget cpu.Budget
	meter := cpu.NewThrottle(1000).NewMeter(0)
	end := budget.Begin(meter)
	requireNoError(t, meter.Charge(t.Context(), time.Second))
	end()
	f.Webhooks.getCPUBudget = func(context.Context) *cpu.Budget { return &budget }
	assertEqual(t, "counts", f.describeBacklogs(f.operator, withCondition, large, small), []string{"0+", "1000+", "40"})
}
