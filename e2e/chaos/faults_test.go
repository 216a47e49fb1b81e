package chaos

import (
	"strings"
	"syscall"
	"time"

	"github.com/hookline/hookline/e2e/chaos/proxy"
)

// leaseExpiryDuration is a fault duration long enough for a dispatcher's lease to expire.
const leaseExpiryDuration = 12 * time.Second

// A fault is one failure of one target. inject starts it and returns the function that ends it.
type fault struct {
	target, kind string
	duration     time.Duration // if 0, buildSchedule chooses a short random duration
	inject       func() (restore func())
	// mayCauseDuplicates is set if the fault can prevent the outcome of a request from being committed.
	mayCauseDuplicates bool
	freezesDispatcher  bool
}

func (f fault) String() string { return f.target + ": " + f.kind }

// listFaults returns one slice per kind of fault, with one fault for each possible target.
func (c *cluster) listFaults() (faultKinds [][]fault) {
	addKinds := func(faultsByTarget ...[]fault) {
		for kind := range faultsByTarget[0] {
			var faultsOfKind []fault
			for _, faults := range faultsByTarget {
				faultsOfKind = append(faultsOfKind, faults[kind])
			}
			faultKinds = append(faultKinds, faultsOfKind)
		}
	}
	addKinds(c.postgres.listFaults())
	addKinds(c.postgres.listClockFaults())

	var nats, apis, dispatchers [][]fault
	for _, n := range c.nats {
		nats = append(nats, n.listFaults())
	}
	for _, n := range c.apis {
		apis = append(apis, n.listFaults())
	}
	for _, n := range c.dispatchers {
		dispatchers = append(dispatchers, n.listDispatcherFaults())
	}
	addKinds(nats...)
	addKinds(apis...)
	addKinds(dispatchers...)
	return faultKinds
}

func listNodeFaults(name string, n node) []fault {
	newStopInjector := func(signal syscall.Signal) func() func() {
		return func() func() {
			n.stop(signal)
			return n.start
		}
	}
	return []fault{
		{target: name, kind: "kill", inject: newStopInjector(syscall.SIGKILL)},
		{target: name, kind: "restart", inject: newStopInjector(syscall.SIGTERM)},
		{target: name, kind: "freeze", inject: n.freeze},
	}
}

func (n *hooklineNode) listFaults() []fault {
	return append(listNodeFaults(n.name, n),
		fault{target: n.name, kind: "stall PostgreSQL", inject: newStallInjector(n.postgresProxies, false)},
		fault{target: n.name, kind: "disconnect PostgreSQL", inject: newStallInjector(n.postgresProxies, true)},
		fault{target: n.name, kind: "stall NATS", inject: newStallInjector(n.natsProxies, false)},
		fault{target: n.name, kind: "disconnect NATS", inject: newStallInjector(n.natsProxies, true)},
	)
}

func (n *hooklineNode) listDispatcherFaults() []fault {
	faults := append(n.listFaults(),
		fault{target: n.name, kind: "freeze until its lease expires", duration: leaseExpiryDuration, inject: n.freeze},
		fault{
			target: n.name, kind: "stall PostgreSQL until its lease expires", duration: leaseExpiryDuration,
			inject: newStallInjector(n.postgresProxies, false),
		},
	)
	for i, f := range faults {
		faults[i].mayCauseDuplicates = f.kind != "restart" && !strings.Contains(f.kind, "NATS")
		faults[i].freezesDispatcher = strings.HasPrefix(f.kind, "freeze")
	}
	return faults
}

// newStallInjector returns a fault's inject function that stalls the proxies. If disconnect is set,
// the fault ends by closing their connections, which drops the pending requests and responses.
func newStallInjector(proxies []*proxy.Proxy, disconnect bool) func() func() {
	return func() func() {
		for _, p := range proxies {
			p.Stall()
		}
		return func() {
			for _, p := range proxies {
				if disconnect {
					p.CloseConnections()
				}
				p.Resume()
			}
		}
	}
}
