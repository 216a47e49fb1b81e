package feed

import (
	"github.com/hookline/hookline/db"
	"github.com/hookline/hookline/internal/event"
)

type publishedType struct {
	organizationKey int64
	name            string
}

// findNewTypes returns the drafts whose type is not known to be stored. A failover can lose a
// stored type, so an entry is valid only in the incarnation that stored it.
func (p *Publisher) findNewTypes(drafts []*event.Draft) db.NewTypes {
	newTypes := db.NewTypes{Incarnation: p.incarnation.Load()}
	for _, d := range drafts {
		if storedIn, cached := p.publishedTypes.Get(publishedType{d.OrganizationKey, d.Type}); !cached || storedIn != newTypes.Incarnation {
			newTypes.Drafts = append(newTypes.Drafts, d)
		}
	}
	return newTypes
}

// cacheTypes records the types that the commit which returned heads has stored.
func (p *Publisher) cacheTypes(newTypes db.NewTypes, heads map[int64]*db.Head) {
	for _, head := range heads {
		p.incarnation.Store(head.Incarnation)
		break
	}
	for _, d := range newTypes.Drafts {
		if head := heads[d.OrganizationKey]; head != nil {
			p.publishedTypes.Add(publishedType{d.OrganizationKey, d.Type}, head.Incarnation)
		}
	}
}
