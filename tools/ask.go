package tools

import (
	"context"
	_ "embed"

	"github.com/steadyhands/steadyhands/event"
)

//go:embed ask.md
var askDescription string

// Unattended is what the agent hears when it turns to a user who is not there.
const Unattended = "Nobody is here to answer. Use your judgement and go on. When the task is done, call finish, and mention what you assumed."

type askArgs struct {
	Question string `json:"question"`
}

func askTool() Tool {
	return newTyped(event.ToolAsk, askDescription, Traits{ReadOnly: true}, runAsk)
}

func runAsk(_ context.Context, call Call, args askArgs) (Output, error) {
	if call.Settings.IsHeadless() {
		return succeeded(Unattended), nil
	}
	return endTurn("The user has your question. The answer comes as their next message.",
		event.Ending{State: event.AwaitingInput, Message: args.Question}), nil
}
