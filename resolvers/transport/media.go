package transport

import (
	"mime"
	"strconv"
	"strings"
)

const (
	jsonType        = "application/json"
	graphQLType     = "application/graphql-response+json"
	eventStreamType = "text/event-stream"
)

// acceptedTypes is a parsed Accept header.
type acceptedTypes struct {
	jsonType    string // the preferred JSON media type, or "" if none is accepted
	eventStream bool
}

func parseAccept(headers []string) acceptedTypes {
	if len(headers) == 0 || headers[0] == "" {
		return acceptedTypes{jsonType: jsonType}
	}
	var accepted acceptedTypes
	bestQuality := 0.0
	for item := range strings.SplitSeq(strings.Join(headers, ","), ",") {
		name, params := parseMediaType(item)
		quality := 1.0
		if q, ok := params["q"]; ok {
			quality, _ = strconv.ParseFloat(q, 64)
		}
		switch name {
		case eventStreamType:
			accepted.eventStream = quality > 0
		case "*/*", "application/*", jsonType:
			if quality > bestQuality {
				accepted.jsonType, bestQuality = jsonType, quality
			}
		case graphQLType:
			if quality > 0 && quality >= bestQuality {
				accepted.jsonType, bestQuality = graphQLType, quality
			}
		}
	}
	return accepted
}

func (a acceptedTypes) contentType() []string {
	if a.jsonType == graphQLType {
		return []string{graphQLType + "; charset=utf-8"}
	}
	return []string{jsonType + "; charset=utf-8"}
}

// isJSON reports whether contentType is JSON in UTF-8. Requiring it prevents CSRF, because a
// cross-site form cannot send that content type.
func isJSON(contentType string) bool {
	name, params := parseMediaType(contentType)
	charset := strings.ToLower(params["charset"])
	return name == jsonType && (charset == "" || charset == "utf-8" || charset == "utf8")
}

// parseMediaType does not allocate in the common case of a value without parameters.
func parseMediaType(value string) (name string, params map[string]string) {
	if !strings.Contains(value, ";") {
		return strings.ToLower(strings.TrimSpace(value)), nil
	}
	name, params, _ = mime.ParseMediaType(value)
	return name, params
}
