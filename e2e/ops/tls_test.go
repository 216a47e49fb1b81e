package ops

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/nats-io/jwt/v2"
	natsserver "github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nkeys"

	"github.com/hookline/hookline/e2e/harness"
	"github.com/hookline/hookline/e2e/ops/scrape"
	"github.com/hookline/hookline/internal/embedded"
	"github.com/hookline/hookline/internal/pgtest"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func writeFile(t *testing.T, content []byte) string {
	path := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(path, content, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// generateCertificate returns a self-signed certificate for 127.0.0.1 and its key, in PEM.
func generateCertificate() (cert, key []byte) {
	privateKey := must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	template := &x509.Certificate{
		NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}, IsCA: true, BasicConstraintsValid: true,
	}
	cert = must(x509.CreateCertificate(rand.Reader, template, template, privateKey.Public(), privateKey))
	key = must(x509.MarshalPKCS8PrivateKey(privateKey))
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: cert}), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})
}

// requireCredentials makes a server trust one account, and returns the credentials of a user in it.
func requireCredentials(options *natsserver.Options) []byte {
	operator, resolver := must(nkeys.CreateOperator()), new(natsserver.MemAccResolver)
	addAccount := func(limits jwt.JetStreamLimits) nkeys.KeyPair {
		account := must(nkeys.CreateAccount())
		claims := jwt.NewAccountClaims(must(account.PublicKey()))
		claims.Limits.JetStreamLimits = limits
		resolver.Store(claims.Subject, must(claims.Encode(operator)))
		return account
	}
	options.TrustedOperators = []*jwt.OperatorClaims{jwt.NewOperatorClaims(must(operator.PublicKey()))}
	options.AccountResolver, options.SystemAccount = resolver, must(addAccount(jwt.JetStreamLimits{}).PublicKey())

	account, user := addAccount(jwt.JetStreamLimits{MemoryStorage: 64 << 20, Streams: 1, Consumer: jwt.NoLimit}), must(nkeys.CreateUser())
	claims := jwt.NewUserClaims(must(user.PublicKey()))
	claims.Pub.Allow, claims.Sub.Allow = []string{"hookline.>", "$JS.API.>"}, []string{"hookline.>", "_INBOX.>"}
	return must(jwt.FormatUserConfig(must(claims.Encode(account)), must(user.Seed())))
}

// expectNATSDelivery runs the binary, and waits until it delivers events that arrived through NATS.
func expectNATSDelivery(t *testing.T, env ...string) {
	p := harness.Spawn(t, harness.NewCommand(t, env, "serve", "--metrics-listen", "127.0.0.1:0"))
	api, metricsURL := harness.NewClient(t, p.WaitForURL(t), harness.OperatorKey), p.WaitForOutput(t, `Metrics +(\S+)/metrics`)[1]
	c := newTenant(t, api)
	harness.WaitUntil(t, "events arrive through NATS", func() bool {
		c.publish(api, 1)
		c.expectAllDelivered()
		return must(scrape.Metrics(metricsURL))[scrape.FromNATS] > 0
	})
}

func TestNATSWithCredentialsFileAndMutualTLS(t *testing.T) {
	t.Parallel()
	cert, key := generateCertificate()
	certFile, keyFile := writeFile(t, cert), writeFile(t, key)
	options := &natsserver.Options{TLSVerify: true, TLSTimeout: 30, AuthTimeout: 30, TLSConfig: must(natsserver.GenTLSConfig(
		&natsserver.TLSConfigOpts{CertFile: certFile, KeyFile: keyFile, CaFile: certFile, Verify: true}))}
	credentials := writeFile(t, requireCredentials(options))
	expectNATSDelivery(t, append(harness.BuildEnv(pgtest.URL(t), startNATS(t, options).ClientURL()),
		"HOOKLINE_NATS_CREDENTIALS="+credentials, "HOOKLINE_NATS_CA="+certFile, "HOOKLINE_NATS_CERT="+certFile, "HOOKLINE_NATS_KEY="+keyFile)...)
}

func TestNATSWithPassword(t *testing.T) {
	t.Parallel()
	address := startNATS(t, &natsserver.Options{Username: "hookline", Password: "p@ss", AuthTimeout: 30}).Addr().String()
	expectNATSDelivery(t, harness.BuildEnv(pgtest.URL(t), "nats://hookline:p%40ss@"+address)...)

	misconfigured := harness.Spawn(t, harness.NewCommand(t, harness.BuildEnv(pgtest.URL(t), "nats://hookline:hunter2@"+address), "api"))
	if misconfigured.WaitForOutput(t, `(?i)authorization violation`); strings.Contains(misconfigured.Output.String(), "hunter2") {
		t.Error("the password is in the log")
	}
}

func TestPostgresWithTLS(t *testing.T) {
	t.Parallel()
	cert, key := generateCertificate()
	url := startTLSPostgres(t, cert, key) + "?sslmode=verify-full&sslrootcert="
	natsURL := harness.StartNATS(t).ClientURL()
	expectNATSDelivery(t, harness.BuildEnv(url+writeFile(t, cert), natsURL)...)

	untrustedCert, _ := generateCertificate()
	expectStartupError(t, harness.NewCommand(t, harness.BuildEnv(url+writeFile(t, untrustedCert), natsURL), "api"), "unknown authority")
}

// startTLSPostgres starts a server that accepts only TLS over TCP, and returns the
// URL of a database whose owner is not a superuser.
func startTLSPostgres(t *testing.T, cert, key []byte) string {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	listener.Close()
	dir := t.TempDir()
	server := must(embedded.StartPostgresWith(t.Context(), dir, slog.New(slog.DiscardHandler),
		embedded.PostgresOptions{Volatile: true, Port: listener.Addr().(*net.TCPAddr).Port}))
	t.Cleanup(func() { server.Stop() })

	data := filepath.Join(dir, "postgres", "data")
	owner := must(os.Stat(data)).Sys().(*syscall.Stat_t)
	rules := "local all all trust\nhostssl all all 127.0.0.1/32 scram-sha-256\n"
	for name, content := range map[string][]byte{"server.crt": cert, "server.key": key, "pg_hba.conf": []byte(rules)} {
		path := filepath.Join(data, name)
		if err := errors.Join(os.WriteFile(path, content, 0o600), os.Chown(path, int(owner.Uid), int(owner.Gid))); err != nil {
			t.Fatal(err)
		}
	}
	admin := harness.OpenDatabase(t, server.URL())
	for _, statement := range []string{
		`ALTER SYSTEM SET ssl = on`, `SELECT pg_reload_conf()`, `CREATE ROLE app LOGIN PASSWORD 'password'`, `CREATE DATABASE app OWNER app`,
	} {
		must(admin.Exec(statement))
	}
	url := "postgres://app:password@" + listener.Addr().String() + "/app"
	harness.WaitUntil(t, "PostgreSQL accepts TLS", func() bool { return harness.OpenDatabase(t, url+"?sslmode=require").Ping() == nil })
	return url
}
