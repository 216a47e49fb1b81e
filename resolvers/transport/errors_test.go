package transport_test

import (
	"testing"

	"github.com/hookline/hookline/internal/apierror"
	"github.com/hookline/hookline/resolvers/transport"
)

func TestPresentFormatsMessageAndPreservesIdentifierCase(t *testing.T) {
	t.Parallel()
	for message, expected := range map[string]string{
		"the condition is too long":     "The condition is too long.",
		"createdAt must be a string":    "createdAt must be a string.",
		"order.paid needs a collection": "order.paid needs a collection.",
		"Try again.":                    "Try again.",
		`Did you mean "id"?`:            `Did you mean "id"?`,
	} {
		if got := transport.PresentError(apierror.New(apierror.InvalidInput, "%s", message)).Message; got != expected {
			t.Errorf("got %q, expected %q", got, expected)
		}
	}
}
