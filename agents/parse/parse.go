// Package parse reads a model's response as text and actions, from native tool calls or from calls written as text.
package parse

import (
	"encoding/json"

	"github.com/steadyhands/steadyhands/event"
	"github.com/steadyhands/steadyhands/llm"
	"github.com/steadyhands/steadyhands/tools"
)

// ResponseParser finds what the model said and the calls that it made.
type ResponseParser interface {
	Parse(response llm.Response) (text string, calls []Call)
}

// ActionParser turns one call into an action. A call that cannot run becomes an action with a Fault.
type ActionParser interface {
	Action(specs []event.ToolSpec, call Call) event.Action
}

// Call is a tool call as the model made it.
type Call struct {
	llm.Call
	// Fault is set where the call is incomplete, however well its arguments read.
	Fault string
}

const cutByLimit = "Your reply reached the limit on output tokens in the middle of this call, so the call did not run. " +
	"Send it again in smaller pieces: write a long file in several parts, for example."

// Native reads the calls that a provider returns as such.
type Native struct{}

// Parse marks the last call of a truncated response, since that is the one that the limit cut.
func (Native) Parse(response llm.Response) (string, []Call) {
	calls := make([]Call, len(response.Calls))
	for i, call := range response.Calls {
		calls[i].Call = call
	}
	if response.Truncated && len(calls) > 0 {
		calls[len(calls)-1].Fault = cutByLimit
	}
	return response.Text, calls
}

// Resolver checks calls against the tools' schemas.
type Resolver struct{}

// Action drops the arguments of an incomplete call, so that nothing can take them for what the model meant.
func (Resolver) Action(specs []event.ToolSpec, call Call) event.Action {
	action := tools.Resolve(specs, call.Name, call.Arguments)
	action.CallID = call.ID
	if call.Fault != "" {
		action.Args, action.Fault = json.RawMessage("{}"), call.Fault
		action.Summary = event.Line(action.Tool+" (incomplete call)", 80)
	}
	return action
}
