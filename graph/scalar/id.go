package scalar

import (
	"strings"

	"github.com/99designs/gqlgen/graphql"

	"github.com/hookline/hookline/internal/apierror"
	"github.com/hookline/hookline/internal/event"
	"github.com/hookline/hookline/internal/webhook"
)

// MarshalID writes id as a string.
func MarshalID(id string) graphql.Marshaler { return graphql.MarshalString(id) }

// UnmarshalID reads a string or an integer and trims surrounding white space.
// Null becomes "", whereas gqlgen's default returns "null".
func UnmarshalID(v any) (string, error) {
	id, err := graphql.UnmarshalString(v)
	return strings.TrimSpace(id), err
}

// MarshalEventID writes an event's ID.
func MarshalEventID(id event.ID) graphql.Marshaler { return MarshalID(id.String()) }

// MarshalWebhookID writes a webhook's ID.
func MarshalWebhookID(id webhook.ID) graphql.Marshaler { return MarshalID(id.String()) }

// MarshalDeliveryID writes a delivery's ID.
func MarshalDeliveryID(id webhook.DeliveryID) graphql.Marshaler { return MarshalID(id.String()) }

// UnmarshalEventID reads an event's ID.
func UnmarshalEventID(v any) (event.ID, error) { return unmarshalTypedID(v, event.ParseID) }

// UnmarshalWebhookID reads a webhook's ID.
func UnmarshalWebhookID(v any) (webhook.ID, error) { return unmarshalTypedID(v, webhook.ParseID) }

// UnmarshalDeliveryID reads a delivery's ID.
func UnmarshalDeliveryID(v any) (webhook.DeliveryID, error) {
	return unmarshalTypedID(v, webhook.ParseDeliveryID)
}

func unmarshalTypedID[T any](v any, parse func(string) (T, bool)) (T, error) {
	text, _ := v.(string)
	id, ok := parse(text)
	if !ok {
		return id, apierror.New(apierror.InvalidInput, "%.100q is not a valid ID for this argument.", text)
	}
	return id, nil
}
