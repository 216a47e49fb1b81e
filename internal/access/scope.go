package access

// A Scope is a permission granted to a credential.
type Scope string

// The scopes. WebhooksManage includes EventsRead.
const (
	EventsPublish  Scope = "EVENTS_PUBLISH"
	EventsRead     Scope = "EVENTS_READ"
	WebhooksManage Scope = "WEBHOOKS_MANAGE"
)
