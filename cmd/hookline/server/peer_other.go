//go:build !linux

package server

import "syscall"

// setTCPUserTimeout does nothing: without TCP_USER_TIMEOUT, TCP's retransmission limit detects a dead peer.
func setTCPUserTimeout(string, string, syscall.RawConn) error { return nil }
