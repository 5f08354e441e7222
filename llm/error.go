package llm

import (
	"fmt"
	"time"

	"github.com/steadyhands/steadyhands/event"
)

// Class says what can be done about a failed call.
type Class string

// The classes of failure.
const (
	Throttled   Class = "throttled"   // wait and try again
	Down        Class = "down"        // a server error, or a cut or stalled stream: wait and try again
	Unreachable Class = "unreachable" // no connection: an outage if the URL has worked before, else a mistake
	Overflow    Class = "overflow"    // the prompt must be made smaller
	NoKey       Class = "no_key"      // the user must supply a key
	Fatal       Class = "fatal"       // no retry can mend it
)

// Error is a failed call. Its message is one plain line that holds no key.
type Error struct {
	Class   Class
	Message string
	// RetryAfter is the least time to wait, if that is known.
	RetryAfter time.Duration
	// Window is the model's context size in tokens, if an overflow tells it.
	Window int
	// BlamesImage is set where the server refuses the request for a picture in it.
	BlamesImage bool
	// Spend is what the provider reported as billed all the same.
	Spend event.Metrics

	// status is the HTTP status, or the one that the error stands for.
	status int
	// quick is set where another try at once is likely to work.
	quick bool
	// refusal is the provider's own wording of a request that it found invalid.
	refusal string
}

func (e *Error) Error() string { return e.Message }

func failure(class Class, format string, args ...any) *Error {
	return &Error{Class: class, Message: fmt.Sprintf(format, args...)}
}
