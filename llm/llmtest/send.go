package llmtest

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"
	"unicode/utf8"
)

type object = map[string]any

// dialect is one wire format.
type dialect struct {
	parse   func(*Request) error
	stream  func(*events, answer)
	whole   func(answer) object
	failure func(Reply) object
}

var dialects = map[Wire]dialect{
	Chat:      {parseChat, streamChat, wholeChat, openAIFailure},
	Responses: {parseResponses, streamResponses, wholeResponses, openAIFailure},
	Anthropic: {parseAnthropic, streamAnthropic, wholeAnthropic, anthropicFailure},
}

// answer is a reply with its ids, signature and usage filled in.
type answer struct {
	Reply
	id, model, signature string
}

func newAnswer(request Request, reply Reply) answer {
	a := answer{Reply: reply, id: fmt.Sprint(request.Number), model: request.Model, signature: request.signature()}
	a.Calls = slices.Clone(reply.Calls)
	output := len(reply.Text) + len(reply.Reasoning)
	for i, call := range a.Calls {
		output += len(call.Arguments)
		if call.ID == "" {
			a.Calls[i].ID = request.callID(i, reply.Reasoning != "")
		}
	}
	if a.Usage == nil {
		a.Usage = &Usage{Input: request.Tokens, Cached: request.Repeated / bytesPerToken,
			Output: output/bytesPerToken + 1, Reasoning: len(reply.Reasoning) / bytesPerToken}
	}
	return a
}

// events is a stream of server-sent events, with the place marked where it may be interrupted.
type events struct {
	bytes.Buffer
	middle int
}

// add sends an event under the name in its type field, if it has one.
func (e *events) add(data object) {
	if name, named := data["type"]; named {
		fmt.Fprintf(e, "event: %s\n", name)
	}
	fmt.Fprintf(e, "data: %s\n\n", toJSON(data))
}

// markMiddle marks this place, unless an earlier one is marked.
func (e *events) markMiddle() {
	if e.middle == 0 {
		e.middle = e.Len()
	}
}

func (s *Server) send(ctx context.Context, w http.ResponseWriter, request Request, reply Reply) {
	if reply.Delay > 0 && !await(ctx, s, time.After(reply.Delay)) || reply.Hold != nil && !await(ctx, s, reply.Hold) {
		return
	}
	wire := dialects[request.Wire]
	w.Header().Set("Content-Type", "application/json")
	maps.Copy(w.Header(), reply.Header)
	switch {
	case reply.Status != 0:
		if reply.Body == "" {
			reply.Body = toJSON(wire.failure(reply))
		}
		w.WriteHeader(reply.Status)
		_, _ = io.WriteString(w, reply.Body)
	case reply.Unstreamed:
		_, _ = io.WriteString(w, toJSON(wire.whole(newAnswer(request, reply))))
	default:
		var stream events
		stream.WriteString(strings.Repeat(": keep-alive\n\n", reply.KeepAlives))
		wire.stream(&stream, newAnswer(request, reply))
		s.sendStream(ctx, w, &stream, reply)
	}
}

func (s *Server) sendStream(ctx context.Context, w http.ResponseWriter, stream *events, reply Reply) {
	w.Header().Set("Content-Type", "text/event-stream")
	if reply.Cut || reply.Stall || reply.Pause != nil {
		_, _ = w.Write(stream.Next(stream.middle))
		_ = http.NewResponseController(w).Flush()
		if reply.Cut || !await(ctx, s, reply.Pause) {
			return
		}
	}
	_, _ = stream.WriteTo(w)
}

// await reports whether ready came before the client left or the server closed.
func await[T any](ctx context.Context, s *Server, ready <-chan T) bool {
	select {
	case <-ready:
		return true
	case <-ctx.Done():
	case <-s.closed:
	}
	return false
}

// halves splits text between two characters, so that clients have to join deltas.
func halves(text string) []string {
	at := len(text) / 2
	for at > 0 && !utf8.RuneStart(text[at]) {
		at--
	}
	return slices.DeleteFunc([]string{text[:at], text[at:]}, func(half string) bool { return half == "" })
}
