package llmtest_test

import (
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steadyhands/steadyhands/llm/llmtest"
)

func post(t *testing.T, server *llmtest.Server, path, body string) *http.Response {
	request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, server.URL+path, strings.NewReader(body))
	require.NoError(t, err)
	request.Header.Set("Anthropic-Version", "2023-06-01")
	response, err := http.DefaultClient.Do(request)
	require.NoError(t, err)
	return response
}

func TestMalformedPromptsAreRefused(t *testing.T) {
	const user = `{"role":"user","content":"hi"}`
	for _, wire := range []struct{ path, list, call, result, empty string }{
		{"/chat/completions", "messages", `{"role":"assistant","tool_calls":[{"id":"a","function":{"name":"f"}}]}`,
			`{"role":"tool","tool_call_id":"a","content":"ok"}`, `{"role":"assistant"}`},
		{"/responses", "input", `{"type":"function_call","call_id":"a","name":"f"}`,
			`{"type":"function_call_output","call_id":"a","output":"ok"}`, `{"role":"assistant"}`},
		{"/messages", "messages", `{"role":"assistant","content":[{"type":"tool_use","id":"a","name":"f","input":{}}]}`,
			`{"role":"user","content":[{"type":"tool_result","tool_use_id":"a","content":"ok"}]}`, `{"role":"assistant","content":" "}`},
	} {
		server := llmtest.New(t, llmtest.Sequence(llmtest.Say("ok")))
		status := func(messages ...string) int {
			response := post(t, server, wire.path, `{"model":"m","max_tokens":1,"`+wire.list+`":[`+strings.Join(messages, ",")+`]}`)
			defer response.Body.Close()
			return response.StatusCode
		}
		assert.Equal(t, 200, status(user, wire.call, wire.result), wire.path)
		for _, messages := range [][]string{
			{}, {user, wire.call}, {user, wire.result}, {user, wire.call, user, wire.result},
			{user, wire.call, wire.result, wire.call, wire.result}, {user, wire.empty, user},
		} {
			assert.Equal(t, 400, status(messages...), "%s %s", wire.path, messages)
		}
		assert.Len(t, server.Refusals(), 6)
	}
}

func TestAFastServerCountsStepsFromItsCallIDs(t *testing.T) {
	server := llmtest.New(t, llmtest.Replies(llmtest.Bash("first"), llmtest.Say("second")), llmtest.Fast())
	response := post(t, server, "/responses", `{"input":[{"call_id":"call_step0_0_0"}]}`)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	assert.Contains(t, string(body), "second")
	assert.Empty(t, server.Requests())
}

func TestPauseHoldsBackTheEndOfAStream(t *testing.T) {
	release := make(chan struct{})
	server := llmtest.New(t, llmtest.Replies(llmtest.Reply{Text: "early", Pause: release}), llmtest.Fast())
	response := post(t, server, "/chat/completions", "{}")
	defer response.Body.Close()
	begun := make([]byte, 1<<16)
	n, err := response.Body.Read(begun)
	require.NoError(t, err)
	assert.NotContains(t, string(begun[:n]), "[DONE]")
	close(release)
	rest, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	assert.Contains(t, string(rest), "[DONE]")
}
