package agents

import (
	"context"
	_ "embed"
	"encoding/json"

	"github.com/steadyhands/steadyhands/event"
	"github.com/steadyhands/steadyhands/tools"
)

var (
	//go:embed prompts/explorer.md
	explorerRole string
	//go:embed prompts/viewer.json
	viewerSchema []byte
)

func newExplorer() Agent { return &Base{Role: explorerRole, Choose: readOnly} }

// readOnly keeps what changes nothing. A delegate could write, so there is none.
func readOnly(tool tools.Tool) tools.Tool {
	switch spec := tool.Spec(); {
	case spec.Name == event.ToolEditor:
		return viewer{tool}
	case spec.Name == event.ToolDelegate, spec.Name == event.ToolWait, !spec.ReadOnly:
		return nil
	}
	return tool
}

// viewer is the editor with view as its only command. Its schema makes tools.Resolve refuse the others.
type viewer struct{ editor tools.Tool }

func (v viewer) Spec() event.ToolSpec {
	spec := v.editor.Spec()
	spec.Description = "Show a file with line numbers, or list a folder. You cannot change files."
	spec.Schema, spec.ReadOnly = json.RawMessage(viewerSchema), true
	return spec
}

// Run checks the action again, because a custom agent need not have resolved it.
func (v viewer) Run(ctx context.Context, call tools.Call) (tools.Output, error) {
	action := tools.Resolve([]event.ToolSpec{v.Spec()}, call.Action.Tool, string(call.Action.Args))
	if action.Fault != "" {
		return tools.Output{Text: action.Fault, Result: event.Result{Outcome: event.OutcomeError}}, nil
	}
	call.Action.Args = action.Args
	return v.editor.Run(ctx, call)
}
