package llm_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steadyhands/steadyhands/config"
	"github.com/steadyhands/steadyhands/internal/testenv"
	"github.com/steadyhands/steadyhands/llm"
	"github.com/steadyhands/steadyhands/llm/llmtest"
)

func TestFailuresAreClassed(t *testing.T) {
	cases := map[string]struct {
		reply  llmtest.Reply
		class  llm.Class
		says   string
		wait   time.Duration
		window int
	}{
		"429":                {reply: llmtest.Throttle(7 * time.Second), class: llm.Throttled, wait: 7 * time.Second},
		"429 in ms":          {reply: llmtest.Reply{Status: 429, Header: http.Header{"Retry-After-Ms": {"250"}}}, class: llm.Throttled, wait: 250 * time.Millisecond},
		"429 says quota":     {reply: raw(429, `[{"error":{"code":429,"message":"You exceeded your current quota","details":[{},{"retryDelay":"33s"}]}}]`), class: llm.Throttled, wait: 33 * time.Second},
		"429 on tokens":      {reply: llmtest.Fail(429, "Too many input tokens a minute; reduce the length of the prompt"), class: llm.Throttled},
		"unpaid":             {reply: llmtest.Reply{Status: 429, Code: "insufficient_quota", Text: "Check your plan."}, class: llm.Fatal, says: "Check your plan."},
		"500":                {reply: llmtest.Fail(500, "Oops"), class: llm.Down, says: "Oops"},
		"503":                {reply: llmtest.Reply{Status: 503, Header: http.Header{"Retry-After": {"9"}}}, class: llm.Down, wait: 9 * time.Second},
		"529":                {reply: llmtest.Fail(529, "Overloaded"), class: llm.Down},
		"401, no key":        {reply: llmtest.Fail(401, "Who?"), class: llm.NoKey, says: "set STEADY_LLM_API_KEY"},
		"402":                {reply: llmtest.Fail(402, "No credits"), class: llm.Fatal},
		"unknown model":      {reply: raw(404, `{"error":"model 'x' not found"}`), class: llm.Fatal, says: "model 'x' not found; check the model's name"},
		"502 page":           {reply: raw(502, "<html><style>p{}</style><h1>Bad\x1b[2J Gateway</h1></html>"), class: llm.Down, says: "502: Bad Gateway"},
		"200 outage":         {reply: raw(200, "<!DOCTYPE html><title>503 Service Unavailable</title>"), class: llm.Down},
		"200 other site":     {reply: raw(200, "<html>Welcome</html>"), class: llm.Unreachable, says: "STEADY_LLM_BASE_URL"},
		"200 throttle":       {reply: raw(200, `{"error":{"code":429,"message":"Slow down"}}`), class: llm.Throttled},
		"200 bad key":        {reply: raw(200, `{"error":{"type":"permission_error","message":"No"}}`), class: llm.Fatal},
		"200 overflow":       {reply: stream(`{"error":{"code":"context_length_exceeded","message":"No"}}`), class: llm.Overflow},
		"200 overloaded":     {reply: raw(200, "event: error\ndata: {\"type\":\"error\",\"error\":{\"type\":\"overloaded_error\",\"message\":\"Busy\"}}\n\n"), class: llm.Down, says: "Busy"},
		"200 event":          {reply: stream(`{"type":"error","code":"rate_limit_exceeded","message":"Later"}`), class: llm.Throttled, says: "Later"},
		"200 string":         {reply: stream(`{}`, `{"id":"1","error":"the runner crashed"}`), class: llm.Down, says: "the runner crashed"},
		"no tools, as a 500": {reply: llmtest.Fail(500, "tools param requires --jinja flag"), class: llm.Fatal, says: "--jinja"},
		"no tools":           {reply: llmtest.Fail(400, "gemma does not support tools"), class: llm.Fatal, says: "STEADY_LLM_TEXT_TOOLS"},

		"OpenAI overflow":     {reply: raw(400, `{"error":{"code":"context_length_exceeded","message":"Too much."}}`), class: llm.Overflow},
		"Anthropic overflow":  {reply: llmtest.Fail(400, "prompt is too long: 210000 tokens > 200000 maximum"), class: llm.Overflow, window: 200000},
		"Anthropic sum":       {reply: llmtest.Fail(400, "input length and `max_tokens` exceed context limit: 190000 + 32000 > 200000"), class: llm.Overflow, window: 200000},
		"Gemini overflow":     {reply: raw(400, `[{"error":{"code":400,"status":"INVALID_ARGUMENT","message":"The input token count (1200000) exceeds the maximum number of tokens allowed (1048576)."}}]`), class: llm.Overflow, window: 1048576},
		"OpenRouter overflow": {reply: raw(400, `{"error":{"code":400,"message":"This endpoint's maximum context length is 64000 tokens. However, you requested about 70000 tokens"}}`), class: llm.Overflow, window: 64000},
		"behind OpenRouter":   {reply: raw(400, `{"error":{"code":400,"message":"Provider returned error","metadata":{"raw":"prompt is too long: 9 tokens > 8 maximum"}}}`), class: llm.Overflow, window: 8},
		"vLLM overflow":       {reply: raw(400, `{"object":"error","code":400,"message":"This model's maximum context length is 8192 tokens. However, you requested 9000"}`), class: llm.Overflow, window: 8192},
		"llama.cpp overflow":  {reply: raw(400, `{"error":{"code":400,"type":"exceed_context_size_error","message":"No room","n_ctx":4096}}`), class: llm.Overflow, window: 4096},
		"another wording":     {reply: raw(422, `{"detail":"Your input exceeds the context window of this model."}`), class: llm.Overflow},
		"413":                 {reply: raw(413, "<html>Too large</html>"), class: llm.Overflow},
		"not an overflow":     {reply: llmtest.Fail(400, "max_tokens: 32000 > 8192, which is the maximum allowed number of output tokens"), class: llm.Fatal, says: "STEADY_LLM_MAX_OUTPUT_TOKENS"},
	}
	eachWire(t, func(t *testing.T, wire llmtest.Wire) {
		for name, c := range cases {
			server := serve(t, wire, c.reply)
			fault := fail(t, open(t, server), task())
			assert.Equal(t, c.class, fault.Class, "%s: %s", name, fault)
			assert.Contains(t, fault.Message, c.says, name)
			assert.Equal(t, c.wait, fault.RetryAfter, name)
			assert.Equal(t, c.window, fault.Window, name)
			assert.Equal(t, 1, server.Count(), name)
		}
	})
}

func TestAnAnswerWithNothingInItIsAnOutage(t *testing.T) {
	eachWire(t, func(t *testing.T, wire llmtest.Wire) {
		for _, body := range []string{`{"choices":[]}`, " ", `{"choices":[{"mess`, "data: nonsense\n\n"} {
			assert.Equal(t, llm.Down, fail(t, open(t, serve(t, wire, raw(200, body))), task()).Class, body)
		}
	})
}

func TestFailuresAtTheEndOfAReply(t *testing.T) {
	for _, c := range []struct {
		wire  llmtest.Wire
		event string
		class llm.Class
	}{
		{llmtest.Chat, `{"choices":[{"finish_reason":"error","error":{"code":429,"message":"Later"}}]}`, llm.Throttled},
		{llmtest.Chat, `{"choices":[{"finish_reason":"error"}]}`, llm.Down},
		{llmtest.Chat, `{"choices":[{"finish_reason":"content_filter"}]}`, llm.Fatal},
		{llmtest.Responses, `{"type":"response.failed","response":{"status":"failed","error":{"code":"context_length_exceeded"}}}`, llm.Overflow},
		{llmtest.Responses, `{"type":"response.failed","response":{"status":"failed","error":{"code":"server_error"}}}`, llm.Down},
		{llmtest.Anthropic, `{"type":"message_delta","delta":{"stop_reason":"refusal"}}`, llm.Fatal},
	} {
		assert.Equal(t, c.class, fail(t, open(t, serve(t, c.wire, stream(c.event))), task()).Class, c.event)
	}
}

func TestRetryAfterAsADate(t *testing.T) {
	at := time.Now().Add(time.Hour).UTC().Format(http.TimeFormat)
	server := serve(t, llmtest.Chat, llmtest.Reply{Status: 429, Header: http.Header{"Retry-After": {at}}})
	assert.InDelta(t, 60, fail(t, open(t, server), task()).RetryAfter.Minutes(), 5)
}

func TestAWrongURL(t *testing.T) {
	eachWire(t, func(t *testing.T, wire llmtest.Wire) {
		server := serve(t, wire, llmtest.Say("ok"))
		for _, url := range []string{fmt.Sprintf("http://127.0.0.1:%d", testenv.FreePort(t)), strings.Replace(server.URL, "http", "https", 1)} {
			fault := fail(t, open(t, server, func(m *config.Model) { m.BaseURL = url }), task())
			assert.Equal(t, llm.Unreachable, fault.Class, fault.Message)
			assert.Contains(t, fault.Message, "STEADY_LLM_BASE_URL")
		}
	})
}

func TestAModelOfTheResponsesAPINamesTheSetting(t *testing.T) {
	server := serve(t, llmtest.Chat, llmtest.Fail(400, "Function tools are not supported in /v1/chat/completions. Please use /v1/responses instead."))
	assert.Contains(t, fail(t, open(t, server), task()).Message, "set STEADY_LLM_API to responses")
}

func TestTheServersWindowIsAnOverflow(t *testing.T) {
	eachWire(t, func(t *testing.T, wire llmtest.Wire) {
		server := llmtest.New(t, llmtest.Replies(), llmtest.Speak(wire), llmtest.Window(20))
		fault := fail(t, open(t, server), task())
		assert.Equal(t, llm.Overflow, fault.Class)
		assert.Equal(t, 20, fault.Window)
	})
}

func TestASilentCutIsAnOverflow(t *testing.T) {
	for name, c := range map[string]struct {
		model  string
		count  func(r llmtest.Request) int
		window int
	}{
		"Ollama, at once":      {"ollama/qwen", func(llmtest.Request) int { return 1024 }, 1024},
		"Ollama, later":        {"ollama/qwen", func(r llmtest.Request) int { return min(r.Tokens, 8192) }, 8192},
		"any server, later":    {"qwen", func(r llmtest.Request) int { return min(r.Tokens, 8192) }, 8192},
		"true counts":          {"ollama/qwen", func(r llmtest.Request) int { return r.Tokens }, 0},
		"made up and small":    {"ollama/qwen", func(llmtest.Request) int { return 10 }, 0},
		"made up and constant": {"qwen", func(llmtest.Request) int { return 2000 }, 0},
		"made up and rising":   {"qwen", func(r llmtest.Request) int { return 1000 + r.Turn%3 }, 0},
	} {
		t.Run(name, func(t *testing.T) {
			server := llmtest.New(t, func(r llmtest.Request) llmtest.Reply {
				return llmtest.Reply{Usage: &llmtest.Usage{Input: c.count(r), Output: 1}}.And("glob", "{}")
			})
			model, request := open(t, server, func(m *config.Model) { m.Model = c.model }), task()
			request.Messages[1].Text = strings.Repeat("task ", 2000)
			for range 10 {
				response, err := model.Complete(t.Context(), request)
				if err != nil {
					var fault *llm.Error
					require.ErrorAs(t, err, &fault)
					assert.Equal(t, llm.Overflow, fault.Class)
					assert.Equal(t, c.window, fault.Window)
					assert.Positive(t, fault.Spend.InputTokens)
					return
				}
				request = answered(request, response, strings.Repeat("line ", 1000))
			}
			assert.Zero(t, c.window, "the cut went unnoticed")
		})
	}
}

func TestOllamaIsKnownByItsFingerprint(t *testing.T) {
	server := serve(t, llmtest.Chat, stream(
		`{"system_fingerprint":"fp_ollama","choices":[{"delta":{"content":"?"},"finish_reason":"stop"}],"usage":{"prompt_tokens":2050}}`))
	request := task()
	request.Messages[1].Text = strings.Repeat("task ", 8000)
	assert.Contains(t, fail(t, open(t, server), request).Message, "OLLAMA_CONTEXT_LENGTH")
}
