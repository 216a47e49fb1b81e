package main

import (
	"context"
	"fmt"
)

type loginCommand struct {
	Connection connectionFlags `embed:""`
	Name       string          `default:"admin" env:"-" placeholder:"NAME" help:"User name shown in the console (default: ${default})."`
}

func (*loginCommand) Help() string {
	return `The link is single-use and expires after 10 minutes. It opens the operator's view or, with --organization, that organization's console with the admin role. Requires the operator key.

Examples:

  hookline login
  hookline login --organization 481 --name support`
}

func (c *loginCommand) Run(ctx context.Context) error {
	api, err := c.Connection.newClient()
	if err != nil {
		return err
	}
	link, err := api.CreateConsoleLink(ctx, c.Connection.organizationID(), c.Name)
	if err != nil {
		return c.Connection.addErrorHint(err)
	}
	_, err = fmt.Println(escapeControlCharacters(link))
	return err
}
