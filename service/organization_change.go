package service

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hookline/hookline/db"
	"github.com/hookline/hookline/internal/apierror"
	"github.com/hookline/hookline/internal/mail"
	"github.com/hookline/hookline/internal/policy"
)

const maxAdminEmails = 50

// CreateOrganizationInput is the input of Organizations.Create.
type CreateOrganizationInput struct {
	ID          *string // nil for the next unused integer
	Name        string
	Plan        *string // nil for the policy's default plan
	AdminEmails []string
}

// Create creates an organization with an empty feed.
func (s *Organizations) Create(ctx context.Context, input CreateOrganizationInput) (*db.Organization, error) {
	p, err := s.authorizer.authorize(ctx, requireOperator)
	if err != nil {
		return nil, err
	}
	o := new(db.Organization)
	var idErr error
	if input.ID != nil {
		o.ID, idErr = normalizeRequiredText("id", *input.ID)
	}
	if err := cmp.Or(idErr, setName(o, input.Name), setPlan(o, p.policy, input.Plan), setAdminEmails(o, input.AdminEmails)); err != nil {
		return nil, err
	}
	err = s.db.InTransaction(ctx, func(ctx context.Context, tx *db.Tx) error { return tx.CreateOrganization(ctx, o) })
	if err != nil {
		return nil, err
	}
	return o, nil
}

// UpdateOrganizationInput is the input of Organizations.Update.
type UpdateOrganizationInput struct {
	Name        Optional[*string]
	Plan        Optional[*string] // a nil value selects the policy's default plan
	AdminEmails Optional[[]string]
}

// Update changes the fields that are set in input.
func (s *Organizations) Update(ctx context.Context, id string, input UpdateOrganizationInput) (*db.Organization, error) {
	p, authErr := s.authorizer.authorize(ctx, requireOperator)
	id, idErr := normalizeRequiredText("id", id)
	if err := cmp.Or(authErr, idErr); err != nil {
		return nil, err
	}
	var o *db.Organization
	var head db.Head
	err := s.db.InTransaction(ctx, func(ctx context.Context, tx *db.Tx) (err error) {
		if o, err = tx.LockOrganization(ctx, id); err != nil {
			return err
		}
		err = cmp.Or(
			applyRequired("name", input.Name, func(name string) error { return setName(o, name) }),
			applyNullable(input.Plan, func(plan *string) error { return setPlan(o, p.policy, plan) }),
			applyNullable(input.AdminEmails, func(emails []string) error { return setAdminEmails(o, emails) }),
		)
		if err != nil {
			return err
		}
		head, err = tx.UpdateOrganization(ctx, o)
		return err
	})
	if err != nil {
		return nil, err
	}
	s.authorizer.invalidateCache()
	wakeDispatchers(s.bus, head)
	return o, nil
}

// Delete deletes an organization with its credentials, webhooks, events and deliveries. It returns the normalized ID.
func (s *Organizations) Delete(ctx context.Context, id string) (string, error) {
	_, authErr := s.authorizer.authorize(ctx, requireOperator)
	id, idErr := normalizeRequiredText("id", id)
	if err := cmp.Or(authErr, idErr); err != nil {
		return "", err
	}
	var head db.Head
	err := s.db.InTransaction(ctx, func(ctx context.Context, tx *db.Tx) (err error) {
		head, err = tx.DeleteOrganization(ctx, id)
		return err
	})
	if err != nil {
		return "", err
	}
	s.authorizer.invalidateCache()
	s.authenticator.invalidateCache()
	wakeDispatchers(s.bus, head)
	return id, nil
}

func setName(o *db.Organization, name string) (err error) {
	o.Name, err = normalizeRequiredText("name", name)
	return err
}

func setPlan(o *db.Organization, p *policy.Policy, plan *string) error {
	o.OwnPlan = strings.TrimSpace(valueOr(plan, ""))
	if _, exists := p.Plans[o.OwnPlan]; !exists && plan != nil {
		return apierror.Invalid("plan", "The policy has no plan %.100q. Its plans are: %s.", o.OwnPlan, strings.Join(slices.Sorted(maps.Keys(p.Plans)), ", "))
	}
	return nil
}

func setAdminEmails(o *db.Organization, emails []string) error {
	if len(emails) > maxAdminEmails {
		return apierror.Invalid("adminEmails", "adminEmails has %d addresses, and the limit is %d.", len(emails), maxAdminEmails)
	}
	var addresses []string
	for i, text := range emails {
		address, err := mail.NormalizeAddress(text)
		if err != nil {
			return apierror.Invalid(fmt.Sprintf("adminEmails[%d]", i), "%.100q is not an email address.", text)
		}
		addresses = append(addresses, address)
	}
	o.AdminEmails = deduplicate(addresses)
	return nil
}
