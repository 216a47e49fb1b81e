package cli

import (
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/hookline/hookline/e2e/harness"
)

// generateLines returns n input lines and the data of each.
func generateLines(n int) (lines, data []string) {
	for i := range n {
		data = append(data, fmt.Sprintf(`{"n":%d}`, i+1))
		lines = append(lines, `{"type":"order.paid","data":`+data[i]+"}\n")
	}
	return lines, data
}

// parseResumeArguments returns the arguments that a failed publish command prints for resuming.
func parseResumeArguments(t *testing.T, failed commandResult) []string {
	t.Helper()
	match := regexp.MustCompile(`rerun with (--.*)`).FindStringSubmatch(failed.stderr)
	if match == nil {
		t.Fatalf("no resume flags in:\n%s", failed.stderr)
	}
	return strings.Fields("publish " + match[1])
}

func encodeUTF16(t *testing.T, order unicode.Endianness, bom unicode.BOMPolicy, text string) string {
	t.Helper()
	encoded, err := unicode.UTF16(order, bom).NewEncoder().String(text)
	if err != nil {
		t.Fatal(err)
	}
	return encoded
}

func compressGzip(t *testing.T, text string) string {
	t.Helper()
	var compressed strings.Builder
	writer := gzip.NewWriter(&compressed)
	_, err := io.WriteString(writer, text)
	if err := errors.Join(err, writer.Close()); err != nil {
		t.Fatal(err)
	}
	return compressed.String()
}

func TestPublish(t *testing.T) {
	t.Parallel()
	server := harness.Serve(t, "")
	operator, url := server.Operator, server.URL.String()
	// runSubtest runs a parallel subtest with its own organization.
	runSubtest := func(name string, body func(t *testing.T, organization string)) {
		organization := operator.CreateOrganization()
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			body(t, organization)
		})
	}

	const firstData, secondData = `{"z":"<a>&😀 नमस्ते \u00e9\u0000\ud83d","a":9007199254740993,"c":1.10}`, `{"d":[],"e":{}}`
	firstLine, secondLine := `{"type":"a.b","data":`+firstData+`}`, `{"data":`+secondData+`, "type":"a.b", "object":{"type":"a","id":7}, "tags":["<x>"], "minRole":"admin", "createdAt":"2027-01-04 09:30:00Z"}`
	for name, input := range map[string]string{
		"clean":               firstLine + "\n" + secondLine + "\n",
		"CRLF":                firstLine + "\r\n" + secondLine + "\r\n",
		"UTF-8 with BOM":      "\uFEFF" + firstLine + "\n" + secondLine + "\n",
		"UTF-16LE with BOM":   encodeUTF16(t, unicode.LittleEndian, unicode.UseBOM, firstLine+"\r\n"+secondLine+"\r\n"),
		"UTF-16BE with BOM":   encodeUTF16(t, unicode.BigEndian, unicode.UseBOM, firstLine+"\n"+secondLine+"\n"),
		"blank lines":         "\n \t\r\n" + firstLine + "  \n\n  " + secondLine + "\n\n",
		"no trailing newline": firstLine + "\n" + secondLine,
	} {
		runSubtest("reads "+name, func(t *testing.T, organization string) {
			runCommand(t, newOperatorEnv(url, organization), input, "publish").expectExit(t, 0, "Published 2 events.")
			expectFeedData(t, operator, organization, firstData, secondData)
		})
	}

	for name, c := range map[string]struct{ input, message string }{
		"gzip":                      {compressGzip(t, firstLine+"\n"), "uncompressed"},
		"UTF-16 without BOM":        {encodeUTF16(t, unicode.LittleEndian, unicode.IgnoreBOM, firstLine+"\n"), "UTF-8"},
		"Latin-1":                   {"{\"type\":\"a.b\",\"data\":{\"x\":\"caf\xe9\"}}", "UTF-8"},
		"Latin-1 after a UTF-8 BOM": {"\uFEFF{\"type\":\"a.b\",\"data\":{\"x\":\"caf\xe9\"}}", "UTF-8"},
		"CR line endings":           {firstLine + "\r" + secondLine + "\r", "LF or CRLF line endings"},
		"a JSON array":              {"[" + strings.Repeat(firstLine+",", 60_000) + firstLine + "]", "JSON array"},
		"a multiline object":        {"{\n  \"type\": \"a.b\"\n}\n", "several lines"},
		"an oversized line":         {`{"type":"a.b","data":{"x":"` + strings.Repeat("x", 5<<20) + `"}}`, "exceeds 4 MiB"},
		"an unknown field":          {`{"type":"a.b","\u001b[2J":1}`, `unknown field "\x1b[2J`},
	} {
		runSubtest("rejects "+name, func(t *testing.T, organization string) {
			runCommand(t, newOperatorEnv(url, organization), c.input, "publish").expectExit(t, 1, "line 1: ", c.message, "Nothing was published.")
			expectFeedData(t, operator, organization)
		})
	}

	runSubtest("stops at a byte order mark after the first line", func(t *testing.T, organization string) {
		input := "\uFEFF" + firstLine + "\n\uFEFF" + secondLine + "\n"
		runCommand(t, newOperatorEnv(url, organization), input, "publish").expectExit(t, 1, "line 2: ", "byte order mark", "--from-line 2")
		expectFeedData(t, operator, organization, firstData)
	})

	runSubtest("bounds batches by events and by bytes", func(t *testing.T, organization string) {
		lines, data := generateLines(2500)
		for range 18 {
			data = append(data, `{"x":"`+strings.Repeat("x", 1_000_000)+`"}`)
			lines = append(lines, `{"type":"a.b","data":`+data[len(data)-1]+"}\n")
		}
		path := filepath.Join(t.TempDir(), "events.jsonl")
		os.WriteFile(path, []byte(strings.Join(lines, "")), 0o600)
		runCommand(t, newOperatorEnv(url, organization), "", "publish", path).expectExit(t, 0, "Published 2518 events.")
		expectFeedData(t, operator, organization, data...)
	})

	for name, invalidLine := range map[string]string{"is malformed": "{oops\n", "the server rejects": `{"type":"a.b","organizationId":"nobody"}` + "\n"} {
		runSubtest("stops exactly at a line that "+name, func(t *testing.T, organization string) {
			lines, data := generateLines(1500)
			validInput := strings.Join(lines, "")
			lines[1233], lines[1240] = invalidLine, `{"type":"not a type"}`+"\n"
			failed := runCommand(t, newOperatorEnv(url, organization), strings.Join(lines, ""), "publish")
			failed.expectExit(t, 1, "line 1234: ", "Published 1233 events", "Line 1234 and later lines are not published.")
			expectFeedData(t, operator, organization, data[:1233]...)

			runCommand(t, newOperatorEnv(url, organization), validInput, parseResumeArguments(t, failed)...).expectExit(t, 0, "Published 267 events.")
			expectFeedData(t, operator, organization, data...)
		})
	}

	runSubtest("skips an oversized line before --from-line", func(t *testing.T, organization string) {
		input := firstLine + "\n" + strings.Repeat("x", 9<<20) + "\n" + secondLine + "\n"
		runCommand(t, newOperatorEnv(url, organization), input, "publish", "--from-line=3").expectExit(t, 0, "Published 1 event.")
		expectFeedData(t, operator, organization, secondData)
	})

	runSubtest("publishes lines from a slow pipe immediately and reports progress on SIGINT", func(t *testing.T, organization string) {
		command := harness.NewCommand(t, newOperatorEnv(url, organization), "publish")
		pipe, _ := command.StdinPipe()
		process := harness.Spawn(t, command)
		lines, _ := generateLines(3)
		for i, line := range lines {
			io.WriteString(pipe, line)
			harness.WaitUntil(t, "the line is published", func() bool { return len(listFeedData(operator, organization)) == i+1 })
		}
		exitCode := process.Stop(syscall.SIGINT)
		commandResult{stdout: process.Output.String(), exitCode: exitCode}.expectExit(t, 1, "interrupted", "Published 3 events", "--from-line 4")
	})

	runSubtest("publishes no duplicates when responses are lost", func(t *testing.T, organization string) {
		var responseCount atomic.Int64
		proxy := newProxy(t, server, func(response *http.Response) error {
			switch responseCount.Add(1) % 3 {
			case 1:
				return errDropped
			case 2:
				response.Header.Del("Content-Length")
				response.Body.Close()
				response.Body = io.NopCloser(strings.NewReader(`{"errors":[{"message":"Try again.","extensions":{"code":"unavailable"}}]}`))
			}
			return nil
		})
		lines, data := generateLines(1200)
		runCommand(t, newOperatorEnv(proxy.URL, organization), strings.Join(lines, ""), "publish").expectExit(t, 0, "Retrying", "Published 1200 events.")
		expectFeedData(t, operator, organization, data...)
	})

	runSubtest("reports unconfirmed lines after the retry timeout", func(t *testing.T, organization string) {
		var responseCount atomic.Int64
		proxy := newProxy(t, server, func(*http.Response) error {
			if responseCount.Add(1) > 1 {
				return errDropped
			}
			return nil
		})
		lines, data := generateLines(2200)
		failed := runCommand(t, newOperatorEnv(proxy.URL, organization), strings.Join(lines, ""), "publish", "--retry-for=0s")
		failed.expectExit(t, 1, fmt.Sprintf("to %d may or may not be published", len(listFeedData(operator, organization))))
		runCommand(t, newOperatorEnv(url, organization), strings.Join(lines, ""), parseResumeArguments(t, failed)...).expectExit(t, 0)
		expectFeedData(t, operator, organization, data...)
	})

	runSubtest("identifies the invalid setting", func(t *testing.T, organization string) {
		runCommand(t, newOperatorEnv(url, ""), firstLine, "publish").expectExit(t, 1, "--organization", "Nothing was published.")
		runCommand(t, newOperatorEnv(url, organization), firstLine, "publish", "--token=wrong").expectExit(t, 1, "auth.required", "Nothing was published.")
		runCommand(t, newOperatorEnv(url+"/elsewhere", organization), firstLine, "publish").expectExit(t, 1, "check the URL", "Nothing was published.")
	})
}
