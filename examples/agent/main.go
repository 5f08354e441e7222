// Agent is an agent written in Go: its first step is fixed, and the model takes the rest. It uses the Temporal
// service at TEMPORAL_ADDRESS.
package main

import (
	"context"
	"fmt"
	"log"

	"github.com/steadyhands/steadyhands"
	"github.com/steadyhands/steadyhands/agents"
	"github.com/steadyhands/steadyhands/event"
	"github.com/steadyhands/steadyhands/tools"
)

// triager gets Init, Tools, TakeMCPTools and Reset from Base.
type triager struct{ agents.Base }

func init() {
	agents.Register("triager", "Ranks the TODO comments.", func() agents.Agent { return &triager{} })
}

func (t *triager) SystemMessage() string {
	return "You rank a project's TODO comments by urgency, and report the ranking with finish."
}

// Step keeps nothing in the agent, since a fresh instance may take the next one. The memory says how far it has got.
func (t *triager) Step(ctx context.Context, turn agents.Turn) (event.Event, error) {
	if turn.Memory.Ledger().Local.Steps > 0 {
		return agents.Ask(ctx, turn)
	}
	search := tools.Resolve(turn.Memory.System().System.Tools, event.ToolBash, `{"command": "grep -rn TODO ."}`)
	return event.Event{Reply: &event.Reply{Actions: []event.Action{search}}}, nil
}

func run(ctx context.Context) error {
	conversation, err := steadyhands.New(ctx, steadyhands.Options{
		Task:     "Which TODO comes first?",
		Settings: steadyhands.Settings{Workspace: ".", Agent: "triager"},
	})
	if err != nil {
		return err
	}
	defer conversation.Close()
	status, err := conversation.Run(ctx)
	fmt.Println(status.State, status.Answer)
	return err
}

func main() {
	if err := run(context.Background()); err != nil {
		log.Fatal(err)
	}
}
