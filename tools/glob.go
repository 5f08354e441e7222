package tools

import (
	"context"
	_ "embed"

	"github.com/steadyhands/steadyhands/event"
	"github.com/steadyhands/steadyhands/sandbox/runner/files"
)

//go:embed glob.md
var globDescription string

type globArgs struct {
	Pattern string `json:"pattern" jsonschema:"For example *_test.go or src/**/*.{ts,tsx}"`
	Path    string `json:"path,omitempty" jsonschema:"The directory to search; by default the workspace."`
}

func globTool() Tool {
	return newTyped(event.ToolGlob, globDescription, Traits{ReadOnly: true}, runGlob)
}

func runGlob(ctx context.Context, call Call, args globArgs) (Output, error) {
	return runFiles(ctx, call, files.Request{Op: files.OpGlob, Path: args.Path, Pattern: args.Pattern})
}
