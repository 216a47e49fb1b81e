// Package policies embeds the example policy files.
package policies

import _ "embed"

// KnowledgeBase is a policy whose events are visible by role, data profile and collection.
//
//go:embed knowledge-base.yaml
var KnowledgeBase []byte

// Expenses is a policy with webhooks on paid plans only, managed only through admin sessions.
//
//go:embed expenses.yaml
var Expenses []byte
