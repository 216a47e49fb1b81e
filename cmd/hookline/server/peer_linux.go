package server

import (
	"cmp"
	"syscall"

	"golang.org/x/sys/unix"
)

// setTCPUserTimeout makes a listener's connections fail once sent data has been unacknowledged
// for peerTimeout. Nothing else detects the dead peer of an event stream: its heartbeats fit
// in the send buffer, so writes succeed, and unacknowledged data suppresses keep-alive probes.
func setTCPUserTimeout(_, _ string, socket syscall.RawConn) error {
	var err error
	controlErr := socket.Control(func(fd uintptr) {
		err = unix.SetsockoptInt(int(fd), unix.IPPROTO_TCP, unix.TCP_USER_TIMEOUT, int(peerTimeout.Milliseconds()))
	})
	return cmp.Or(controlErr, err)
}
