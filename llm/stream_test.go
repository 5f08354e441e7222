package llm_test

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httptrace"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/sashabaranov/go-openai"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steadyhands/steadyhands/config"
	"github.com/steadyhands/steadyhands/internal/testenv"
	"github.com/steadyhands/steadyhands/llm"
	"github.com/steadyhands/steadyhands/llm/llmtest"
)

func watched(shown *string) llm.Request {
	request := task()
	request.OnText = func(delta string) { *shown += delta }
	request.OnRestart = func() { *shown = "" }
	return request
}

func TestTextAndParallelCallsArriveStreamedOrWhole(t *testing.T) {
	eachWire(t, func(t *testing.T, wire llmtest.Wire) {
		for _, unstreamed := range []bool{false, true} {
			reply := llmtest.Reply{Text: "Größe <b>", Reasoning: "Two at once.", Unstreamed: unstreamed,
				Calls: []llmtest.Call{{ID: "a", Name: "glob", Arguments: `{"pattern":"*"}`}, {ID: "b", Name: "grep", Arguments: `{"pattern":"é"}`}}}
			var shown string
			response := complete(t, open(t, serve(t, wire, reply)), watched(&shown))
			assert.Equal(t, reply.Text, response.Text)
			assert.Equal(t, reply.Text, shown)
			assert.Equal(t, reply.Reasoning, response.Reasoning)
			assert.Equal(t, []llm.Call{llm.Call(reply.Calls[0]), llm.Call(reply.Calls[1])}, response.Calls)
			assert.False(t, response.Truncated)
		}
	})
}

func TestABrokenStreamIsRetriedOnceAndItsTextDropped(t *testing.T) {
	eachWire(t, func(t *testing.T, wire llmtest.Wire) {
		for _, stall := range []bool{false, true} {
			broken := llmtest.Reply{Text: "Void.", Cut: !stall, Stall: stall}.And("execute_bash", llmtest.Args{"command": "rm -r build"})
			impatient := func(m *config.Model) { m.StallTimeout = 2 * time.Second }
			var shown string
			response := complete(t, open(t, serve(t, wire, broken, llmtest.Say("Whole.")), impatient), watched(&shown))
			assert.Equal(t, "Whole.", shown)
			assert.Empty(t, response.Calls)
			assert.Equal(t, 1, response.Spend.Calls)
		}
		server := serve(t, wire, llmtest.Reply{Text: "Void.", Cut: true})
		var shown string
		assert.Equal(t, llm.Down, fail(t, open(t, server), watched(&shown)).Class)
		assert.Empty(t, shown)
		assert.Equal(t, 2, server.Count())
	})
}

func TestDoneWithoutAFinishReasonIsACut(t *testing.T) {
	server := serve(t, llmtest.Chat, stream(`{"choices":[{"delta":{"content":"Half"}}]}`, "[DONE]"), llmtest.Say("Whole."))
	assert.Equal(t, "Whole.", complete(t, open(t, server), task()).Text)
}

func TestKeepAlivesAndALargeReplyArriveAtTheFirstAttempt(t *testing.T) {
	eachWire(t, func(t *testing.T, wire llmtest.Wire) {
		server := serve(t, wire, llmtest.Reply{KeepAlives: 1000, Text: strings.Repeat("x", 3<<20)})
		assert.Equal(t, 3<<20, len(complete(t, open(t, server), task()).Text))
		assert.Equal(t, 1, server.Count())
	})
}

func TestAReplyPastTheLimitIsRefused(t *testing.T) {
	eachWire(t, func(t *testing.T, wire llmtest.Wire) {
		server := serve(t, wire, stream(strings.Repeat("x", 17<<20)))
		fault := fail(t, open(t, server), task())
		assert.Equal(t, llm.Fatal, fault.Class)
		assert.Contains(t, fault.Message, "16 MB")
	})
}

func TestArgumentsArePassedOnAsTheyCame(t *testing.T) {
	eachWire(t, func(t *testing.T, wire llmtest.Wire) {
		reply := llmtest.Use("think", "").And("execute_bash", `{"command":"rm -r /tm`)
		reply.Truncated = true
		response := complete(t, open(t, serve(t, wire, reply)), task())
		assert.True(t, response.Truncated)
		require.Len(t, response.Calls, 2)
		assert.Contains(t, []string{"", "{}"}, response.Calls[0].Arguments)
		assert.Equal(t, `{"command":"rm -r /tm`, response.Calls[1].Arguments)
	})
}

func TestCallsWithOneIDStayApart(t *testing.T) {
	eachWire(t, func(t *testing.T, wire llmtest.Wire) {
		call := llmtest.Call{ID: "same", Name: "think", Arguments: `{"thought":"a"}`}
		response := complete(t, open(t, serve(t, wire, llmtest.Reply{Calls: []llmtest.Call{call, call}})), task())
		assert.Equal(t, []llm.Call{llm.Call(call), llm.Call(call)}, response.Calls)
	})
}

func TestChatCallsAreJoinedHoweverTheyAreSplit(t *testing.T) {
	const (
		whole1, whole2     = `"function":{"name":"f","arguments":"{\"n\":1}"}`, `"function":{"name":"f","arguments":"{\"n\":2}"}`
		head, named, blank = `"function":{"name":"f","arguments":"{\"n\":"}`, `"function":{"name":"f","arguments":"1}"}`, `"function":{"name":"f"}`
		tail1, tail2       = `"function":{"arguments":"1}"}`, `"function":{"arguments":"2}"}`
	)
	for name, pieces := range map[string][]string{
		"no index or id":          {head, tail1, head, tail2},
		"no index, ids in turn":   {`"id":"a",` + head, `"id":"b",` + head, `"id":"a",` + tail1, `"id":"b",` + tail2},
		"indexes in turn":         {`"index":0,` + head, `"index":1,` + head, `"index":0,` + tail1, `"index":1,` + tail2},
		"one index, two ids":      {`"index":0,"id":"a",` + whole1, `"index":0,"id":"b",` + whole2},
		"one index, one id":       {`"index":0,"id":"a",` + whole1, `"index":0,"id":"a",` + blank, `"index":0,"function":{"arguments":"{\"n\":2}"}`},
		"name repeated":           {`"index":0,` + head, `"index":0,` + named, `"index":0,` + blank, `"index":1,` + whole2},
		"a new id for each piece": {`"index":0,"id":"a",` + head, `"index":0,"id":"b",` + tail1, `"index":1,` + whole2},
		"arguments as objects":    {`"function":{"name":"f","arguments":{"n":1}}`, `"function":{"name":"f","arguments":{"n":2}}`},
	} {
		t.Run(name, func(t *testing.T) {
			var each, got []string
			for _, piece := range pieces {
				each = append(each, `{"content":null,"tool_calls":[{`+piece+`}]}`)
			}
			for _, call := range complete(t, open(t, serve(t, llmtest.Chat, deltas(each...))), task()).Calls {
				got = append(got, call.Name+call.Arguments)
			}
			assert.Equal(t, []string{`f{"n":1}`, `f{"n":2}`}, got)
		})
	}
}

func TestOddlyFramedAnswers(t *testing.T) {
	const chunk = `{"choices":[{"delta":{"content":[{"type":"text","text":"ok"}]},"finish_reason":"stop"}],"error":null}`
	for name, body := range map[string]string{
		"CRLF and a BOM":  "\uFEFFdata: " + chunk + "\r\n\r\ndata: [DONE]\r\n\r\n",
		"no space or end": "data:" + chunk,
		"padded document": "\n \n{\n \"choices\": [{\"message\": {\"content\": \"ok\"}}]\n}\n",
	} {
		assert.Equal(t, "ok", complete(t, open(t, serve(t, llmtest.Chat, raw(200, body))), task()).Text, name)
	}
}

func TestRecordedReplies(t *testing.T) {
	files, err := filepath.Glob(filepath.Join(testenv.Data(t, "replies"), "*", "*.json"))
	require.NoError(t, err)
	require.NotEmpty(t, files)
	for _, file := range files {
		data, err := os.ReadFile(file)
		require.NoError(t, err)
		var recording struct{ Response json.RawMessage }
		require.NoError(t, json.Unmarshal(data, &recording))
		var want openai.ChatCompletionResponse
		require.NoError(t, json.Unmarshal(recording.Response, &want))

		got := complete(t, open(t, serve(t, llmtest.Chat, raw(200, string(recording.Response)))), task())
		var calls []llm.Call
		for _, call := range want.Choices[0].Message.ToolCalls {
			calls = append(calls, llm.Call{ID: call.ID, Name: call.Function.Name, Arguments: call.Function.Arguments})
		}
		assert.Equal(t, want.Choices[0].Message.Content, got.Text, file)
		assert.Equal(t, calls, got.Calls, file)
		assert.Equal(t, want.Usage.PromptTokens, got.Spend.InputTokens, file)
	}
}

func TestCancellingEndsTheCall(t *testing.T) {
	eachWire(t, func(t *testing.T, wire llmtest.Wire) {
		ctx, cancel := context.WithCancel(t.Context())
		request := task()
		request.OnText = func(string) { cancel() }
		server := serve(t, wire, llmtest.Reply{Text: "Waiting", Stall: true})
		_, err := open(t, server).Complete(ctx, request)
		require.ErrorIs(t, err, context.Canceled)
		assert.Equal(t, 1, server.Count())
	})
}

func TestASlowReplyNamesTheTimeout(t *testing.T) {
	eachWire(t, func(t *testing.T, wire llmtest.Wire) {
		server := serve(t, wire, llmtest.Reply{Hold: make(chan struct{})})
		fault := fail(t, open(t, server, func(m *config.Model) { m.Timeout = 50 * time.Millisecond }), task())
		assert.Equal(t, llm.Down, fault.Class)
		assert.Contains(t, fault.Message, "STEADY_LLM_TIMEOUT")
	})
}

func TestADroppedConnectionIsRetriedAtOnce(t *testing.T) {
	var dropped atomic.Bool
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if !dropped.Swap(true) {
			panic(http.ErrAbortHandler)
		}
		_, _ = io.WriteString(w, deltas(`{"content":"ok"}`).Body)
	}))
	t.Cleanup(server.Close)
	model, err := llm.Open(&config.Config{LLM: config.Model{BaseURL: server.URL}}, "")
	require.NoError(t, err)
	assert.Equal(t, "ok", complete(t, model, task()).Text)
}

func TestTheCallEndsAtTheLastEvent(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		_, _ = io.WriteString(w, deltas(`{"content":"ok"}`).Body)
		_ = http.NewResponseController(w).Flush()
		<-t.Context().Done()
	}))
	t.Cleanup(server.Close)
	model, err := llm.Open(&config.Config{LLM: config.Model{BaseURL: server.URL}}, "")
	require.NoError(t, err)
	assert.Equal(t, "ok", complete(t, model, task()).Text)
}

func TestConnectionsAreReused(t *testing.T) {
	eachWire(t, func(t *testing.T, wire llmtest.Wire) {
		model := open(t, serve(t, wire, llmtest.Say(strings.Repeat("long enough to be chunked ", 500))))
		var reused atomic.Bool
		trace := &httptrace.ClientTrace{GotConn: func(c httptrace.GotConnInfo) { reused.Store(c.Reused) }}
		require.Eventually(t, func() bool {
			ctx, cancel := context.WithCancel(httptrace.WithClientTrace(t.Context(), trace))
			defer cancel()
			_, err := model.Complete(ctx, task())
			return err == nil && reused.Load()
		}, 20*time.Second, 20*time.Millisecond)
	})
}
