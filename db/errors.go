package db

import (
	"database/sql"
	"errors"

	"github.com/hookline/hookline/internal/apierror"
)

// ErrOrganizationDeleted is the NotFound error for an organization that was deleted after the caller loaded it.
var ErrOrganizationDeleted = apierror.New(apierror.NotFound, "The organization has been deleted.")

// NotFound returns the error for a resource that does not exist, or that the caller may not access.
func NotFound(resourceType, id string) *apierror.Error {
	return apierror.New(apierror.NotFound, "There is no %s with the ID %.100q.", resourceType, id)
}

// orNotFound converts sql.ErrNoRows to NotFound.
func orNotFound(err error, resourceType, id string) error {
	if errors.Is(err, sql.ErrNoRows) {
		return NotFound(resourceType, id)
	}
	return err
}

// orOrganizationDeleted converts sql.ErrNoRows to ErrOrganizationDeleted.
func orOrganizationDeleted(err error) error {
	if errors.Is(err, sql.ErrNoRows) {
		return ErrOrganizationDeleted
	}
	return err
}
