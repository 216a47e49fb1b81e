package pgtest_test

import (
	"database/sql"
	"os"
	"strings"
	"testing"

	"github.com/hookline/hookline/internal/pgtest"
)

func TestMain(m *testing.M) { os.Exit(pgtest.Main(m)) }

func execStatement(url, statement string) error {
	db, err := sql.Open("postgres", url)
	if err != nil {
		return err
	}
	defer db.Close()
	_, err = db.Exec(statement)
	return err
}

func TestEachDatabaseIsNewAndDroppedAfterItsTest(t *testing.T) {
	var urls []string
	t.Run("use", func(t *testing.T) {
		urls = []string{pgtest.URL(t), pgtest.URL(t), pgtest.TCPURL(t)}
		for _, url := range urls {
			if err := execStatement(url, "CREATE TABLE only_once ()"); err != nil {
				t.Error(err)
			}
		}
	})
	for _, url := range urls {
		if err := execStatement(url, "SELECT 1"); err == nil || !strings.Contains(err.Error(), "does not exist") {
			t.Errorf("after the test: %v, expected a missing database error", err)
		}
	}
}

func TestTCPRequiresThePassword(t *testing.T) {
	err := execStatement("postgres://hookline:wrong@"+pgtest.Addr()+"/postgres?sslmode=disable", "SELECT 1")
	if err == nil || !strings.Contains(err.Error(), "password authentication failed") {
		t.Errorf("got %v, expected an authentication error", err)
	}
}
