package event

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"encoding/json/jsontext"
	"slices"
	"time"

	"github.com/hookline/hookline/internal/rawjson"
)

// computeFingerprint hashes a normalized input's content. Fingerprints are stored, so a
// change here turns a retry across an upgrade into a conflict.
func (in *Input) computeFingerprint() []byte {
	var object Object
	if in.Object != nil {
		object = *in.Object
	}
	var createdAt string
	if in.CreatedAt != nil {
		createdAt = in.CreatedAt.UTC().Format(time.RFC3339Nano)
	}
	content := appendCanonical(make([]byte, 0, len(in.Data)+256), rawjson.NewReader(in.Data))
	fields := []string{in.Type, object.Type, object.ID, in.BranchID, in.Collection, in.DataClass, string(in.MinRole), in.APIVersion, createdAt}
	for _, field := range slices.Concat(fields, slices.Sorted(slices.Values(in.Tags))) {
		content = appendTagged(content, '"', field)
	}
	sum := sha256.Sum256(content)
	return sum[:]
}

// appendCanonical appends an encoding of the reader's next value that is independent
// of member order and string escapes.
func appendCanonical(dst []byte, reader *rawjson.Reader) []byte {
	switch reader.PeekKind() {
	case jsontext.KindBeginObject:
		return appendObjectDigest(dst, reader)
	case jsontext.KindBeginArray:
		dst = append(dst, '[')
		for range reader.Elements() {
			dst = appendCanonical(dst, reader)
		}
		return append(dst, ']')
	default:
		return appendScalar(dst, reader.ReadValue())
	}
}

// appendScalar decodes a string, unless a lone surrogate makes that lossy, and keeps any other literal.
func appendScalar(dst []byte, value jsontext.Value) []byte {
	if value[0] == '"' {
		if text, lossless := rawjson.Unquote(value); lossless {
			return appendTagged(dst, '"', text)
		}
	}
	return appendTagged(dst, '#', []byte(value))
}

// appendObjectDigest appends a hash of an object's sorted members. Hashing each level
// keeps the bytes copied linear in the input, whatever its depth.
func appendObjectDigest(dst []byte, reader *rawjson.Reader) []byte {
	type span struct{ start, nameEnd, end int }
	spans := make([]span, 0, 16)
	start := len(dst)
	for name := range reader.Members() {
		member := span{start: len(dst)}
		dst = appendScalar(dst, name)
		member.nameEnd = len(dst)
		dst = appendCanonical(dst, reader)
		member.end = len(dst)
		spans = append(spans, member)
	}
	slices.SortFunc(spans, func(a, b span) int {
		if order := bytes.Compare(dst[a.start:a.nameEnd], dst[b.start:b.nameEnd]); order != 0 {
			return order
		}
		return a.start - b.start // duplicate names keep their order, since the last one wins
	})
	digest := sha256.New()
	for _, member := range spans {
		digest.Write(dst[member.start:member.end])
	}
	return digest.Sum(append(dst[:start], '{'))
}

func appendTagged[Text string | []byte](dst []byte, tag byte, text Text) []byte {
	return append(binary.AppendUvarint(append(dst, tag), uint64(len(text))), text...)
}
