// Package access defines roles, scopes and the restrictions on which events a principal can read.
package access

// A Role is a ranked permission level that determines which events are visible.
type Role string

// The roles, lowest first.
const (
	Viewer Role = "VIEWER"
	Editor Role = "EDITOR"
	Admin  Role = "ADMIN"
)

// AtLeast reports whether r is minimum or higher. The empty role ranks as Viewer.
func (r Role) AtLeast(minimum Role) bool { return r.rank() >= minimum.rank() }

func (r Role) rank() int {
	switch r {
	case Admin:
		return 2
	case Editor:
		return 1
	default:
		return 0
	}
}

// Access restricts the events visible to an API key, user or webhook.
// A nil field is unrestricted; an empty list or an unknown profile grants nothing.
type Access struct {
	Role        Role
	DataProfile *string
	Collections []string
}

// Unrestricted returns an Access to every event in an organization's plan.
func Unrestricted() Access { return Access{Role: Admin} }
