package llm_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/steadyhands/steadyhands/config"
	"github.com/steadyhands/steadyhands/event"
	"github.com/steadyhands/steadyhands/llm"
	"github.com/steadyhands/steadyhands/llm/llmtest"
)

var (
	tools = []event.ToolSpec{{Name: "execute_bash", Description: "Runs a command.",
		Schema: json.RawMessage(`{"type": "object", "properties": {"command": {"type": "string"}}}`)}}
	modelNumber atomic.Int64
)

func eachWire(t *testing.T, test func(t *testing.T, wire llmtest.Wire)) {
	for _, wire := range llmtest.Wires {
		t.Run(string(wire), func(t *testing.T) { test(t, wire) })
	}
}

// open gives each model a name of its own, because a process remembers what it learnt at a port that is used again.
func open(t testing.TB, server *llmtest.Server, changes ...func(*config.Model)) llm.Model {
	t.Helper()
	profile := server.Profile()
	profile.Model += fmt.Sprint("-", modelNumber.Add(1))
	for _, change := range changes {
		change(&profile)
	}
	model, err := llm.Open(&config.Config{LLM: profile}, "")
	require.NoError(t, err)
	return model
}

func serve(t testing.TB, wire llmtest.Wire, replies ...llmtest.Reply) *llmtest.Server {
	return llmtest.New(t, llmtest.Sequence(replies...), llmtest.Speak(wire))
}

func task() llm.Request {
	return llm.Request{Tools: tools, Messages: []*llm.Message{{Role: llm.System, Text: "Be brief."}, {Role: llm.User, Text: "List the files."}}}
}

func complete(t testing.TB, model llm.Model, request llm.Request) llm.Response {
	t.Helper()
	response, err := model.Complete(t.Context(), request)
	require.NoError(t, err)
	return response
}

func fail(t testing.TB, model llm.Model, request llm.Request) *llm.Error {
	t.Helper()
	_, err := model.Complete(t.Context(), request)
	var fault *llm.Error
	require.ErrorAs(t, err, &fault)
	return fault
}

// answered adds a reply, and a result for each of its calls.
func answered(request llm.Request, response llm.Response, output string) llm.Request {
	reply := &llm.Message{Role: llm.Assistant, Text: response.Text, Opaque: response.Opaque}
	request.Messages = append(request.Messages, reply)
	for _, call := range response.Calls {
		reply.Calls = append(reply.Calls, event.Action{CallID: call.ID, Tool: call.Name, Args: json.RawMessage(call.Arguments)})
		request.Messages = append(request.Messages, &llm.Message{Role: llm.Tool, CallID: call.ID, Text: output})
	}
	return request
}

func raw(status int, body string) llmtest.Reply { return llmtest.Reply{Status: status, Body: body} }

func stream(events ...string) llmtest.Reply {
	return raw(http.StatusOK, "data: "+strings.Join(events, "\n\ndata: ")+"\n\n")
}

// deltas is a chat stream that ends with the finish reason stop.
func deltas(each ...string) llmtest.Reply {
	var events []string
	for _, delta := range each {
		events = append(events, `{"choices":[{"delta":`+delta+`}]}`)
	}
	return stream(append(events, `{"choices":[{"delta":{},"finish_reason":"stop"}]}`, "[DONE]")...)
}

func lastBody(server *llmtest.Server) string {
	requests := server.Requests()
	return string(requests[len(requests)-1].Body)
}
