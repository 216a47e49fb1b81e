package payload

import (
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/hookline/hookline/internal/signing"
)

// A Message is one attempt to deliver a body.
type Message struct {
	ID            string // of the event or the batch
	Type          string
	DeliveryID    string
	AttemptNumber int // from 1
	Time          time.Time
	Body          []byte
	BodyTail      [][]byte // continues Body
}

// A HeaderBuilder builds the headers of one receiver's requests. It is safe
// for concurrent use once AddPreviousSecret has returned.
type HeaderBuilder struct {
	prefix                                     string
	eventHeader, deliveryHeader, attemptHeader string
	constant                                   http.Header

	secret   signing.Secret
	previous []previousSecret // oldest first
	signer   *signing.Signer  // with secret alone
}

type previousSecret struct {
	secret    signing.Secret
	expiresAt time.Time
	signer    *signing.Signer // with every secret that is valid until expiresAt
}

// NewHeaderBuilder returns a builder that signs with secret. It omits the custom
// headers that are reserved, since prefix may have changed after they were saved.
func NewHeaderBuilder(prefix string, secret signing.Secret, custom http.Header) *HeaderBuilder {
	prefix = http.CanonicalHeaderKey(prefix)
	b := &HeaderBuilder{
		prefix: prefix, eventHeader: prefix + "-Event", deliveryHeader: prefix + "-Delivery", attemptHeader: prefix + "-Attempt",
		constant: http.Header{"Content-Type": {"application/json"}}, secret: secret, signer: signing.NewSigner(prefix, secret),
	}
	for name, values := range custom {
		if !IsReservedHeader(prefix, name) {
			b.constant[name] = values
		}
	}
	return b
}

// AddPreviousSecret makes the messages before expiresAt carry a signature by secret too. Add the oldest first.
func (b *HeaderBuilder) AddPreviousSecret(secret signing.Secret, expiresAt time.Time) {
	b.previous = append(b.previous, previousSecret{secret: secret, expiresAt: expiresAt})
	for i, expiring := range b.previous {
		var secrets []signing.Secret
		for _, other := range b.previous {
			if !other.expiresAt.Before(expiring.expiresAt) {
				secrets = append(secrets, other.secret)
			}
		}
		b.previous[i].signer = signing.NewSigner(b.prefix, append(secrets, b.secret)...)
	}
}

// selectSigner returns the signer with the secrets that are valid at now: that of the next one to expire.
func (b *HeaderBuilder) selectSigner(now time.Time) *signing.Signer {
	signer, nextExpiry := b.signer, time.Time{}
	for _, previous := range b.previous {
		if now.Before(previous.expiresAt) && (nextExpiry.IsZero() || previous.expiresAt.Before(nextExpiry)) {
			signer, nextExpiry = previous.signer, previous.expiresAt
		}
	}
	return signer
}

// Build returns a new header for m.
func (b *HeaderBuilder) Build(m Message) http.Header {
	const otherHeaderCount = 9 // those below, and the HTTP client's
	header := make(http.Header, len(b.constant)+otherHeaderCount)
	maps.Copy(header, b.constant)
	header[b.eventHeader], header[b.deliveryHeader] = []string{m.Type}, []string{m.DeliveryID}
	header[b.attemptHeader] = []string{strconv.Itoa(m.AttemptNumber)}
	b.selectSigner(m.Time).Sign(header, m.ID, m.Body, m.Time, m.BodyTail...)
	return header
}

// IsReservedHeader reports whether every request has the header name, in any letter case.
func IsReservedHeader(prefix, name string) bool {
	reserved := append(signing.NewSigner(prefix).HeaderNames(), "Content-Type", prefix+"-Event", prefix+"-Delivery", prefix+"-Attempt")
	return slices.ContainsFunc(reserved, func(r string) bool { return strings.EqualFold(r, name) })
}
