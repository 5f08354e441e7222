package llm_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steadyhands/steadyhands/config"
	"github.com/steadyhands/steadyhands/event"
	"github.com/steadyhands/steadyhands/llm"
	"github.com/steadyhands/steadyhands/llm/llmtest"
)

const breakpoint = `,"cache_control":{"type":"ephemeral"}`

func TestThePromptOnlyGrowsAtItsEnd(t *testing.T) {
	eachWire(t, func(t *testing.T, wire llmtest.Wire) {
		reply := llmtest.Reply{Text: "Looking.", Reasoning: "Hm."}.And("glob", "{}").And("grep", "{}")
		server := serve(t, wire, reply)
		model, request, previous := open(t, server), task(), ""
		for step := range 6 {
			request = answered(request, complete(t, model, request), "a\x00\xff\"b")
			if step%2 == 1 {
				request.Messages = append(request.Messages, &llm.Message{Role: llm.User, Text: "Go on."})
			}
			body := strings.ReplaceAll(lastBody(server), breakpoint, "")
			require.True(t, strings.HasPrefix(body, previous), "step %d", step)
			previous = strings.TrimRight(body, "]}")
			assert.Equal(t, step, server.Requests()[step].Turn)
			assert.Equal(t, step, server.Requests()[step].Step)
		}
	})
}

func TestAnthropicBreakpoints(t *testing.T) {
	server := serve(t, llmtest.Anthropic, llmtest.Bash("ls"))
	model, request := open(t, server), task()
	for _, output := range []string{"first", "second", "third", ""} {
		request = answered(request, complete(t, model, request), output)
	}
	marked := strings.Split(lastBody(server), breakpoint)
	require.Len(t, marked, 4)
	assert.Contains(t, marked[0], "Be brief.")
	assert.Contains(t, marked[1], "second")
	assert.Contains(t, marked[2], "third")
	assert.Equal(t, "}]}]}", marked[3])
}

func TestEmptyAndOddMessagesMakeAValidRequest(t *testing.T) {
	eachWire(t, func(t *testing.T, wire llmtest.Wire) {
		server := serve(t, wire, llmtest.Reply{Reasoning: "Nothing to say."}, llmtest.Reply{})
		model := open(t, server)
		request := answered(task(), complete(t, model, task()), "")
		request.Messages = append(request.Messages, &llm.Message{Role: llm.User, Text: " \n"})
		request = answered(request, llm.Response{Text: "\n", Calls: []llm.Call{
			{ID: "functions.ls:0", Name: "no such tool"}, {ID: "functions.ls.0", Name: ""}}}, "")
		request.Messages = append(request.Messages, &llm.Message{Role: llm.System, Text: "A late note."})
		assert.Empty(t, complete(t, model, request).Text)
		assert.Equal(t, 2, server.Count())
	})
}

func TestImagesInResults(t *testing.T) {
	eachWire(t, func(t *testing.T, wire llmtest.Wire) {
		request := answered(task(), llm.Response{Calls: []llm.Call{{ID: "a", Name: "view"}, {ID: "b", Name: "view"}}}, "")
		request.Messages[1].Images = []event.Image{{MediaType: "image/jpeg", Data: []byte("jpeg")}}
		request.Messages[3].Images = []event.Image{{MediaType: "image/png", Data: []byte("png")}}
		server := serve(t, wire, llmtest.Say("A cat."))
		complete(t, open(t, server, func(m *config.Model) { m.Vision = new(true) }), request)
		images := 0
		for _, message := range server.Requests()[0].Messages {
			images += message.Images
		}
		assert.Equal(t, 2, images)
		assert.Contains(t, lastBody(server), "cG5n")

		complete(t, open(t, server), request)
		assert.NotContains(t, lastBody(server), "cG5n")
		assert.Contains(t, lastBody(server), "cannot be shown")
	})
}

// restarted is a response as it comes back from the store.
func restarted(t *testing.T, response llm.Response) (stored llm.Response) {
	data, err := json.Marshal(response)
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(data, &stored))
	return stored
}

func TestSignedReasoningGoesBackToItsOriginAlone(t *testing.T) {
	eachWire(t, func(t *testing.T, wire llmtest.Wire) {
		reply := llmtest.Reply{Text: "Looking.", Reasoning: "A private thought."}.And("glob", "{}")
		server := serve(t, wire, reply)
		sameName := func(m *config.Model) { m.Model = "reasoner" }
		response := restarted(t, complete(t, open(t, server, sameName), task()))
		request := answered(task(), response, "ok")

		complete(t, open(t, server, sameName), request)
		assert.NotEmpty(t, server.Requests()[1].Messages[2].Signature)
		assert.Contains(t, lastBody(server), "A private thought.")

		for _, other := range llmtest.Wires {
			complete(t, open(t, server, func(m *config.Model) { m.API = string(other) }), request)
			assert.NotContains(t, lastBody(server), "private")
		}
		assert.Empty(t, server.Refusals())
		elsewhere := llmtest.New(t, llmtest.Sequence(reply), llmtest.Speak(wire))
		_, _ = open(t, elsewhere, sameName).Complete(t.Context(), request)
		assert.NotContains(t, lastBody(elsewhere), "private")
		assert.Len(t, elsewhere.Refusals(), 1, "the server misses its signature")
	})
}

func TestReasoningThatItsProviderRefusesIsLeftOut(t *testing.T) {
	for wire, refusal := range map[llmtest.Wire]string{
		llmtest.Chat:      "Corrupted thought signature.",
		llmtest.Responses: "The encrypted content gAAA could not be verified.",
		llmtest.Anthropic: "messages.1.content.0: Invalid `signature` in `thinking` block",
	} {
		reasoned := llmtest.Reply{Reasoning: "A private thought.", Calls: []llmtest.Call{{ID: "a", Name: "glob"}}}
		server := serve(t, wire, reasoned, llmtest.Fail(400, refusal), llmtest.Say("ok"))
		model := open(t, server)
		request := answered(task(), complete(t, model, task()), "ok")
		complete(t, model, answered(request, complete(t, model, request), ""))
		assert.NotContains(t, lastBody(server), "private")
		assert.Equal(t, 4, server.Count())
	}
}

func TestChatExtrasGoBack(t *testing.T) {
	const call = `{"tool_calls":[{"id":"a","function":{"name":"f","arguments":"{}"}%s}]}`
	for want, reply := range map[string]llmtest.Reply{
		`"reasoning_content":"One, two."`: deltas(`{"reasoning_content":"One, "}`, `{"reasoning_content":"two."}`, fmt.Sprintf(call, "")),
		`"arguments":"{}"},"extra_content":{"google":{"thought_signature":"c2ln"}}`: deltas(
			fmt.Sprintf(call, `,"extra_content":{"google":{"thought_signature":"c2ln"}}`)),
		`"reasoning_details":[{"index":0,"summary":"ab","type":"reasoning.summary"},{"data":"x","index":0,"type":"reasoning.encrypted"}]`: deltas(
			`{"reasoning_details":[{"type":"reasoning.summary","index":0,"summary":"a"}]}`,
			`{"reasoning_details":[{"type":"reasoning.summary","index":0,"summary":"b"},{"type":"reasoning.encrypted","index":0,"data":"x"}]}`,
			fmt.Sprintf(call, "")),
	} {
		server := serve(t, llmtest.Chat, reply)
		model := open(t, server)
		complete(t, model, answered(task(), restarted(t, complete(t, model, task())), "ok"))
		assert.Contains(t, lastBody(server), want)
	}
}

func TestGeminiTakesOverUnsignedCalls(t *testing.T) {
	server := serve(t, llmtest.Chat, llmtest.Bash("ls"))
	request := answered(task(), complete(t, open(t, server), task()), "ok")
	complete(t, open(t, server, func(m *config.Model) { m.Model = "gemini/gemini-3-pro-preview" }), request)
	assert.Contains(t, lastBody(server), "skip_thought_signature_validator")
}

func TestAnthropicThinkingKeepsItsPlace(t *testing.T) {
	server := serve(t, llmtest.Anthropic, raw(200, `{"type":"message","stop_reason":"tool_use","content":[
		{"type":"redacted_thinking","data":"one"},{"type":"text","text":"two"},
		{"type":"thinking","thinking":"","signature":"three"},{"type":"tool_use","id":"four","name":"f","input":{"n":12345678901234567890}}]}`))
	model := open(t, server)
	complete(t, model, answered(task(), restarted(t, complete(t, model, task())), "ok"))
	assert.Regexp(t, `"data":"one".*"two".*"signature":"three","thinking":"".*"four".*12345678901234567890`, lastBody(server))
}

func TestSettingsOnTheWire(t *testing.T) {
	for _, c := range []struct {
		wire  llmtest.Wire
		model string
		want  []string
	}{
		{llmtest.Chat, "gpt-5", []string{`"reasoning_effort":"high"`, `"temperature":0`, `"max_tokens":16000`, `"user":"ada"`, `"agent":"coder"`}},
		{llmtest.Responses, "gpt-5", []string{`"effort":"high"`, `"temperature":0`, `"max_output_tokens":16000`, `"store":false`,
			`"strict":false`, `reasoning.encrypted_content`, `"conversation":"c1"`, `"prompt_cache_key"`}},
		{llmtest.Anthropic, "claude-sonnet-4-6", []string{`"type":"adaptive"`, `"output_config":{"effort":"high"}`, `"user_id":"ada"`}},
		{llmtest.Anthropic, "claude-haiku-4-5", []string{`"budget_tokens":14000`, `"max_tokens":16000`}},
	} {
		server, request := serve(t, c.wire, llmtest.Say("ok")), task()
		request.Metadata = llm.Metadata{Conversation: "c1", User: "ada", Agent: "coder"}
		complete(t, open(t, server, func(m *config.Model) {
			m.Model, m.ReasoningEffort, m.Temperature, m.MaxOutputTokens, m.Metadata = c.model, "High", new(0.0), 16000, true
		}), request)
		for _, want := range c.want {
			assert.Contains(t, lastBody(server), want)
		}
		complete(t, open(t, server), request)
		assert.NotRegexp(t, "ada|coder|temperature|effort|thinking", lastBody(server))
	}
}

func TestRefusedParametersAreLearnt(t *testing.T) {
	for wire, refused := range map[llmtest.Wire][]string{
		llmtest.Chat:      {"max_tokens", "max_completion_tokens", "temperature", "stop", "stream_options"},
		llmtest.Responses: {"max_output_tokens", "temperature", "include"},
		llmtest.Anthropic: {"temperature", "stop_sequences"},
	} {
		server := llmtest.New(t, func(r llmtest.Request) llmtest.Reply {
			for _, name := range refused {
				if r.Has(name) {
					return llmtest.Fail(400, fmt.Sprintf("Unsupported parameter: '%s' is not supported with this model.", name))
				}
			}
			return llmtest.Say("<function=f></function> and so on")
		}, llmtest.Speak(wire))
		tuned := func(m *config.Model) { m.Model, m.MaxOutputTokens, m.Temperature = "o3-picky", 100, new(0.2) }
		request := task()
		request.Stop = []string{"</function"}
		assert.Equal(t, "<function=f>", complete(t, open(t, server, tuned), request).Text)
		assert.Equal(t, len(refused)+1, server.Count())
		complete(t, open(t, server, tuned), request)
		assert.Equal(t, len(refused)+2, server.Count(), "another conversation needs one request")
	}
}

func TestTheOutputLimitMovesToItsNewerName(t *testing.T) {
	server := serve(t, llmtest.Chat, llmtest.Fail(400, "'max_tokens' is not supported. Use 'max_completion_tokens' instead."), llmtest.Say("ok"))
	complete(t, open(t, server, func(m *config.Model) { m.MaxOutputTokens = 100 }), task())
	assert.Contains(t, lastBody(server), `"max_completion_tokens":100`)
}

func TestAMisreadRefusalIsNotLearnt(t *testing.T) {
	refusal := llmtest.Fail(400, "Bad schema for the tool get temperature.")
	server := serve(t, llmtest.Chat, refusal, refusal, llmtest.Say("ok"))
	model := open(t, server, func(m *config.Model) { m.Temperature = new(0.5) })
	assert.Equal(t, llm.Fatal, fail(t, model, task()).Class)
	complete(t, model, task())
	assert.Contains(t, lastBody(server), `"temperature":0.5`)
}
