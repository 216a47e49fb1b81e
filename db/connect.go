package db

import (
	"cmp"
	"database/sql"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/url"
	"strings"
	"time"

	"github.com/jmoiron/sqlx"
	"github.com/lib/pq"
)

// ioTimeout limits each dial, read and write. It is slightly longer than
// statement_timeout, so that a responsive server reports the timeout itself.
const ioTimeout = 6 * time.Second

// sessionSettings limit how long a statement runs, and how long a suspended or
// disconnected process can hold a lock or a connection. Every query in this package is
// written for an index, and a plan that was cached while a table was empty must not
// scan it sequentially once it is large. One generic plan therefore serves all
// arguments; by default, each new connection would plan a statement again for its
// first five executions.
var sessionSettings = map[string]string{
	"statement_timeout":                   "5s",
	"lock_timeout":                        "4s",
	"idle_in_transaction_session_timeout": "4s",
	"tcp_keepalives_idle":                 "5",
	"tcp_keepalives_interval":             "2",
	"tcp_keepalives_count":                "3",
	"tcp_user_timeout":                    "10s",
	"client_min_messages":                 "warning", // for connector.handleNotice
	"default_transaction_isolation":       "read committed",
	"enable_seqscan":                      "off",
	"jit":                                 "off",
	"plan_cache_mode":                     "force_generic_plan",
}

// OpenPool returns a pool that applies sessionSettings and ioTimeout. It sends []byte
// parameters in PostgreSQL's binary format.
func OpenPool(databaseURL string, maxConns int) (*sqlx.DB, error) {
	connector, err := newConnector(databaseURL, sessionSettings)
	if err != nil {
		return nil, err
	}
	return newPool(connector, maxConns), nil
}

func newPool(connector *connector, maxConns int) *sqlx.DB {
	connector.Dialer(deadlineDialer{})
	pool := sql.OpenDB(connector)
	pool.SetMaxOpenConns(maxConns)
	pool.SetMaxIdleConns(maxConns)
	pool.SetConnMaxIdleTime(time.Minute)
	pool.SetConnMaxLifetime(30 * time.Minute)
	return sqlx.NewDb(pool, "postgres")
}

func newConnector(databaseURL string, settings map[string]string) (*connector, error) {
	config, err := pq.NewConfig(databaseURL)
	scheme, _, _ := strings.Cut(databaseURL, "://")
	// In both cases, lib/pq's error message would contain the password.
	if _, isParseError := errors.AsType[*url.Error](err); isParseError || scheme != "postgres" && scheme != "postgresql" {
		return nil, errors.New("the database URL is malformed: write postgres://user:password@host:port/database, and percent-encode the password")
	} else if err != nil {
		return nil, fmt.Errorf("parse the database URL: %w", err)
	}
	config.BinaryParameters = true
	config.ApplicationName = cmp.Or(config.ApplicationName, "hookline") // lib/pq applies its fallback name only while parsing.
	config.ConnectTimeout = ioTimeout
	config.TargetSessionAttrs = pq.TargetSessionAttrsReadWrite
	if config.Runtime == nil {
		config.Runtime = map[string]string{}
	}
	maps.Copy(config.Runtime, settings)
	driverConnector, err := pq.NewConnectorConfig(config)
	if err != nil {
		return nil, err
	}
	return &connector{Connector: driverConnector}, nil
}

// deadlineDialer adds the socket deadlines that lib/pq lacks. The driver reads only
// when it expects a response, so an idle connection does not time out.
type deadlineDialer struct{}

func (d deadlineDialer) Dial(network, address string) (net.Conn, error) {
	return d.DialTimeout(network, address, ioTimeout)
}

func (deadlineDialer) DialTimeout(network, address string, timeout time.Duration) (net.Conn, error) {
	conn, err := (&net.Dialer{Timeout: timeout}).Dial(network, address)
	if err != nil {
		return nil, err
	}
	return deadlineConn{conn}, nil
}

type deadlineConn struct{ net.Conn }

func (c deadlineConn) Read(p []byte) (int, error) {
	_ = c.SetReadDeadline(time.Now().Add(ioTimeout)) // If this fails, Read fails too.
	return c.Conn.Read(p)
}

func (c deadlineConn) Write(p []byte) (int, error) {
	_ = c.SetWriteDeadline(time.Now().Add(ioTimeout))
	return c.Conn.Write(p)
}
