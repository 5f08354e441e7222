package tools

import (
	"context"
	_ "embed"

	"github.com/steadyhands/steadyhands/event"
)

//go:embed think.md
var thinkDescription string

type thinkArgs struct {
	Thought string `json:"thought"`
}

func thinkTool() Tool {
	return newTyped(event.ToolThink, thinkDescription, Traits{ReadOnly: true}, runThink)
}

func runThink(context.Context, Call, thinkArgs) (Output, error) { return succeeded("Noted."), nil }
