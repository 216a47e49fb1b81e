package pgcluster

import (
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"sync"
	"testing/fstest"

	"github.com/hookline/hookline/internal/embedded"
)

// Password is the superuser's password on every server.
var Password = rand.Text()

// loadTemplate runs initdb once per test binary, and returns the data directory. It is kept in
// memory, so that no file outlives the tests.
var loadTemplate = sync.OnceValues(func() (fs.FS, error) {
	directory, err := os.MkdirTemp("", "pgcluster-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(directory)
	server, err := embedded.StartPostgresWith(context.Background(), directory, slog.New(slog.DiscardHandler),
		embedded.PostgresOptions{Volatile: true})
	if err != nil {
		return nil, err
	}
	if err := errors.Join(setPassword(server.URL()), server.Stop()); err != nil {
		return nil, err
	}
	return readTree(os.DirFS(getDataDirectory(directory)))
})

func getDataDirectory(serverDirectory string) string {
	return filepath.Join(serverDirectory, "postgres", "data")
}

func setPassword(url string) error {
	database, err := sql.Open("postgres", url)
	if err != nil {
		return err
	}
	defer database.Close()
	_, err = database.Exec(`ALTER ROLE CURRENT_USER PASSWORD '` + Password + `'`)
	return err
}

func readTree(source fs.FS) (fs.FS, error) {
	tree := fstest.MapFS{}
	return tree, fs.WalkDir(source, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		tree[path] = &fstest.MapFile{Mode: entry.Type()}
		if !entry.IsDir() {
			tree[path].Data, err = fs.ReadFile(source, path)
		}
		return err
	})
}
