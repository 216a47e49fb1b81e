package server

import (
	"context"
	"crypto/rand"
	"errors"
	"path/filepath"
	"strings"

	"github.com/hookline/hookline/internal/embedded"
	"github.com/hookline/hookline/internal/keyring"
)

// The names of the files in the data directory that hold generated keys.
const (
	OperatorKeyFile   = "operator.key"
	encryptionKeyFile = "encryption.key"
)

// openStores starts a private PostgreSQL, starts an embedded NATS and loads generated keys, each
// only if the configuration omits it. The data directory stays locked while either server runs.
func (s *Server) openStores(ctx context.Context) error {
	c := &s.config
	needsPostgres, needsNATS := c.DatabaseURL == "", c.NATSURL == ""
	if s.OperatorKey = c.OperatorKey; c.API && s.OperatorKey == "" {
		s.OperatorKeyFile = filepath.Join(c.DataDir, OperatorKeyFile)
		s.OperatorKey, _ = embedded.ReadSecret(c.DataDir, OperatorKeyFile) // A missing key is generated below.
	}
	if !needsPostgres && !needsNATS && (s.OperatorKey != "" || !c.API) {
		return nil
	}

	dir, err := embedded.OpenDir(c.DataDir)
	if err != nil {
		return err
	}
	if needsPostgres || needsNATS {
		s.onStop(dir.Close)
	} else {
		defer dir.Close()
	}
	if s.OperatorKey == "" {
		if s.OperatorKey, err = dir.GetOrCreateSecret(OperatorKeyFile, generateOperatorKey); err != nil {
			return err
		}
	}
	if needsNATS {
		if err := s.startNATS(dir); err != nil {
			return err
		}
	}
	if needsPostgres {
		return s.startPostgres(ctx, dir)
	}
	return nil
}

func generateOperatorKey() string { return "hlo_" + strings.ToLower(rand.Text()+rand.Text()) }

func (s *Server) startNATS(dir *embedded.Dir) error {
	server, err := embedded.StartNATS(dir.Path(), s.log)
	if err != nil {
		return err
	}
	s.config.NATSOptions = append(s.config.NATSOptions, server.Option())
	s.onStop(func() error {
		server.Stop()
		return nil
	})
	return nil
}

func (s *Server) startPostgres(ctx context.Context, dir *embedded.Dir) (err error) {
	if s.config.EncryptionKey == "" {
		if s.config.EncryptionKey, err = dir.GetOrCreateSecret(encryptionKeyFile, keyring.GenerateKey); err != nil {
			return err
		}
	}
	postgres, err := embedded.StartPostgres(ctx, dir.Path(), s.log)
	if err != nil {
		return err
	}
	s.config.DatabaseURL, s.isSingleInstance = postgres.URL(), true
	s.onStop(postgres.Stop)
	s.runInBackground(ctx, func(ctx context.Context) {
		select {
		case <-postgres.Done():
			s.reportFatalError(errors.New("the private PostgreSQL exited unexpectedly"))
		case <-ctx.Done():
		}
	})
	return nil
}
