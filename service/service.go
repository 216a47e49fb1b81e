// Package service implements the API's use cases, independently of GraphQL.
//
// A use case reads its principal from the context that Authenticator returns,
// authorizes it, validates the input, and makes its change in one database
// transaction. It notifies other processes only after the commit. A resource
// that the principal may not see is reported as not found.
//
// Methods named Load take resources that another use case has already
// authorized, and fetch related data for all of them with a constant number of
// queries. Their result maps omit a resource that has no such data.
package service

import (
	"context"
	"net/url"

	"github.com/hookline/hookline/db"
	"github.com/hookline/hookline/feed"
	"github.com/hookline/hookline/feed/bus"
	"github.com/hookline/hookline/internal/cpu"
	"github.com/hookline/hookline/internal/egress"
	"github.com/hookline/hookline/internal/keyring"
	"github.com/hookline/hookline/internal/telemetry"
)

// Config holds the dependencies of the use cases. All are required, except that the zero Guard is valid.
type Config struct {
	DB           *db.DB
	Bus          *bus.Bus
	Publisher    *feed.Publisher
	Hub          *feed.Hub
	Keyring      *keyring.Keyring
	Guard        egress.Guard
	Metrics      *telemetry.Metrics
	Throttle     *cpu.Throttle
	ChargeBytes  ChargeFunc
	GetCPUBudget func(context.Context) *cpu.Budget // of the response that the context belongs to
	OperatorKey  string
	PublicURL    *url.URL
}

// A ChargeFunc waits for memory for the response that ctx belongs to, and returns an error
// once that response's size limit is exceeded. It is for data that the [db.RowBudget] of
// ctx does not cover.
type ChargeFunc func(ctx context.Context, byteCount int) error

// A Service groups the use cases by resource. It is safe for concurrent use.
type Service struct {
	Authenticator *Authenticator
	Viewers       *Viewers
	Catalog       *Catalog
	Organizations *Organizations
	APIKeys       *APIKeys
	Sessions      *Sessions
	Events        *Events
	Webhooks      *Webhooks
	Deliveries    *Deliveries
	Subscriptions *Subscriptions

	db *db.DB
}

// New wires the use cases to their dependencies.
func New(c Config) *Service {
	authenticator, authorizer := newAuthenticator(c.DB, c.OperatorKey), newAuthorizer(c.DB)
	webhooks := &Webhooks{
		db: c.DB, bus: c.Bus, authorizer: authorizer, keyring: c.Keyring, guard: c.Guard,
		chargeBytes: c.ChargeBytes, throttle: c.Throttle, getCPUBudget: c.GetCPUBudget,
	}
	events := &Events{
		db: c.DB, publisher: c.Publisher, authorizer: authorizer,
		chargeBytes: c.ChargeBytes, throttle: c.Throttle, getCPUBudget: c.GetCPUBudget,
	}
	return &Service{
		db:            c.DB,
		Authenticator: authenticator,
		Viewers:       &Viewers{authorizer: authorizer},
		Catalog:       &Catalog{db: c.DB, authorizer: authorizer},
		Organizations: &Organizations{db: c.DB, bus: c.Bus, authenticator: authenticator, authorizer: authorizer},
		APIKeys:       &APIKeys{db: c.DB, authenticator: authenticator, authorizer: authorizer},
		Sessions:      &Sessions{db: c.DB, authenticator: authenticator, authorizer: authorizer, publicURL: c.PublicURL},
		Events:        events,
		Webhooks:      webhooks,
		Deliveries:    &Deliveries{db: c.DB, bus: c.Bus, authorizer: authorizer, webhooks: webhooks},
		Subscriptions: &Subscriptions{
			db: c.DB, bus: c.Bus, hub: c.Hub, authenticator: authenticator, authorizer: authorizer, events: events, openCount: c.Metrics.Subscriptions,
		},
	}
}

// RunDurably calls change, which calls a use case, and returns its result once a failover
// to a synchronous standby cannot revert it. See [db.DB.RunDurably].
func (s *Service) RunDurably(ctx context.Context, change func() error) error {
	if getPrincipal(ctx) == nil {
		return change() // The use case rejects an anonymous caller without querying the database.
	}
	return s.db.RunDurably(ctx, change)
}

// wakeDispatchers notifies the dispatchers that webhooks of the head's organization are due.
func wakeDispatchers(b *bus.Bus, head db.Head) {
	b.PublishWake(bus.WakeNotification{Heads: []db.Head{head}, Due: true})
}
