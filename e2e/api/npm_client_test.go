package api

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/hookline/hookline/e2e/harness"
)

func runScript(t *testing.T, script string, args ...string) *harness.Process {
	t.Helper()
	return harness.Spawn(t, exec.CommandContext(t.Context(), "node", append([]string{"../clients/" + script}, args...)...))
}

func TestNpmClientsResumeStreamAndReceiveFinalError(t *testing.T) {
	t.Parallel()
	operator := harness.Serve(t, "").Operator
	for _, script := range []string{"graphql-ws.mjs", "graphql-sse.mjs", "legacy-ws.mjs"} {
		t.Run(script, func(t *testing.T) {
			t.Parallel()
			operator := harness.NewClient(t, operator.URL, operator.Token)
			org := operator.CreateOrganization()
			reader, keyID := operator.CreateKey(org, readScopes)
			startCursor := readPage(reader, nil).PageInfo.EndCursor
			pastEventID := operator.Publish(org, "card.created", `{"text":"नमस्ते\n"}`)

			process := runScript(t, script, operator.URL+"/graphql", reader.Token, org, "0", startCursor)
			process.WaitForOutput(t, pastEventID+`","type":"card.created","data":{"text":"नमस्ते\\n"}`)
			process.WaitForOutput(t, operator.Publish(org, "card.updated", `{}`))
			operator.MustExecute(revokeKeyMutation, vars{"id": keyID})
			process.WaitForOutput(t, `"type":"error".*"code":"auth.required"`)
			assertEqual(t, "result count", strings.Count(process.Output.String(), `"type":"next"`), 2)
		})
	}
}

func TestGraphQLOverHTTPAuditFindsNoErrorOrWarning(t *testing.T) {
	t.Parallel()
	operator := harness.Serve(t, "").Operator
	for _, token := range []string{"", operator.Token} {
		report, err := exec.CommandContext(t.Context(), "node", "../clients/audit.mjs", operator.URL+"/graphql", token).CombinedOutput()
		if err != nil || strings.Count(string(report), `"status":"ok"`) < 50 {
			t.Errorf("%v:\n%s", err, report)
		}
	}
}
