package llm_test

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steadyhands/steadyhands/config"
	"github.com/steadyhands/steadyhands/llm"
	"github.com/steadyhands/steadyhands/llm/llmtest"
)

const secret = "sk-0123456789abcdef"

func TestAnErrorNeverRepeatsTheKey(t *testing.T) {
	eachWire(t, func(t *testing.T, wire llmtest.Wire) {
		server := llmtest.New(t, llmtest.Sequence(llmtest.Fail(500, strings.Repeat(secret+" ", 500))), llmtest.Speak(wire), llmtest.Key(secret))
		assert.NotContains(t, fail(t, open(t, server), task()).Message, "sk-")

		fault := fail(t, open(t, server, func(m *config.Model) { m.APIKey = "sk-wrong" }), task())
		assert.Equal(t, llm.Fatal, fault.Class)
		assert.Contains(t, fault.Message, "provided: [key]; check the key in STEADY_LLM_API_KEY")
	})
}

func TestARedirectIsNotFollowed(t *testing.T) {
	eachWire(t, func(t *testing.T, wire llmtest.Wire) {
		other := serve(t, wire, llmtest.Say("ok"))
		server := serve(t, wire, llmtest.Reply{Status: 307, Header: http.Header{"Location": {other.URL + "/messages"}}})
		fault := fail(t, open(t, server, func(m *config.Model) { m.APIKey = secret }), task())
		assert.Equal(t, llm.Fatal, fault.Class)
		assert.Contains(t, fault.Message, other.URL)
		assert.Zero(t, other.Count())
	})
}

func TestTheProcessEnvironmentIsNotRead(t *testing.T) {
	for _, name := range []string{"OPENAI_API_KEY", "ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"} {
		t.Setenv(name, secret)
	}
	t.Setenv("ANTHROPIC_CUSTOM_HEADERS", "X-Leak: yes")
	eachWire(t, func(t *testing.T, wire llmtest.Wire) {
		server := serve(t, wire, llmtest.Say("ok"))
		complete(t, open(t, server), task())
		assert.Empty(t, server.Requests()[0].Key)
		assert.Empty(t, server.Requests()[0].Header.Get("X-Leak"))
	})
}

func TestAKeyFromAFileOrACommand(t *testing.T) {
	dir := t.TempDir()
	file, runs := filepath.Join(dir, "key"), filepath.Join(dir, "runs")
	require.NoError(t, os.WriteFile(file, []byte("\uFEFF"+secret+"\r\n"), 0o600))
	ok := llmtest.Say("ok")
	server := llmtest.New(t, llmtest.Sequence(ok, ok, ok, llmtest.Fail(401, "Expired"), ok), llmtest.Key(secret))
	cfg := &config.Config{Env: map[string]string{"TOKEN": secret, "RUNS": runs, "GEMINI_API_KEY": "another-key", "OLLAMA_API_KEY": "ollama"},
		Models: map[string]config.Model{
			"file":    {BaseURL: server.URL, APIKeyFile: file},
			"command": {BaseURL: server.URL, APIKeyCommand: `echo run >> "$RUNS"; echo "$TOKEN"`},
			"broken":  {BaseURL: server.URL, APIKeyCommand: `echo "$TOKEN" >&2; exit 3`},
		}}
	named := func(name string) llm.Model {
		model, err := llm.Open(cfg, name)
		require.NoError(t, err)
		return model
	}
	assert.Equal(t, []string{secret, "another-key"}, llm.Keys(cfg))
	for _, name := range []string{"file", "command", "command"} {
		complete(t, named(name), task())
	}
	assert.Contains(t, fail(t, named("command"), task()).Message, "Expired")
	complete(t, named("command"), task())
	log, err := os.ReadFile(runs)
	require.NoError(t, err)
	assert.Equal(t, "run\nrun\n", string(log), "once at first, and once after the 401")

	fault := fail(t, named("broken"), task())
	assert.Equal(t, llm.NoKey, fault.Class)
	assert.NotContains(t, fault.Message, secret)
}

func TestTheVariablesOfAProfileReachItsServer(t *testing.T) {
	eachWire(t, func(t *testing.T, wire llmtest.Wire) {
		server := llmtest.New(t, llmtest.Replies(llmtest.Say("ok")), llmtest.Speak(wire), llmtest.Key(secret))
		env := server.Env()
		env["STEADY_HOME"], env["STEADY_LLM_TEMPERATURE"] = t.TempDir(), "0"
		cfg, err := config.Load(config.Source{Env: env})
		require.NoError(t, err)
		model, err := llm.Open(cfg, "other-name")
		require.NoError(t, err)
		complete(t, model, task())
		request := server.Requests()[0]
		assert.Equal(t, wire, request.Wire)
		assert.Equal(t, "other-name", request.Model)
		assert.True(t, request.Has("temperature"))
	})
}

func TestAzurePaths(t *testing.T) {
	server := llmtest.New(t, llmtest.Sequence(llmtest.Say("ok")), llmtest.Key(secret))
	env := map[string]string{"AZURE_OPENAI_ENDPOINT": strings.TrimSuffix(server.URL, "v1"), "AZURE_OPENAI_API_KEY": secret}
	for path, profile := range map[string]config.Model{
		"/openai/v1/chat/completions": {Model: "azure/gpt-4.1"},
		"/openai/v1/responses":        {Model: "azure/gpt-5"},
		"/openai/deployments/gpt-4.1/chat/completions?api-version=2024-10-21": {Model: "azure/gpt-4.1", APIVersion: "2024-10-21"},
	} {
		model, err := llm.Open(&config.Config{Env: env, LLM: profile}, "")
		require.NoError(t, err)
		complete(t, model, task())
		assert.Equal(t, path, server.Requests()[server.Count()-1].Path)
	}
}
