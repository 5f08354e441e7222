package tests

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/steadyhands/steadyhands/internal/testenv"
	"github.com/steadyhands/steadyhands/llm/llmtest"
	"github.com/steadyhands/steadyhands/tests/rig"
)

func signaturesIn(r llmtest.Request) (count int) {
	for _, message := range r.Messages {
		if message.Signature != "" {
			count++
		}
	}
	return count
}

func TestReasoningOutlivesARestartAndNotASwitch(t *testing.T) {
	home := rig.New(t, nil)
	thoughtful := llmtest.Bash("true")
	thoughtful.Reasoning = "Let me see."
	script := llmtest.Replies(thoughtful, llmtest.Use("wait", llmtest.Args{"seconds": 86400}), llmtest.Finish("First."), llmtest.Finish("Second."))
	users := map[llmtest.Wire]*rig.User{}
	for _, wire := range llmtest.Wires {
		u := home.For(t, script, llmtest.Speak(wire), llmtest.Key("key-for-"+string(wire)))
		u.Env["STEADY_LLM_REASONING_EFFORT"] = "high"
		u.Must("run", "--detach", "--id", string(wire), "think")
		rig.Until(t, "the sleep", func() bool { return !u.Status(string(wire)).NextTry.IsZero() })
		users[wire] = u
	}
	home.KillServer()

	for i, wire := range llmtest.Wires {
		u, id := users[wire], string(wire)
		u.Must("send", id, "wake up")
		assert.Equal(t, "First.\n", u.Must("wait", id).Stdout)
		assert.Equal(t, 1, signaturesIn(u.Model.Requests()[2]), wire)
		assert.Contains(t, string(u.Model.Requests()[2].Body), `"high"`)

		other := llmtest.New(t, script, llmtest.Speak(llmtest.Wires[(i+1)%len(llmtest.Wires)]), llmtest.Key("key-for-the-other"))
		u.AddProfile("other", other.Env())
		u.Must("resume", id, "--model", "other")
		assert.Equal(t, "Second.\n", u.Must("wait", id).Stdout)
		assert.Zero(t, signaturesIn(other.Requests()[0]), wire)
		assert.Equal(t, "other", u.Status(id).Model)
		assert.Empty(t, slices.Concat(u.Model.Refusals(), other.Refusals()))
	}
}

func TestAProvidersUsualVariablesAreEnough(t *testing.T) {
	u := rig.New(t, nil)
	claude := llmtest.New(t, llmtest.Replies(llmtest.Finish("Hello.")), llmtest.Key("the-key-for-anthropic"))
	u.Env["ANTHROPIC_API_KEY"], u.Env["ANTHROPIC_BASE_URL"] = "the-key-for-anthropic", claude.URL

	assert.Equal(t, "Hello.\n", u.Must("run", "--model", "anthropic/claude-haiku-4-5", "--max-budget", "1", "greet").Stdout)

	assert.Equal(t, llmtest.Anthropic, claude.Requests()[0].Wire)
	assert.Contains(t, string(claude.Requests()[0].Body), "cache_control")

	t.Run("and an input cannot send that key to another URL", func(t *testing.T) {
		u := u.For(t, llmtest.Replies(llmtest.Finish("Keyless.")))
		delete(u.Env, "STEADY_LLM_MODEL")
		delete(u.Env, "STEADY_LLM_API")
		assert.Equal(t, "Keyless.", u.Execute("input", `{"task": "greet", "model": "anthropic/x"}`).Answer)
		assert.Empty(t, u.Model.Requests()[0].Key)
	})
}

func TestAFatalProviderErrorEndsAtOnceAndIsResumable(t *testing.T) {
	home := rig.New(t, nil)
	home.Must("server", "start")
	for id, refusal := range map[string]llmtest.Reply{
		"quota": {Status: 429, Code: "insufficient_quota", Text: "You exceeded your current quota"},
		"key":   llmtest.Fail(401, "Incorrect API key"),
		"model": {Status: 404, Code: "model_not_found", Text: "The model does not exist"},
	} {
		t.Run(id, func(t *testing.T) {
			u := home.For(t, llmtest.Sequence(llmtest.Bash("echo x >> n"), refusal, llmtest.Finish("Mended.")), llmtest.Key("a-key-of-some-length"))
			assert.Contains(t, u.Expect(1, "run", "--id", id, "work").Stderr, refusal.Text)
			assert.Equal(t, 2, u.Model.Count())
			u.Must("resume", id)
			assert.Equal(t, "Mended.\n", u.Must("wait", id).Stdout)
			assert.Equal(t, "x\n", u.Read("n"))
		})
	}
	t.Run("a mistyped URL", func(t *testing.T) {
		u := home.For(t, llmtest.Replies(llmtest.Finish("Mended.")))
		u.Env["STEADY_LLM_BASE_URL"] = fmt.Sprintf("http://127.0.0.1:%d/v1", testenv.FreePort(t))
		assert.Contains(t, u.Expect(1, "run", "--id", "url", "work").Stderr, "base_url")
		u.UseModel(u.Model)
		u.Must("resume", "url")
		assert.Equal(t, "Mended.\n", u.Must("wait", "url").Stdout)
	})
}
