// Package eventtest provides JSON test data for the packages that read event data.
package eventtest

import (
	"fmt"
	"testing"
)

// AddJSONSeeds adds valid and invalid JSON documents to the seed corpus of f.
func AddJSONSeeds(f *testing.F) {
	for _, document := range []string{
		`{}`, `[]`, `0`, `-0.0e+1`, `01`, `1.`, `-`, `1e`, `tru`, `null x`, `[1,]`, `{"a":1,}`, `{"a"}`, `{1:2}`, `[1 2]`, `[[]`,
		`"\u12"`, `"\x"`, "\"\t\"", "\"\xff\"", "\"\xed\xa0\x80\"", "\"\uFFFD\"", "\x00", `"\\"`, `"\\\""`,
		" {\r\n\t\"a\" : [ 1 , { } , [ ] ] , \"b c\" : \" d \" } ",
		`{"a":9007199254740993,"b":1e308,"c":1.10,"d":[],"e":{}}`,
		`{"z":"<a>&😀 नमस्ते","a":"\u0000","b":"\ud83d"}`,
		`{"a":{"b":1,"\u0062":[2],"c":"},:\"]"},"a":[{"b":3},4],"previous_attributes":{"b":5,"a":{"b":6}}}`,
	} {
		f.Add([]byte(document))
	}
}

// NewKiBData returns a compact JSON object of about 1 KiB whose last member is "amount":1500.
func NewKiBData() []byte {
	data := []byte("{")
	for i := 0; len(data) < 1000; i++ {
		data = fmt.Appendf(data, `"field_%d":"some text of an ordinary length",`, i)
	}
	return append(data, `"amount":1500}`...)
}
