package client

import "context"

// CreateConsoleLink returns a single-use login link to an organization's console, or to the
// operator's view if organization is empty.
func (c *Client) CreateConsoleLink(ctx context.Context, organization, userName string) (string, error) {
	input := Vars{"userName": userName, "organizationId": organization}
	if organization == "" {
		input = Vars{"userName": userName, "allOrganizations": true}
	}
	var result struct{ CreateConsoleLink struct{ URL string } }
	err := c.Call(ctx, `mutation($input: ConsoleLinkInput!) { createConsoleLink(input: $input) { url } }`, Vars{"input": input}, &result)
	return result.CreateConsoleLink.URL, err
}
