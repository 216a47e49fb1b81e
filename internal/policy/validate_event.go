package policy

import (
	"github.com/hookline/hookline/internal/apierror"
	"github.com/hookline/hookline/internal/event"
)

// ValidateEvent validates in, including against its type's schema, then removes the
// type's hidden fields and returns the event to record.
func (p *Policy) ValidateEvent(in event.Input) (*event.Draft, error) {
	d, err := in.ToDraft(p.APIVersion)
	if err != nil {
		return nil, err
	}
	t := p.Catalog[d.Type]
	if t == nil {
		if p.HasCatalog() {
			return nil, apierror.New(apierror.UnknownType, "%q is not in the catalog; check its spelling or add it to the policy", d.Type).At("type")
		}
		return d, nil
	}
	if t.RequiresCollection && d.Collection == "" {
		return nil, apierror.Invalid("collection", "%s requires a collection, which determines its visibility", t.Name)
	}
	if err := t.validateData(d.Data); err != nil {
		return nil, err
	}
	d.Data = t.hidden.RemoveFrom(d.Data)
	return d, nil
}
