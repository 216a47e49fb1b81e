package event

import (
	"bytes"
	"encoding/json"
	"fmt"
	"testing"
	"time"

	"pgregory.net/rapid"
)

func computeFingerprint(t rapid.TB, in Input) string {
	in.IdempotencyKey = "k"
	return fmt.Sprintf("%x", mustBuildDraft(t, in).Fingerprint)
}

func TestFingerprintIgnoresFormattingAndDefaults(t *testing.T) {
	t.Parallel()
	createdAt := time.Date(2027, 1, 4, 9, 30, 0, 0, time.UTC)
	first := mustBuildDraft(t, Input{
		Type: "a", IdempotencyKey: "k", Tags: []string{"x", "y"}, CreatedAt: &createdAt, Data: []byte(`{"a":"<","b":[{"c":1,"d":2}]}`),
	})
	second, err := Input{
		OrganizationID: "481", Type: " a", IdempotencyKey: "k", Tags: []string{"y", "x"}, CreatedAt: new(createdAt.In(time.FixedZone("", 3600))),
		Data: []byte(`{ "b": [{"d": 2, "c": 1}], "\u0061": "\u003c" }`),
	}.ToDraft("another default version")
	if err != nil || !bytes.Equal(first.Fingerprint, second.Fingerprint) {
		t.Errorf("the fingerprints differ: %v", err)
	}
}

func TestFingerprintDiffersForDifferentContent(t *testing.T) {
	t.Parallel()
	inputs := []Input{
		{Type: "a"}, {Type: "b"}, {Type: "a", BranchID: "x"}, {Type: "a", Collection: "x"}, {Type: "a", DataClass: "x"},
		{Type: "a", APIVersion: "1"}, {Type: "a", MinRole: "ADMIN"}, {Type: "a", CreatedAt: new(time.Unix(1, 0))},
		{Type: "a", Tags: []string{"x", "y"}}, {Type: "a", Tags: []string{"xy"}},
		{Type: "a", Object: &Object{Type: "x", ID: "yz"}}, {Type: "a", Object: &Object{Type: "xy", ID: "z"}},
	}
	for _, value := range []string{
		`1`, `"1"`, `1.0`, `null`, `[]`, `{}`, `[1,2]`, `[2,1]`, `[12]`, `[[1],2]`, `[[1,2]]`, `"\ud83d"`, `"\ud83e"`, `"\ufffd"`,
		`9007199254740992`, `9007199254740993`, `{"a":1,"b":2}`, `{"a":2,"b":1}`, `{"a":1,"a":2}`, `{"a":2,"a":1}`,
	} {
		inputs = append(inputs, Input{Type: "a", Data: []byte(`{"v":` + value + `}`)})
	}
	seen := map[string]int{}
	for i, in := range inputs {
		fingerprint := computeFingerprint(t, in)
		if j, exists := seen[fingerprint]; exists {
			t.Errorf("inputs %d and %d have the same fingerprint", j, i)
		}
		seen[fingerprint] = i
	}
}

func TestFingerprintMatchesStoredValues(t *testing.T) {
	t.Parallel()
	got := computeFingerprint(t, Input{Type: "order.paid", Tags: []string{"vip"}, Data: []byte(`{"b":[1,{}],"a":"x"}`)})
	if got != "b65f9bb42dcb10c8f38e3e3e0ea32547baea8f466c76dd0ef4211fdc52b2edc3" {
		t.Errorf("got %s, which stored fingerprints would not match", got)
	}
	for data, expected := range map[string]string{
		`{}`:                  "5ebfa8bc6f70d08ee733f75cde4e88f272d3fd585a78e4f953203cab5ad3b222",
		`{"a":1,"b":2,"a":3}`: "bb1bca25ba3516306bee1c2abf31866eaaf256a462bf908bca8ddeee162f107f",
		`{"\ud83d":"\ud83d","\u0061":"\ud83d\ude00\/é"}`:         "f9151aa9631e1a7f1482cc694ed9f0de1f8b32b78552823b5b586fb17bbb77d2",
		`{"n":[1.10,-0,1e308,9007199254740993,true,false,null]}`: "f0a117671e53e169026a8ee63d201f7424e9c9680484b9cdae9650471a89e92d",
		`{"b":{"d":[[],{}],"c":""},"a":[{"y":1,"x":2}]}`:         "c56d816506ac01f3fde5cbe68546b6264617d86ab3da7922fcd716710753fab7",
	} {
		if got := computeFingerprint(t, Input{Type: "a", Data: []byte(data)}); got != expected {
			t.Errorf("%s: got %s, expected %s", data, got, expected)
		}
	}
	allFields := Input{
		Type: "a", Object: &Object{Type: "order", ID: "7"}, BranchID: "b", Collection: "eu", Tags: []string{"y", "x"},
		DataClass: "c", MinRole: "ADMIN", APIVersion: "2", CreatedAt: new(time.Unix(1, 5)),
	}
	if got := computeFingerprint(t, allFields); got != "a07877a591d80823f730c578be0a03be31da05a7a9629b48f6fd96e90f6e9c97" {
		t.Errorf("all fields: got %s, which stored fingerprints would not match", got)
	}
}

func TestFingerprintIsUnchangedByReencoding(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		data := drawObject(t, 3)
		reencoded, err := json.MarshalIndent(decodeJSON(t, data), "", " ")
		if err != nil || computeFingerprint(t, Input{Type: "a", Data: data}) != computeFingerprint(t, Input{Type: "a", Data: reencoded}) {
			t.Fatalf("%s and %s differ: %v", data, reencoded, err)
		}
	})
}

// drawObject generates an object with distinct names in random order.
func drawObject(t *rapid.T, depth int) []byte {
	var members [][]byte
	names := rapid.SampledFrom([]string{"a", "b", "c", "<", `\"`, "é", "previous_attributes"})
	for _, name := range rapid.SliceOfNDistinct(names, 0, 5, rapid.ID).Draw(t, "names") {
		members = append(members, fmt.Appendf(nil, `"%s":%s`, name, drawValue(t, depth-1)))
	}
	return fmt.Appendf(nil, "{%s}", bytes.Join(members, []byte(",")))
}

func drawValue(t *rapid.T, depth int) []byte {
	switch kind := rapid.IntRange(0, 2).Draw(t, "kind"); {
	case depth > 0 && kind == 0:
		return drawObject(t, depth)
	case depth > 0 && kind == 1:
		return fmt.Appendf(nil, "[%s,%s]", drawValue(t, depth-1), drawValue(t, depth-1))
	default:
		return []byte(rapid.SampledFrom([]string{`1.10`, `null`, `[]`, `""`, `"\\"`, `"},\"<"`, `"\u00e9\/"`}).Draw(t, "scalar"))
	}
}
