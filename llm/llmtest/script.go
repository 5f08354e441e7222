package llmtest

import (
	"encoding/json"
	"fmt"
	"net/http"
	"sync/atomic"
	"time"
)

// Script decides the reply to each valid request. It may be called from several goroutines at once.
type Script func(Request) Reply

// Replies answers with replies[request.Turn], so a request that is retried gets the same reply again.
// Past the end it answers with an error that no client retries.
func Replies(replies ...Reply) Script {
	return func(r Request) Reply {
		if r.Turn >= len(replies) {
			return Fail(http.StatusBadRequest, fmt.Sprintf("the script has no reply for turn %d", r.Turn))
		}
		return replies[r.Turn]
	}
}

// Sequence answers valid requests in the order of their arrival, whatever they hold. The last reply repeats.
func Sequence(replies ...Reply) Script {
	var served atomic.Int64
	return func(Request) Reply { return replies[min(int(served.Add(1)), len(replies))-1] }
}

// Reply is what the model says, and how it reaches the client.
type Reply struct {
	Text  string
	Calls []Call
	// Reasoning is sent signed. Later requests are refused unless it comes back with this reply's calls.
	Reasoning string
	// Truncated ends the reply as if it had run out of output tokens.
	Truncated bool
	// Usage is by default a token for every four bytes. The prefix shared with the previous request counts as cached.
	Usage *Usage

	// Status, if not 0, is sent with Body in place of a reply. An empty Body becomes the wire's error object
	// with Text as its message and Code as its code.
	Status     int
	Body, Code string
	Header     http.Header

	// Delay and Hold come before the first byte. Hold lasts until the channel is closed.
	Delay time.Duration
	Hold  <-chan struct{}
	// Pause, Stall and Cut come after the text and in the middle of the first call's arguments. Pause lasts until
	// the channel is closed and Stall until the client leaves. Cut ends the stream as if it were whole.
	Pause      <-chan struct{}
	Stall, Cut bool
	// KeepAlives is the number of comment lines before the first event.
	KeepAlives int
	// Unstreamed sends one JSON document although a stream was asked for.
	Unstreamed bool
}

// Call is a tool call. The server numbers a reply's call that has no ID.
type Call struct {
	ID, Name, Arguments string
}

// Usage counts tokens. Input includes Cached and CacheWrite, and Output includes Reasoning.
type Usage struct {
	Input, Cached, CacheWrite, Output, Reasoning int
}

// Args is a short way to write a call's arguments.
type Args map[string]any

// Say is a reply of text alone.
func Say(text string) Reply { return Reply{Text: text} }

// Use is a reply that calls one tool. A string is sent as the arguments as it is, anything else as JSON.
func Use(tool string, arguments any) Reply { return Reply{}.And(tool, arguments) }

// And adds one more call to a reply.
func (r Reply) And(tool string, arguments any) Reply {
	raw, isText := arguments.(string)
	if !isText {
		raw = toJSON(arguments)
	}
	r.Calls = append(r.Calls[:len(r.Calls):len(r.Calls)], Call{Name: tool, Arguments: raw})
	return r
}

// Bash is a reply that runs a command.
func Bash(command string) Reply { return Use("execute_bash", Args{"command": command}) }

// Finish is a reply that ends the task.
func Finish(message string) Reply { return Use("finish", Args{"message": message}) }

// Fail is an HTTP error.
func Fail(status int, message string) Reply { return Reply{Status: status, Text: message} }

// Throttle is a 429 with a Retry-After header.
func Throttle(retryAfter time.Duration) Reply {
	reply := Fail(http.StatusTooManyRequests, "Rate limit reached.")
	reply.Header = http.Header{"Retry-After": {fmt.Sprint(retryAfter.Seconds())}}
	return reply
}

func toJSON(value any) string {
	data, err := json.Marshal(value)
	if err != nil {
		panic(fmt.Sprintf("llmtest: %v", err))
	}
	return string(data)
}
