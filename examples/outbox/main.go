// A shop that publishes through Hookline's outbox, so that an order and its
// event commit together or not at all. docs/outbox.md describes the setup.
//
//	DATABASE_URL=postgres://… ORGANIZATION=1 go run ./examples/outbox
//
// For a local PostgreSQL without TLS, end the URL with ?sslmode=disable.
package main

import (
	"context"
	"database/sql"
	"encoding/json/v2"
	"errors"
	"fmt"
	"log"
	"os"

	_ "github.com/lib/pq"
)

var errDeclined = errors.New("the card was declined")

func main() {
	log.SetFlags(0)
	if err := run(context.Background(), os.Getenv("DATABASE_URL"), os.Getenv("ORGANIZATION")); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, databaseURL, organization string) error {
	if databaseURL == "" || organization == "" {
		return errors.New("set DATABASE_URL to the database that has the outbox, and ORGANIZATION to an organization's ID")
	}
	db, err := sql.Open("postgres", databaseURL)
	if err != nil {
		return err
	}
	defer db.Close()
	if _, err := db.ExecContext(ctx, `CREATE TABLE IF NOT EXISTS example_orders (id bigserial PRIMARY KEY, cents integer NOT NULL)`); err != nil {
		return err
	}
	for _, cents := range []int{1250, 990_000, 4800} {
		switch err := placeOrder(ctx, db, organization, cents); {
		case errors.Is(err, errDeclined):
			fmt.Printf("rolled back an order of %d cents, and its event with it: %v\n", cents, err)
		case err != nil:
			return err
		default:
			fmt.Printf("committed an order of %d cents with its event\n", cents)
		}
	}
	return nil
}

func placeOrder(ctx context.Context, db *sql.DB, organization string, cents int) error {
	tx, err := db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer tx.Rollback()

	var id int64
	if err := tx.QueryRowContext(ctx, `INSERT INTO example_orders (cents) VALUES ($1) RETURNING id`, cents).Scan(&id); err != nil {
		return err
	}
	event, err := json.Marshal(map[string]any{
		"organizationId": organization,
		"type":           "order.paid",
		"object":         map[string]any{"type": "order", "id": id},
		"data":           map[string]any{"cents": cents},
	})
	if err != nil {
		return err
	}
	if _, err := tx.ExecContext(ctx, `INSERT INTO hookline_outbox (event) VALUES ($1)`, string(event)); err != nil {
		return err
	}

	if cents > 100_000 {
		return errDeclined
	}
	return tx.Commit()
}
