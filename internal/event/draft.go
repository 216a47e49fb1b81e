package event

import (
	"cmp"
	"encoding/json/jsontext"
	"errors"
	"time"

	"github.com/hookline/hookline/internal/access"
	"github.com/hookline/hookline/internal/apierror"
	"github.com/hookline/hookline/internal/rawjson"
)

// An Input is an event as submitted by its publisher, before validation. A zero field is absent.
type Input struct {
	OrganizationID string         `json:"organizationId,omitzero"`
	Type           string         `json:"type"`
	Data           jsontext.Value `json:"data,omitzero"`
	Object         *Object        `json:"object,omitzero"`
	BranchID       string         `json:"branchId,omitzero"`
	Collection     string         `json:"collection,omitzero"`
	Tags           []string       `json:"tags,omitzero"`
	DataClass      string         `json:"dataClass,omitzero"`
	MinRole        access.Role    `json:"minRole,omitzero"`
	APIVersion     string         `json:"apiVersion,omitzero"`
	CreatedAt      *time.Time     `json:"createdAt,omitzero"`
	IdempotencyKey string         `json:"idempotencyKey,omitzero"`
}

// A Draft is a valid event that is not yet recorded. Its CreatedAt is zero
// when the input has none.
type Draft struct {
	Event
	IdempotencyKey string
	// Fingerprint is a hash of the submitted content, independent of white space,
	// escapes and the order of names and tags. It is nil without an IdempotencyKey.
	Fingerprint []byte
}

// ToDraft validates and normalizes in and assigns an ID. apiVersion is the default
// for in.APIVersion. The result may alias in.Data.
func (in Input) ToDraft(apiVersion string) (*Draft, error) {
	if err := cmp.Or(in.normalizeNames(), in.normalizeObject(), in.validateCreatedAt(), in.normalizeData()); err != nil {
		return nil, err
	}
	d := &Draft{
		ID:             NewID(),
		OrganizationID: in.OrganizationID,
		Type:           in.Type,
		APIVersion:     cmp.Or(in.APIVersion, apiVersion),
		BranchID:       in.BranchID,
		Object:         in.Object,
		Collection:     in.Collection,
		Tags:           in.Tags,
		DataClass:      in.DataClass,
		MinRole:        in.MinRole,
		Data:           in.Data,
		IdempotencyKey: in.IdempotencyKey,
	}
	if in.CreatedAt != nil {
		// PostgreSQL stores microseconds, and would round instead of truncating.
		d.CreatedAt = in.CreatedAt.UTC().Truncate(time.Microsecond)
	}
	if in.IdempotencyKey != "" {
		d.Fingerprint = in.computeFingerprint()
	}
	return d, nil
}

func (in *Input) normalizeNames() (err error) {
	if in.Type, err = NormalizeType("type", in.Type); err != nil {
		return err
	}
	if in.Tags, err = normalizeList("tags", in.Tags, MaxTags); err != nil {
		return err
	}
	if in.MinRole != "" {
		if in.MinRole, err = ParseRole("minRole", string(in.MinRole)); err != nil {
			return err
		}
	}
	return cmp.Or(
		normalizeOptionalName("organizationId", &in.OrganizationID),
		normalizeOptionalName("branchId", &in.BranchID),
		normalizeOptionalName("collection", &in.Collection),
		normalizeOptionalName("dataClass", &in.DataClass),
		normalizeOptionalName("apiVersion", &in.APIVersion),
		normalizeOptionalName("idempotencyKey", &in.IdempotencyKey),
	)
}

// normalizeOptionalName rejects a name that is only white space: treating such a
// collection or data class as absent would widen the event's visibility.
func normalizeOptionalName(field string, name *string) (err error) {
	if *name != "" {
		*name, err = normalizeName(field, *name)
	}
	return err
}

func (in *Input) normalizeObject() error {
	if in.Object == nil {
		return nil
	}
	objectType, typeErr := normalizeName("object.type", in.Object.Type)
	id, idErr := normalizeName("object.id", in.Object.ID)
	in.Object = &Object{Type: objectType, ID: id}
	return cmp.Or(typeErr, idErr)
}

func (in *Input) validateCreatedAt() error {
	if in.CreatedAt != nil {
		if year := in.CreatedAt.UTC().Year(); year < 1 || year > 9999 {
			return apierror.Invalid("createdAt", "createdAt is in the year %d; it must be within the years 1 to 9999", year)
		}
	}
	return nil
}

func (in *Input) normalizeData() error {
	if len(in.Data) == 0 {
		in.Data = jsontext.Value("{}")
		return nil
	}
	data, err := rawjson.Compact(in.Data, MaxDataDepth)
	switch {
	case errors.Is(err, rawjson.ErrTooDeep):
		return newDataDepthError()
	case err != nil:
		return apierror.Invalid("data", "data is not valid JSON: %v", err)
	case data.Kind() == jsontext.KindNull:
		data = []byte("{}")
	case data.Kind() != jsontext.KindBeginObject:
		return apierror.Invalid("data", `data must be a JSON object, such as {"id":7}`)
	case len(data) > MaxDataBytes:
		return apierror.New(apierror.TooLarge, "data is %d bytes and the limit is %d (1 MiB); publish a reference to the large part",
			len(data), MaxDataBytes).At("data")
	}
	in.Data = data
	return nil
}

func newDataDepthError() error {
	return apierror.Invalid("data", "data is nested more than %d levels deep; flatten it", MaxDataDepth)
}
