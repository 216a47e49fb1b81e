package event

// Test helpers exported for package event_test.
var (
	DecodeJSON = decodeJSON
)

const FullInput = fullInput
