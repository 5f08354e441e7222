package tools

import (
	"context"
	_ "embed"

	"github.com/steadyhands/steadyhands/event"
	"github.com/steadyhands/steadyhands/sandbox/runner/files"
)

//go:embed patch.md
var patchDescription string

type patchArgs struct {
	Patch string `json:"patch" jsonschema:"The whole patch, from its first marker line to its last."`
}

func patchTool() Tool {
	return newTyped(event.ToolPatch, patchDescription, Traits{Repeatable: true}, runPatch)
}

func runPatch(ctx context.Context, call Call, args patchArgs) (Output, error) {
	return runFiles(ctx, call, files.Request{Op: files.OpPatch, Text: args.Patch})
}
