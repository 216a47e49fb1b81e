package chaos

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/hookline/hookline/e2e/chaos/proxy"
)

type natsNode struct {
	*process
	storeDirectory string
	routes         []natsRoute // to and from the other servers
}

// A natsRoute carries the connections that one server opens to another.
type natsRoute struct {
	*proxy.Proxy
	destination string
}

// newNATSCluster returns servers that are not yet started, and reach each other only through proxies.
func newNATSCluster(t *testing.T, addresses *addressAllocator) (nodes []*natsNode) {
	var routeAddresses []string
	for range natsCount {
		nodes = append(nodes, &natsNode{storeDirectory: t.TempDir()})
		routeAddresses = append(routeAddresses, addresses.allocate(t))
	}
	unreachableAddress := proxy.Start(t, "").Addr
	for i, n := range nodes {
		var routeURLs []string
		for j, peer := range nodes {
			if peer != n {
				route := natsRoute{proxy.Start(t, routeAddresses[j]), routeAddresses[j]}
				n.routes, peer.routes = append(n.routes, route), append(peer.routes, route)
				routeURLs = append(routeURLs, "nats://"+route.Addr)
			}
		}
		name, address := fmt.Sprint("nats-", i), addresses.allocate(t)
		// no_advertise and advertise prevent clients and servers from discovering addresses that
		// bypass the proxies.
		config := writeTempFile(t, fmt.Sprintf(`
			server_name: %q
			listen: %q
			jetstream { store_dir: %q }
			cluster { name: chaos, listen: %q, no_advertise: true, advertise: %q, routes: ["%s"] }`,
			name, address, n.storeDirectory, routeAddresses[i], unreachableAddress, strings.Join(routeURLs, `", "`)))
		n.process = newProcess(t, name, address, func() *exec.Cmd {
			command := exec.Command(os.Args[0])
			command.Env = append(os.Environ(), natsConfigVariable+"="+config)
			command.StdinPipe()
			return command
		})
	}
	return nodes
}

func (n *natsNode) listFaults() []fault {
	return append(listNodeFaults(n.name, n),
		fault{target: n.name, kind: "delete store", inject: func() func() {
			n.stop(syscall.SIGKILL)
			n.deleteStore()
			return n.start
		}},
		// Partitions have one target, so that they are serialized: any two share a route.
		fault{target: "nats routes", kind: "partition " + n.name, duration: leaseExpiryDuration, inject: n.partition},
	)
}

func (n *natsNode) deleteStore() {
	if err := os.RemoveAll(n.storeDirectory); err != nil {
		n.t.Error(err)
	}
}

// partition disconnects the server from the other servers, but not from its clients.
func (n *natsNode) partition() (restore func()) {
	for _, route := range n.routes {
		route.SetTarget("")
		route.CloseConnections()
	}
	return func() {
		for _, route := range n.routes {
			route.SetTarget(route.destination)
		}
	}
}

func TestPartitionDisconnectsNATSServers(t *testing.T) {
	nodes := newNATSCluster(t, new(addressAllocator))
	startAll(nodes)
	var clients [2]*nats.Conn
	for i := range clients {
		var err error
		if clients[i], err = nats.Connect("nats://" + nodes[i].address); err != nil {
			t.Fatal(err)
		}
		defer clients[i].Close()
	}
	clients[0].Subscribe("ping", func(request *nats.Msg) { request.Respond(nil) })
	isConnected := func() bool {
		_, err := clients[1].Request("ping", nil, time.Second)
		return err == nil
	}
	pollUntil(t, "the servers are connected", isConnected)
	restore := nodes[0].partition()
	// A server redials a route after one second.
	for start := time.Now(); time.Since(start) < 2*time.Second; time.Sleep(50 * time.Millisecond) {
		if isConnected() {
			t.Fatal("a request crossed the partition")
		}
	}
	restore()
	pollUntil(t, "the servers are connected again", isConnected)
}
