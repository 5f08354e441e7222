package llm

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/steadyhands/steadyhands/config"
	"github.com/steadyhands/steadyhands/event"
	"github.com/steadyhands/steadyhands/llm/llmtest"
)

// history is a request with twelve tools, and about 500 bytes for each of its messages.
func history(messages int) Request {
	request := Request{Messages: []*Message{{Role: System, Text: "Be brief."}, {Role: User, Text: "Mend it."}}}
	for i := range 12 {
		request.Tools = append(request.Tools, event.ToolSpec{Name: fmt.Sprint("tool", i), Description: strings.Repeat("word ", 200), Schema: noSchema})
	}
	for len(request.Messages) < messages {
		id := fmt.Sprintf("call_step%d_0_0", len(request.Messages)/2)
		request.Messages = append(request.Messages,
			&Message{Role: Assistant, Calls: []event.Action{{CallID: id, Tool: "tool0", Args: json.RawMessage(`{"command":"ls"}`)}}},
			&Message{Role: Tool, CallID: id, Text: strings.Repeat("a line of output\n", 45)})
	}
	return request
}

func benchmarkWires(b *testing.B, step func(*testing.B, *model, Request)) {
	for _, wire := range llmtest.Wires {
		for _, messages := range []int{10, 1000} {
			b.Run(fmt.Sprint(wire, "/", messages), func(b *testing.B) {
				server := llmtest.New(b, llmtest.Sequence(llmtest.Bash("ls")), llmtest.Speak(wire), llmtest.Fast())
				opened, err := Open(&config.Config{LLM: server.Profile()}, "")
				require.NoError(b, err)
				request := history(messages)
				step(b, opened.(*model), request)
				b.ReportAllocs()
				for b.Loop() {
					for _, message := range request.Messages[messages-2:] {
						message.encoded.Store(nil)
					}
					step(b, opened.(*model), request)
				}
			})
		}
	}
}

// BenchmarkRequest builds and reads a body in which two messages are new.
func BenchmarkRequest(b *testing.B) {
	benchmarkWires(b, func(b *testing.B, m *model, request Request) {
		built, err := m.wire.body(m, request, m.endpoint.parameters())
		require.NoError(b, err)
		reader := built.open(nil)
		_, _ = io.Copy(io.Discard, reader)
	})
}

// BenchmarkComplete makes a whole call over loopback, the server's work included.
func BenchmarkComplete(b *testing.B) {
	benchmarkWires(b, func(b *testing.B, m *model, request Request) {
		_, err := m.Complete(b.Context(), request)
		require.NoError(b, err)
	})
}

// BenchmarkOpen opens a model once the catalogue is decoded.
func BenchmarkOpen(b *testing.B) {
	cfg := &config.Config{Env: map[string]string{"ANTHROPIC_API_KEY": "key"}}
	catalogue()
	for b.Loop() {
		_, err := Open(cfg, "")
		require.NoError(b, err)
	}
}
