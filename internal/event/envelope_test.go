package event_test

import (
	"reflect"
	"testing"

	"github.com/hookline/hookline/internal/event"
	"github.com/hookline/hookline/internal/event/eventtest"
	"github.com/hookline/hookline/internal/payload"
)

func FuzzAcceptedInputProducesValidEnvelopes(f *testing.F) {
	eventtest.AddJSONSeeds(f)
	f.Add([]byte(event.FullInput))
	f.Fuzz(func(t *testing.T, line []byte) {
		in, err := event.ParseInput(line)
		if err != nil {
			return
		}
		d, err := in.ToDraft("1")
		if err != nil {
			return
		}
		for _, style := range []payload.Style{payload.SnakeCase, payload.CamelCase} {
			body := payload.Envelope{Style: style}.Append(nil, &d.Event)
			if !reflect.DeepEqual(event.DecodeJSON(t, body).(map[string]any)["data"], event.DecodeJSON(t, d.Data)) {
				t.Errorf("%s lost the data %s", body, d.Data)
			}
		}
	})
}
