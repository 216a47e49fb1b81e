package service

import (
	"slices"
	"testing"

	"github.com/hookline/hookline/db"
	"github.com/hookline/hookline/internal/access"
	"github.com/hookline/hookline/internal/apierror"
)

func TestListOrganizationsPaginates(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	first := must(f.Organizations.List(f.operator, nil, new(1), nil))
	second := must(f.Organizations.List(f.operator, nil, new(1), first.Info.EndCursor))
	assertEqual(t, "IDs", mapSlice(slices.Concat(first.Items, second.Items), func(o *db.Organization) string { return o.ID }), []string{"acme", "other"})
	assertEqual(t, "HasNextPage", []bool{first.Info.HasNextPage, second.Info.HasNextPage}, []bool{true, false})
	assertCode(t, "malformed cursor", getError(f.Organizations.List(f.operator, nil, nil, new("!"))), apierror.InvalidInput)
}

func TestUpdateOrganizationChangesOnlyTheFieldsThatAreSet(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.setPlan("acme", "small")
	must(f.Organizations.Update(f.operator, "acme", UpdateOrganizationInput{AdminEmails: newOptional([]string{"a@example.com", "a@example.com"})}))
	invalid := UpdateOrganizationInput{Name: newOptional(new("Renamed")), Plan: newOptional(new("unknown"))}
	assertCode(t, "unknown plan", getError(f.Organizations.Update(f.operator, "acme", invalid)), apierror.InvalidInput)

	o := must(f.Organizations.Get(f.operator, new("acme")))
	assertEqual(t, "fields", []any{o.Name, o.OwnPlan, o.AdminEmails}, []any{"acme", "small", []string{"a@example.com"}})
	o = must(f.Organizations.Update(f.operator, "acme", UpdateOrganizationInput{Plan: newOptional[*string](nil)}))
	assertEqual(t, "plan after null", f.Organizations.GetPlanName(o), "standard")
}

func TestCredentialOfDeletedOrganizationCannotAccessItsSuccessor(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	reader := f.authenticateNewKey("acme", access.EventsRead, nil)
	must(f.Organizations.Delete(f.operator, "acme"))
	must(f.Organizations.Create(f.operator, CreateOrganizationInput{ID: new("acme"), Name: "successor"}))

	assertCode(t, "operation in progress", getError(f.Events.List(reader, ListEventsInput{})), apierror.NotFound)
	assertCode(t, "next operation", getError(f.Authenticator.BeginOperation(reader, false)), apierror.AuthRequired)
}
