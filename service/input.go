package service

import (
	"time"

	"github.com/hookline/hookline/internal/apierror"
	"github.com/hookline/hookline/internal/event"
)

// maxClientClockSkew is how far a client's clock may be ahead of the server's.
const maxClientClockSkew = time.Minute

// An Optional is a field of a partial update. The zero Optional leaves the field unchanged.
type Optional[T any] struct {
	Value T
	IsSet bool
}

// applyNullable calls set if the update contains the field, even if it is null.
func applyNullable[T any](update Optional[T], set func(T) error) error {
	if !update.IsSet {
		return nil
	}
	return set(update.Value)
}

// applyRequired is applyNullable for a field that cannot be null.
func applyRequired[T any](field string, update Optional[*T], set func(T) error) error {
	return applyNullable(update, func(value *T) error {
		if value == nil {
			return apierror.Invalid(field, "%s cannot be null. Omit it to keep its current value.", field)
		}
		return set(*value)
	})
}

// valueOr returns *pointer, or defaultValue if pointer is nil.
func valueOr[T any](pointer *T, defaultValue T) T {
	if pointer == nil {
		return defaultValue
	}
	return *pointer
}

// validateIntRange returns *value, or defaultValue for nil, if it is from minimum to maximum.
func validateIntRange(field string, value *int, defaultValue, minimum, maximum int) (int, error) {
	n := valueOr(value, defaultValue)
	if n < minimum || n > maximum {
		return 0, apierror.Invalid(field, "%s must be from %d to %d.", field, minimum, maximum)
	}
	return n, nil
}

// validateNotFuture rejects a time that is after now by more than maxClientClockSkew.
func validateNotFuture(field string, value, now time.Time) error {
	if value.After(now.Add(maxClientClockSkew)) {
		return apierror.Invalid(field, "%s must not be in the future. It is %s, and the server's time is %s.",
			field, value.UTC().Format(time.RFC3339), now.UTC().Format(time.RFC3339))
	}
	return nil
}

// normalizeRequiredText normalizes a name or an ID, and rejects a blank one.
func normalizeRequiredText(field, text string) (string, error) {
	text, err := event.NormalizeText(field, text, event.MaxNameLength)
	if err == nil && text == "" {
		return "", apierror.Invalid(field, "%s must not be blank.", field)
	}
	return text, err
}
