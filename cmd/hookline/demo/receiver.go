package demo

import (
	"encoding/json/v2"
	"io"
	"net/http"
	"strconv"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
)

const maxBodyBytes = 4 << 20

// A receiver simulates a customer's endpoint. It verifies signatures with the Standard Webhooks
// library.
type receiver struct {
	verifier      *standardwebhooks.Webhook
	attemptHeader string
	printer       *printer
}

func newReceiver(secret, headerPrefix string, printer *printer) (*receiver, error) {
	verifier, err := standardwebhooks.NewWebhook(secret)
	return &receiver{verifier: verifier, attemptHeader: headerPrefix + "-Attempt", printer: printer}, err
}

func (r *receiver) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	var envelope struct {
		Type     string `json:"type"`
		Sequence int    `json:"sequence"`
	}
	body, err := io.ReadAll(http.MaxBytesReader(w, request.Body, maxBodyBytes))
	if err != nil || r.verifier.Verify(body, request.Header) != nil || json.Unmarshal(body, &envelope) != nil {
		r.printer.printRejected()
		w.WriteHeader(http.StatusUnauthorized)
		return
	}
	attempt, _ := strconv.Atoi(request.Header.Get(r.attemptHeader))
	shouldFail := attempt <= countSimulatedFailures(envelope.Sequence)
	r.printer.printReceived(envelope.Sequence, envelope.Type, attempt, shouldFail)
	if shouldFail {
		http.Error(w, "Simulated failure of the demo receiver.", http.StatusInternalServerError)
	}
}

// countSimulatedFailures returns the number of attempts that fail for the given sequence number.
func countSimulatedFailures(sequence int) int {
	switch sequence % 16 {
	case 3:
		return 2
	case 11:
		return 1
	default:
		return 0
	}
}
