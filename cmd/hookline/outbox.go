package main

import (
	"fmt"

	"github.com/hookline/hookline/db"
)

type outboxSQLCommand struct{}

func (outboxSQLCommand) Help() string {
	return `Execute the output in your application's database, and pass that database's URL to the server as --outbox-url.

Example:

  hookline outbox-sql | psql "$APP_DATABASE_URL"`
}

func (outboxSQLCommand) Run() error {
	_, err := fmt.Print(db.OutboxSchema)
	return err
}
