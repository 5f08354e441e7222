package tools

import (
	"context"
	_ "embed"

	"github.com/steadyhands/steadyhands/event"
	"github.com/steadyhands/steadyhands/sandbox/runner/files"
)

//go:embed grep.md
var grepDescription string

type grepArgs struct {
	Pattern       string `json:"pattern" jsonschema:"A regular expression in RE2 syntax, matched line by line."`
	Path          string `json:"path,omitempty" jsonschema:"The file or directory to search; by default the workspace."`
	Include       string `json:"include,omitempty" jsonschema:"Search only the files that match this glob, such as *.{c,h}"`
	CaseSensitive bool   `json:"case_sensitive,omitempty"`
}

func grepTool() Tool {
	return newTyped(event.ToolGrep, grepDescription, Traits{ReadOnly: true}, runGrep)
}

func runGrep(ctx context.Context, call Call, args grepArgs) (Output, error) {
	return runFiles(ctx, call, files.Request{
		Op: files.OpGrep, Path: args.Path, Pattern: args.Pattern, Include: args.Include, CaseSensitive: args.CaseSensitive,
	})
}
