package tools

import (
	"context"
	_ "embed"
	"time"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/steadyhands/steadyhands/event"
)

//go:embed wait.md
var waitDescription string

// MaxWait is the longest that one call of wait sleeps.
const MaxWait = 30 * 24 * time.Hour

// Seconds is how long to wait.
type Seconds float64

var secondsSchema = &jsonschema.Schema{Type: "number", Minimum: new(0.0), Maximum: new(MaxWait.Seconds())}

// WaitArgs are the arguments of wait.
type WaitArgs struct {
	Seconds Seconds `json:"seconds"`
	Reason  string  `json:"reason,omitempty" jsonschema:"What you are waiting for; the user sees it."`
}

// WaitFor returns how long an action of wait asks to sleep.
func WaitFor(a event.Action) time.Duration {
	seconds := min(max(float64(argumentsOf[WaitArgs](a).Seconds), 0), MaxWait.Seconds())
	return time.Duration(seconds * float64(time.Second))
}

func waitTool() Tool {
	return newTyped(event.ToolWait, waitDescription, Traits{ReadOnly: true}, leftToWorkflow[WaitArgs])
}

// leftToWorkflow is the Run of the tools that the workflow carries out itself, with a timer or a child.
func leftToWorkflow[A any](_ context.Context, call Call, _ A) (Output, error) {
	return cannotRun("%s works only within a conversation's workflow.", call.Action.Tool), nil
}
