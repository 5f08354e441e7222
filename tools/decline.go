package tools

import (
	"context"
	_ "embed"

	"github.com/steadyhands/steadyhands/event"
)

//go:embed decline.md
var declineDescription string

type declineArgs struct {
	Reason string `json:"reason"`
}

func declineTool() Tool {
	return newTyped(event.ToolDecline, declineDescription, Traits{ReadOnly: true}, runDecline)
}

func runDecline(_ context.Context, _ Call, args declineArgs) (Output, error) {
	return endTurn("You declined the task.", event.Ending{State: event.Rejected, Message: args.Reason}), nil
}
