package tools

import (
	_ "embed"
	"encoding/json"

	"github.com/steadyhands/steadyhands/event"
)

//go:embed delegate.md
var delegateDescription string

// DelegateArgs are the arguments of delegate. An empty Agent means the default one.
type DelegateArgs struct {
	Agent  string                     `json:"agent,omitempty" jsonschema:"The name of the agent to use; by default the coder."`
	Task   string                     `json:"task" jsonschema:"What to do, what is known so far, and what to report."`
	Inputs map[string]json.RawMessage `json:"inputs,omitempty" jsonschema:"Named values that it gets with the task."`
}

func delegateTool() Tool {
	return newTyped(event.ToolDelegate, delegateDescription, Traits{Repeatable: true}, leftToWorkflow[DelegateArgs])
}
