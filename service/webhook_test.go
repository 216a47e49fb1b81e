package service

import (
	"encoding/json/v2"
	"testing"
	"time"

	"github.com/hookline/hookline/internal/access"
	"github.com/hookline/hookline/internal/apierror"
	"github.com/hookline/hookline/internal/webhook"
)

func TestCreateWebhookEnforcesPlanLimitAndAccess(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.setPlan("acme", "small")
	manager, input := f.authenticateNewKey("acme", access.WebhooksManage, salesAdmin), newWebhookInput("acme")
	wider := input
	wider.Access = new(access.Unrestricted())

	assertCode(t, "wider access", getError(f.Webhooks.Create(manager, wider)), apierror.Forbidden)
	created := must(f.Webhooks.Create(manager, input))
	assertEqual(t, "default access", created.Webhook.Access, *salesAdmin)
	stored := must(f.Webhooks.Get(manager, created.Webhook.ID.String()))
	assertEqual(t, "stored secret", must(stored.DecryptSecrets(f.config.Keyring)).Current, created.Secret)
	assertCode(t, "second webhook", getError(f.Webhooks.Create(manager, input)), apierror.LimitReached)

	must(f.Webhooks.Delete(manager, stored.ID.String()))
	assertEqual(t, "webhooks after deletion", len(must(f.Webhooks.List(manager, nil))), 0)
}

func TestFailedWebhookUpdateRollsBackEveryWrite(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	w := f.createWebhook("acme")
	const stateQuery = `SELECT concat(w, f.version) FROM webhooks w JOIN feeds f USING (organization_key)`
	before := f.queryText(stateQuery)

	// The transaction increments the feed's version before it validates the input.
	_, err := f.Webhooks.Update(f.operator, w.ID.String(), UpdateWebhookInput{Name: newOptional(new("renamed")), BatchSize: newOptional[*int](nil)})
	assertCode(t, "null batchSize", err, apierror.InvalidInput)
	assertEqual(t, "webhook row and feed version", f.queryText(stateQuery), before)
}

func TestWebhookChangesQueueCommands(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	id := f.createWebhook("acme").ID.String()
	head := f.publishEvent("card.created", "")

	paused := must(f.Webhooks.Update(f.operator, id, UpdateWebhookInput{URL: newOptional(new(testWebhookURL + "/v2")), Status: newOptional(new(webhook.Paused))}))
	assertEqual(t, "status after update", paused.Status, webhook.Paused)
	assertEqual(t, "status after resume", must(f.Webhooks.Resume(f.operator, id, true)).Status, webhook.Active)

	var commands []webhook.Command
	requireNoError(t, json.Unmarshal([]byte(f.queryText(`SELECT to_json(commands::json[]) FROM webhooks`)), &commands))
	assertEqual(t, "actions", mapSlice(commands, func(c webhook.Command) webhook.Action { return c.Action }), []webhook.Action{webhook.RetryNow, webhook.Resume, webhook.Drop})
	assertEqual(t, "dropped position", commands[2].Position, head.Position)
}

func TestBacklogCountsMatchingEventsAfterTheCursor(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.publishEvent("card.created", "")
	w, idle := f.createWebhook("acme"), f.createWebhook("other")
	f.publishEvent("user.invited", "")
	oldest := f.publishEvent("card.created", "")
	f.publishEvent("card.updated", "")

	backlogs := must(f.Webhooks.LoadBacklogs(f.operator, []*webhook.Webhook{w, idle}))
	assertEqual(t, "count, capped and oldest", []any{backlogs[w].Count, backlogs[w].Capped, backlogs[w].OldestAt.Equal(oldest.RecordedAt)}, []any{2, false, true})
	assertEqual(t, "empty backlog", *backlogs[idle], Backlog{})
}

func TestStatsHaveTheRequestedBuckets(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	webhooks, since := []*webhook.Webhook{f.createWebhook("acme")}, time.Now().Add(-4*time.Hour)
	buckets := must(f.Webhooks.LoadStats(f.operator, webhooks, since, new(4)))[webhooks[0]]
	offsets := mapSlice(buckets, func(b *webhook.StatsBucket) time.Duration { return b.Start.Sub(since).Round(time.Hour) })
	assertEqual(t, "bucket starts", offsets, []time.Duration{0, time.Hour, 2 * time.Hour, 3 * time.Hour})
	assertCode(t, "future since", getError(f.Webhooks.LoadStats(f.operator, webhooks, time.Now().Add(time.Hour), nil)), apierror.InvalidInput)
	assertCode(t, "no buckets", getError(f.Webhooks.LoadStats(f.operator, webhooks, since, new(0))), apierror.InvalidInput)
}
