// Package tools holds what an agent can do: the built-in tools, one a file with its description beside it, the
// means to make a tool of a Go function, and the reading of a model's calls.
package tools

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/steadyhands/steadyhands/event"
	"github.com/steadyhands/steadyhands/sandbox"
	"github.com/steadyhands/steadyhands/sandbox/runner/clip"
	"github.com/steadyhands/steadyhands/sandbox/runner/files"
	"github.com/steadyhands/steadyhands/sandbox/runner/mask"
)

// Tool is something that an agent can call.
type Tool interface {
	Spec() event.ToolSpec
	// Run carries out one action. The model's mistakes are outputs; an error asks for a retry.
	Run(ctx context.Context, call Call) (Output, error)
}

// Call is an action with all that a tool may need to carry it out.
type Call struct {
	Action       event.Action
	Conversation string
	// Key is the action's name in the sandbox's journal. A retry has the same one.
	Key      string
	Sandbox  *sandbox.Sandbox
	Settings event.Settings
	// Secrets are given to commands as variables, and masked in what comes back.
	Secrets map[string]string
	Plan    []event.Task
	// Vision is set where the model can see images.
	Vision bool
	// OnOutput, if set, receives output as it comes.
	OnOutput func(string)
}

// Output is what the model reads, and what the conversation records. Result's Action and Tool are the caller's to set.
type Output struct {
	Text   string
	Images []event.Image
	Result event.Result
}

// Traits say what the confirmation gate and crash recovery may assume about a tool.
type Traits struct {
	// ReadOnly tools change nothing. They are repeatable too.
	ReadOnly bool
	// Repeatable tools are called again when a crash cut the first call off.
	Repeatable bool
	// Destructive tools may destroy something, so they count as high risk.
	Destructive bool
}

// Spec describes a tool with these traits.
func (t Traits) Spec(name, description string, schema json.RawMessage) event.ToolSpec {
	return event.ToolSpec{
		Name: name, Description: strings.TrimSpace(description), Schema: schema,
		ReadOnly: t.ReadOnly, Repeatable: t.Repeatable || t.ReadOnly, Destructive: t.Destructive && !t.ReadOnly,
	}
}

func succeeded(text string) Output {
	return Output{Text: text, Result: event.Result{Outcome: event.OutcomeOK}}
}

// failedWith is the output of an action that ran and did not succeed.
func failedWith(format string, args ...any) Output {
	return Output{Text: fmt.Sprintf(format, args...), Result: event.Result{Outcome: event.OutcomeFailed}}
}

// cannotRun is the output of an action that could not begin.
func cannotRun(format string, args ...any) Output {
	return Output{Text: fmt.Sprintf(format, args...), Result: event.Result{Outcome: event.OutcomeError}}
}

// Bound makes text fit for the model: it hides the call's secrets, and only then cuts what is too long.
func (c Call) Bound(text string) string {
	return clip.Text(mask.New(slices.Collect(maps.Values(c.Secrets))).String(text), files.MaxTextBytes)
}
