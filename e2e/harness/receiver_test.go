package harness

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

func TestReceiverReportsExtraRequests(t *testing.T) {
	send := func(r *Receiver) {
		r.ServeHTTP(httptest.NewRecorder(), httptest.NewRequest(http.MethodPost, "/", strings.NewReader(`{}`)))
	}
	waitForOne := func(r *Receiver) { r.WaitForRequests(1) }
	waitForTwo := func(r *Receiver) { r.WaitForRequests(2) }
	waitForAtLeastOne := func(r *Receiver) { r.WaitForMinRequests(1) }
	const failure = "the receiver has 2 requests, expected 1; the first extra request has the body {}\n"

	type steps = []func(*Receiver)
	for name, tc := range map[string]struct {
		steps    steps
		expected string
	}{
		"exact count":           {steps{send, waitForOne}, ""},
		"extra before the wait": {steps{send, send, waitForOne}, failure},
		"extra after the wait":  {steps{send, waitForOne, send}, "at the end of the test, " + failure},
		"raised limit":          {steps{send, waitForOne, send, waitForTwo}, ""},
		"removed limit":         {steps{send, waitForOne, (*Receiver).AllowExtraRequests, send}, ""},
		"minimum count":         {steps{send, send, waitForAtLeastOne, send}, ""},
	} {
		t.Run(name, func(t *testing.T) {
			failures := recordFailures(t, func(t testing.TB) {
				receiver := NewReceiver(t)
				for _, step := range tc.steps {
					step(receiver)
				}
			})
			if failures != tc.expected {
				t.Errorf("got failures %q, expected %q", failures, tc.expected)
			}
		})
	}
}
