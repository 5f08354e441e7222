// Package agents holds the Agent interface and its registry, the built-in agents, and the library of instructions,
// skills and Markdown agents that a user and a workspace supply.
package agents

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/steadyhands/steadyhands/agents/memory"
	"github.com/steadyhands/steadyhands/event"
	"github.com/steadyhands/steadyhands/llm"
	"github.com/steadyhands/steadyhands/tools"
)

// Agent decides what to do next. Any worker may make a fresh instance for any step, so whatever must last belongs in
// the log, which Step reads through Turn.Memory. Embed Base to write only what differs from the coder.
type Agent interface {
	// Init is called once for an instance, before anything else.
	Init(ctx context.Context, setup Setup) error
	// SystemMessage and Tools are stored as event 0 when a conversation starts.
	SystemMessage() string
	Tools() []tools.Tool
	// TakeMCPTools offers the tools of the user's MCP servers.
	TakeMCPTools(offered []tools.Tool)
	// Step returns a reply whose actions come from tools.Resolve. It returns the model's errors as they are.
	Step(ctx context.Context, turn Turn) (event.Event, error)
	// Reset is called after a rewind.
	Reset()
}

// Setup is what an agent knows about its conversation.
type Setup struct {
	Settings event.Settings
	Model    llm.Info
	// Workspace is the folder as commands see it.
	Workspace string
	// Library is nil on a worker that only steps.
	Library     *Library
	CanDelegate bool
	// Extra are the tools of an SDK program.
	Extra []tools.Tool
}

// Turn is what an agent needs for one step.
type Turn struct {
	Conversation string
	Settings     event.Settings
	Memory       *memory.Memory
	Model        llm.Model
	// OnText receives the reply as it comes, and OnRestart says to drop what came so far. Both may be nil.
	OnText    func(delta string)
	OnRestart func()
}

// Open makes event 0 for the named agent, which is a registered one or one of the library's. It also returns the model
// that the agent asks for, if any.
func Open(ctx context.Context, name string, setup Setup, mcp []tools.Tool) (system event.Event, model string, err error) {
	agent, steps, model, err := setup.Library.agent(name)
	if err != nil {
		return event.Event{}, "", err
	}
	if err := agent.Init(ctx, setup); err != nil {
		return event.Event{}, "", fmt.Errorf("set up the agent: %w", err)
	}
	agent.TakeMCPTools(mcp)
	specs, err := specsOf(agent.Tools())
	if err != nil {
		return event.Event{}, "", err
	}
	return event.Event{
		Kind:   event.KindSystem,
		Text:   agent.SystemMessage(),
		System: &event.System{Agent: steps, Tools: specs, Skills: setup.Library.triggered(), Workspace: setup.Workspace},
	}, model, nil
}

func specsOf(offered []tools.Tool) ([]event.ToolSpec, error) {
	var specs []event.ToolSpec
	for _, tool := range offered {
		spec := tool.Spec()
		if slices.ContainsFunc(specs, func(other event.ToolSpec) bool { return other.Name == spec.Name }) {
			return nil, fmt.Errorf("two tools are named %q: rename one", spec.Name)
		}
		specs = append(specs, spec)
	}
	return specs, nil
}

// TaskMessage is the first user message: the task, and the named values that come with it.
func TaskMessage(task string, inputs map[string]json.RawMessage) string {
	if len(inputs) == 0 {
		return task
	}
	var message strings.Builder
	message.WriteString(task + "\n\nInputs, as JSON:")
	for _, name := range slices.Sorted(maps.Keys(inputs)) {
		fmt.Fprintf(&message, "\n- %s: %s", name, inputs[name])
	}
	return message.String()
}

// Number gives a reply's actions their ids. It keeps a provider's call id unless that is missing or in use.
func Number(reply *event.Event, m *memory.Memory) {
	if reply.Reply == nil {
		return
	}
	given := map[string]bool{"": true}
	taken := func(callID string) bool {
		_, inView := m.ToolOf(callID)
		return inView || given[callID]
	}
	for i := range reply.Reply.Actions {
		action := &reply.Reply.Actions[i]
		action.ID = m.Ledger().LastAction + 1 + i
		for n := action.ID; taken(action.CallID); n++ {
			// Nine letters and digits, which is all that the strictest providers take.
			action.CallID = fmt.Sprintf("act%06d", n)
		}
		given[action.CallID] = true
	}
}
