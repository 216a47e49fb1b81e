package delivery_test

import (
	"testing"
)

func TestBacklogIsExactBehindOtherEvents(t *testing.T) {
	t.Parallel()
	api := serveAPI(t, "").Operator
	org := api.CreateOrganization()
	webhooks := map[string]*webhookFixture{
		"a type filter": addWebhook(t, api, org, vars{"eventTypes": []string{"refund.*"}}),
		"a condition":   addWebhook(t, api, org, vars{"eventTypes": []string{"*"}, "condition": `type == "refund.created"`}),
	}
	for _, f := range webhooks {
		f.update(vars{"status": "PAUSED"})
	}
	api.PublishNumberedEvents(org, "order.paid", 1100)
	api.PublishNumberedEvents(org, "refund.created", 40)

	for name, f := range webhooks {
		backlog := f.getState().Backlog
		assertEqual(t, "count, capped and oldestAt with "+name, []any{backlog.Count, backlog.Capped, backlog.OldestAt != nil}, []any{40, false, true})
	}
}

func TestQueuedRedeliveriesCountInTheBacklog(t *testing.T) {
	t.Parallel()
	api, id, _ := createDeadLetters(t, 5)
	f := &webhookFixture{t: t, api: api.Operator, id: id}
	f.redeliverFailed()
	backlog := f.getState().Backlog
	assertEqual(t, "count and oldestAt", []any{backlog.Count, backlog.OldestAt != nil}, []any{5, true})

	type counts struct{ Count, RedeliveryCount int }
	getCounts := func() counts {
		return f.api.MustQuery[struct{ Backlog counts }](`query($id: ID!) { webhook(id: $id) { backlog { count redeliveryCount } } }`, vars{"id": id}).Backlog
	}
	org := f.api.MustQuery[struct{ OrganizationID string }](`query($id: ID!) { webhook(id: $id) { organizationId } }`, vars{"id": id}).OrganizationID
	f.api.PublishNumberedEvents(org, "order.paid", 2)
	assertEqual(t, "with new events", getCounts(), counts{7, 5})
	f.api.MustExecute(cancelRedeliveriesMutation, vars{"id": id})
	assertEqual(t, "after cancelRedeliveries", getCounts(), counts{2, 0})
}
