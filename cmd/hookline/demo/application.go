package demo

import (
	"context"
	"fmt"
	"time"

	"github.com/hookline/hookline/cmd/hookline/client"
)

const publishInterval = 800 * time.Millisecond

// publishSampleEvents simulates a knowledge base until ctx is done. It publishes the lifecycle
// events of one card after another.
func publishSampleEvents(ctx context.Context, api *client.Client, printer *printer) error {
	lifecycle := []string{"card.created", "card.updated", "card.published", "card.verified"}
	titles := []string{"Returns", "Shipping times", "Gift cards", "Warranty", "Opening hours"}
	for n, tick := 0, time.Tick(publishInterval); ; n++ {
		card, stage := n/len(lifecycle), n%len(lifecycle)
		id := fmt.Sprintf("c-%d", card+1)
		data := client.Vars{"card": client.Vars{"id": id, "title": titles[card%len(titles)], "collection": "support", "version": stage + 1}}
		if lifecycle[stage] == "card.updated" {
			data["previous_attributes"] = client.Vars{"title": "Untitled"}
		}
		printer.printPublished(n+1, lifecycle[stage]) // Print first: the delivery can arrive before the response.
		err := api.Call(ctx, `mutation($input: EventInput!) { publishEvent(input: $input) { id } }`, client.Vars{"input": client.Vars{
			"organizationId": organizationID, "type": lifecycle[stage], "object": client.Vars{"type": "card", "id": id}, "collection": "support", "data": data,
		}}, nil)
		if err != nil {
			return err
		}
		select {
		case <-tick:
		case <-ctx.Done():
			return nil
		}
	}
}
