package service

import (
	"crypto/rand"
	"strings"

	"github.com/hookline/hookline/db"
	"github.com/hookline/hookline/internal/access"
	"github.com/hookline/hookline/internal/apierror"
	"github.com/hookline/hookline/internal/policy"
)

// newCredential validates the input that API keys and console links share. o is
// nil if the input has no organizationId.
func newCredential(p *policy.Policy, kind db.CredentialKind, o *db.Organization, allOrganizations bool, granted access.Access) (*db.Credential, error) {
	if allOrganizations == (o != nil) {
		return nil, apierror.Invalid("organizationId", "Specify either organizationId or allOrganizations: true.")
	}
	granted, err := p.NormalizeAccess("access", granted)
	if err != nil {
		return nil, err
	}
	credential := &db.Credential{ID: string(kind) + "_" + strings.ToLower(rand.Text()), Kind: kind, Access: granted}
	if o != nil {
		credential.OrganizationKey, credential.OrganizationID = &o.Key, &o.ID
	}
	return credential, nil
}

// getOptionalKey returns the key of o, or nil if o is nil.
func getOptionalKey(o *db.Organization) *int64 {
	if o == nil {
		return nil
	}
	return &o.Key
}
