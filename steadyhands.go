// Package steadyhands runs coding agents that cannot be lost, from a Go program.
//
// A [Conversation] drives the same Temporal workflow as the command line. With [Options.Server] set to
// embedded.Temporal it needs nothing but a model and Docker; without that import the program does not link the
// Temporal server. [Register] and [StartChild] bring conversations to a Temporal worker of your own.
package steadyhands

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/google/jsonschema-go/jsonschema"
	temporal "go.temporal.io/sdk/client"

	"github.com/steadyhands/steadyhands/config"
	"github.com/steadyhands/steadyhands/event"
	"github.com/steadyhands/steadyhands/tools"
	"github.com/steadyhands/steadyhands/workflows"
)

type (
	// Settings names a conversation's agent, model, workspace, sandbox, limits and confirmation policy.
	Settings = event.Settings
	// Status is where a conversation stands, and its result once it has ended.
	Status = event.Status
	// Event is one entry of a conversation's log.
	Event = event.Event
	// Resumption raises a conversation's limits, or changes its model.
	Resumption = workflows.Resumption
	// LLM is a model with its URL and key.
	LLM = config.Model
	// Tool is something that an agent can call.
	Tool = tools.Tool
	// Traits say what the confirmation gate and crash recovery may assume about a tool.
	Traits = tools.Traits
)

// Options describes a conversation, and where it runs.
type Options struct {
	// ID names the conversation. A program that is run again with the same one goes on where it was. By default
	// it is made up.
	ID string
	// Task, if set, is the first message. It is sent once, however often the program runs.
	Task string
	// Settings count when the conversation begins. The configuration fills in what they leave empty.
	Settings Settings

	// LLM takes the place of the configuration's default model. Its key never leaves this process but for its URL.
	LLM LLM
	// Tools are offered to the agent beside its own.
	Tools []Tool
	// Config is by default what the command line would read from the environment and the home.
	Config *config.Config

	// Server starts a Temporal service for this conversation alone, in the folder that it is given. Set it to
	// embedded.Temporal.
	Server func(ctx context.Context, dir string) (connection temporal.Client, stop func() error, err error)
	// Temporal is a connection to an outside service, which stays the caller's to close. Without it and without
	// Server, TEMPORAL_ADDRESS and its kin name the service.
	Temporal temporal.Client
	// Remote leaves the work to the workers of the configured task queue, whose store this program must share.
	// Otherwise a worker in this process does it.
	Remote bool

	// OnEvent and OnText are called by Run and Stream, on their goroutine.
	OnEvent func(Event)
	OnText  func(Text)
	// OnConfirm decides on an action that waits for confirmation. Without it, Run returns and the action waits.
	OnConfirm func(context.Context, event.Action) Decision
}

// Decision answers a request for confirmation. The zero value refuses the action and stops the conversation.
type Decision struct {
	Approve bool
	// Reason tells the agent why the action is refused, and lets it go on.
	Reason string
}

// NewTool makes a tool of a function, which runs in this process and not in the sandbox. The schema is derived from
// the struct A, as [tools.Func] describes. Unless its traits make it repeatable, it is called at most once for an action.
func NewTool[A any](name, description string, traits Traits, run func(context.Context, A) (string, error)) Tool {
	return tools.Func(name, description, traits, run)
}

// SchemaOf derives a value for Settings.OutputSchema from a type. It panics on a type that JSON cannot hold.
func SchemaOf[T any]() json.RawMessage {
	schema, err := jsonschema.For[T](nil)
	if err != nil {
		panic(fmt.Sprintf("steadyhands: %v", err))
	}
	text, _ := json.Marshal(schema) // a derived schema holds nothing that JSON cannot
	return text
}

// Outputs decodes what a conversation finished with.
func Outputs[T any](status Status) (outputs T, err error) {
	if status.State != event.Finished {
		return outputs, fmt.Errorf("conversation %s has no outputs, since it is %s: %s", status.ID, status.State, status.Reason)
	}
	if err := json.Unmarshal(status.Outputs, &outputs); err != nil {
		return outputs, fmt.Errorf("reading the outputs of conversation %s: %w; require their shape with Settings.OutputSchema", status.ID, err)
	}
	return outputs, nil
}
