package agents

import (
	"context"
	"slices"

	"github.com/steadyhands/steadyhands/event"
	"github.com/steadyhands/steadyhands/tools"
)

// Base is an agent that asks the model at each step. Its zero value is the coder.
type Base struct {
	// Role opens the system prompt in place of the coder's way of working. The facts of the conversation follow it.
	Role string
	// Choose, if set, returns a tool, a narrower one, or nil to do without it. It is not asked about the tools with
	// which an agent thinks and ends its turn.
	Choose func(tools.Tool) tools.Tool

	setup Setup
	tools []tools.Tool
}

// essential are the tools that every agent has.
var essential = []string{event.ToolThink, event.ToolAsk, event.ToolFinish, event.ToolDecline}

// Init picks the tools that suit the conversation.
func (b *Base) Init(_ context.Context, setup Setup) error {
	b.setup = setup
	for _, tool := range tools.Builtin() {
		switch name := tool.Spec().Name; {
		case name == event.ToolPatch && !setup.Model.Patches, name == event.ToolDelegate && !setup.CanDelegate:
		case name == event.ToolFinish && len(setup.Settings.OutputSchema) > 0:
			finish, err := tools.Finish(setup.Settings.OutputSchema)
			if err != nil {
				return err
			}
			b.tools = append(b.tools, finish)
		case slices.Contains(essential, name):
			b.tools = append(b.tools, tool)
		default:
			b.take(tool)
		}
	}
	b.tools = append(b.tools, setup.Library.Tools()...)
	b.take(setup.Extra...)
	return nil
}

// TakeMCPTools adds the tools that Choose lets through.
func (b *Base) TakeMCPTools(offered []tools.Tool) { b.take(offered...) }

func (b *Base) take(offered ...tools.Tool) {
	for _, tool := range offered {
		if b.Choose != nil {
			tool = b.Choose(tool)
		}
		if tool != nil {
			b.tools = append(b.tools, tool)
		}
	}
}

// Tools lists the agent's tools.
func (b *Base) Tools() []tools.Tool { return slices.Clip(b.tools) }

// Step asks the model.
func (b *Base) Step(ctx context.Context, turn Turn) (event.Event, error) { return Ask(ctx, turn) }

// Reset does nothing, since Base remembers nothing beside the log.
func (b *Base) Reset() {}
