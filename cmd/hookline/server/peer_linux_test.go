package server

import (
	"net"
	"testing"

	"golang.org/x/sys/unix"
)

func TestAcceptedConnectionsHaveTCPUserTimeout(t *testing.T) {
	listener := listenOnLoopback(t)
	dial(t, listener)
	accepted, err := listener.Accept()
	if err != nil {
		t.Fatal(err)
	}
	defer accepted.Close()
	socket, _ := accepted.(*net.TCPConn).SyscallConn()
	var timeoutMs int
	socket.Control(func(fd uintptr) {
		timeoutMs, err = unix.GetsockoptInt(int(fd), unix.IPPROTO_TCP, unix.TCP_USER_TIMEOUT)
	})
	if int64(timeoutMs) != peerTimeout.Milliseconds() {
		t.Errorf("TCP_USER_TIMEOUT is %d ms (error %v), expected %v", timeoutMs, err, peerTimeout)
	}
}
