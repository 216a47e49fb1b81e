package main

import (
	"bytes"
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strconv"
	"sync"
	"sync/atomic"
	"time"
)

// A receiver is the HTTP server for all of a workload's webhooks.
type receiver struct {
	*deliveryTracker
	*httptest.Server
	workload workload
	webhooks []webhookState
	buffers  sync.Pool
}

// A webhookState is a receiver's state for one webhook.
type webhookState struct {
	inFlight atomic.Bool
	sequence atomic.Int64 // the last sequence number received
}

func (t *trial) startReceiver(w workload) *receiver {
	webhookCount := w.organizationCount * w.healthyWebhooks
	r := &receiver{
		deliveryTracker: newDeliveryTracker(t.fail, webhookCount), workload: w, webhooks: make([]webhookState, webhookCount),
	}
	r.buffers.New = func() any { return new(bytes.Buffer) }

	mux := http.NewServeMux()
	mux.Handle("POST /healthy/{index}", r)
	mux.HandleFunc("POST /failing", func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusInternalServerError) })
	mux.HandleFunc("POST /hanging", func(_ http.ResponseWriter, request *http.Request) {
		_, _ = io.Copy(io.Discard, request.Body)
		select {
		case <-request.Context().Done():
		case <-t.ctx.Done():
		}
	})
	if r.Server = httptest.NewUnstartedServer(mux); w.https {
		r.StartTLS()
	} else {
		r.Start()
	}
	t.addCleanup(r.Close)
	return r
}

func (r *receiver) healthyURL(index int) string { return r.URL + "/healthy/" + strconv.Itoa(index) }

func (r *receiver) certificatePEM() []byte {
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: r.Certificate().Raw})
}

func (r *receiver) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	index, err := strconv.Atoi(request.PathValue("index"))
	if err != nil || index < 0 || index >= len(r.webhooks) {
		http.NotFound(w, request)
		return
	}
	if r.webhooks[index].inFlight.Swap(true) && !r.workload.allowOverlap {
		r.fail(fmt.Errorf("webhook %d received two concurrent requests", index))
	}
	defer r.webhooks[index].inFlight.Store(false)

	body := r.buffers.Get().(*bytes.Buffer)
	defer r.buffers.Put(body)
	body.Reset()
	if _, err := body.ReadFrom(request.Body); err != nil {
		r.fail(fmt.Errorf("read a delivery: %w", err))
		return
	}
	r.checkEnvelopes(index, body.Bytes())
	r.record(index, body.Bytes())
	time.Sleep(r.workload.responseDelay)
}

// checkEnvelopes checks that the events in body belong to the webhook's organization and have
// consecutive sequence numbers.
func (r *receiver) checkEnvelopes(index int, body []byte) {
	_, rest, found := bytes.Cut(body, []byte(`,"sequence":`))
	if found && !bytes.Contains(body, []byte(`"org_id":`+formatOrganizationID(index/r.workload.healthyWebhooks)+`,`)) {
		r.fail(fmt.Errorf("webhook %d got another organization's event: %.300s", index, body))
	}
	for ; found; _, rest, found = bytes.Cut(rest, []byte(`,"sequence":`)) {
		if sequence, _ := cutNumber(rest, ','); sequence != 0 { // Test deliveries have no sequence number.
			if last := r.webhooks[index].sequence.Swap(sequence); last != 0 && sequence != last+1 {
				r.fail(fmt.Errorf("webhook %d got sequence number %d after %d", index, sequence, last))
			}
		}
	}
}
