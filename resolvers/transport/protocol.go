package transport

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"unicode/utf8"

	"github.com/coder/websocket"

	"github.com/hookline/hookline/internal/apierror"
	"github.com/hookline/hookline/resolvers/transport/operation"
)

// The websocket subprotocols. The npm package graphql-ws implements "graphql-transport-ws", and
// subscriptions-transport-ws implements "graphql-ws".
const (
	currentProtocol = "graphql-transport-ws"
	legacyProtocol  = "graphql-ws"
)

// A subprotocol holds the message types that differ between the two subprotocols.
type subprotocol struct {
	legacy                bool
	subscribe, stop, next string
}

func getSubprotocol(name string) subprotocol {
	if name == legacyProtocol {
		return subprotocol{legacy: true, subscribe: "start", stop: "stop", next: "data"}
	}
	return subprotocol{subscribe: "subscribe", stop: "complete", next: "next"}
}

// The close codes of graphql-transport-ws, which are also used for the legacy subprotocol.
const (
	closeBadRequest     websocket.StatusCode = 4400
	closeUnauthorized   websocket.StatusCode = 4401
	closeForbidden      websocket.StatusCode = 4403
	closeBadSubprotocol websocket.StatusCode = 4406
	closeInitTimeout    websocket.StatusCode = 4408
	closeDuplicateID    websocket.StatusCode = 4409
	closeRepeatedInit   websocket.StatusCode = 4429
	closeInternal       websocket.StatusCode = 4500
)

// getCloseStatus returns the close code and reason for a socket that is rejected with apiErr.
func getCloseStatus(apiErr *apierror.Error) (code websocket.StatusCode, reason string) {
	switch apiErr.Code {
	case apierror.Unavailable, apierror.RateLimited:
		code = websocket.StatusTryAgainLater
	case apierror.Internal:
		code = closeInternal
	default:
		code = closeForbidden
	}
	return code, string(apiErr.Code) + ": " + apiErr.Message
}

// maxIDBytes limits the length of an operation ID, which is repeated in every result.
const maxIDBytes = 256

// A clientMessage is a websocket message from the client.
type clientMessage struct {
	Type    string         `json:"type"`
	ID      jsontext.Value `json:"id"` // raw JSON, because some legacy clients send numbers
	Payload jsontext.Value `json:"payload"`
}

func parseMessage(text []byte) (m clientMessage, ok bool) {
	err := json.Unmarshal(text, &m, operation.VerbatimJSONOptions)
	return m, err == nil
}

func (m clientMessage) hasID() bool {
	return (m.ID.Kind() == '"' || m.ID.Kind() == '0') && len(m.ID) <= maxIDBytes && utf8.Valid(m.ID)
}

// getBearerToken returns the token in the payload of a connection_init message, or "".
func (m clientMessage) getBearerToken() string {
	var payload struct {
		Authorization string `json:"authorization,case:ignore"`
	}
	_ = json.Unmarshal(m.Payload, &payload, operation.VerbatimJSONOptions) // a payload of another shape has no token
	return parseBearerToken(payload.Authorization)
}

// appendMessage appends a server message. id may be empty, and appendPayload may be nil.
func appendMessage(out []byte, messageType, id string, appendPayload func([]byte) []byte) []byte {
	out = append(append(append(out, `{"type":"`...), messageType...), '"')
	if id != "" {
		out = append(append(out, `,"id":`...), id...)
	}
	if appendPayload != nil {
		out = appendPayload(append(out, `,"payload":`...))
	}
	return append(out, '}')
}

func newJSONAppender(value any) func([]byte) []byte {
	return func(out []byte) []byte { return appendJSON(out, value) }
}
