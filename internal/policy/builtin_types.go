package policy

import (
	"encoding/json/jsontext"

	"github.com/hookline/hookline/internal/access"
	"github.com/hookline/hookline/internal/event"
)

// builtinFields are the members that the data of the built-in types can have.
var builtinFields = []string{"webhook_id", "reason"}

// listBuiltinTypes returns the types of the events that Hookline itself sends.
func listBuiltinTypes() []*Type {
	return []*Type{
		{
			Name:        event.TypePing,
			Description: "A test event. It is delivered only to the tested webhook and is not in the feed.",
			MinRole:     access.Admin,
			Schema:      jsontext.Value(`{"type":"object","properties":{"webhook_id":{"type":"string"}}}`),
			Example:     jsontext.Value(`{"webhook_id":"wh_8b14f0a9c2d4e6f8"}`),
		},
		{
			Name:        event.TypeEndpointDisabled,
			Description: "A webhook was paused or disabled because its receiver kept failing or is gone.",
			MinRole:     access.Admin,
			Schema: jsontext.Value(`{"type":"object","required":["webhook_id","reason"],"properties":{` +
				`"webhook_id":{"type":"string"},"reason":{"enum":["CONSECUTIVE_FAILURES","DEAD_LETTERS","GONE"]}}}`),
			Example: jsontext.Value(`{"webhook_id":"wh_8b14f0a9c2d4e6f8","reason":"CONSECUTIVE_FAILURES"}`),
		},
	}
}
