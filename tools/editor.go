package tools

import (
	"cmp"
	"context"
	_ "embed"
	"fmt"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/steadyhands/steadyhands/event"
	"github.com/steadyhands/steadyhands/sandbox/runner/files"
)

//go:embed editor.md
var editorDescription string

type (
	editorCommand = files.Op
	lineRange     [2]int
)

var (
	editorCommands  = choiceOf(files.OpView, files.OpCreate, files.OpReplace, files.OpInsert, files.OpUndo)
	lineRangeSchema = &jsonschema.Schema{Type: "array", Items: &jsonschema.Schema{Type: "integer"}, MaxItems: new(2)}
)

type editorArgs struct {
	Command    editorCommand `json:"command"`
	Path       string        `json:"path" jsonschema:"Absolute, or relative to the shell's directory."`
	ViewRange  lineRange     `json:"view_range,omitzero" jsonschema:"For view: the first and last line, from 1. A last line of -1 means the end."`
	FileText   *string       `json:"file_text,omitempty" jsonschema:"For create: the whole content."`
	OldStr     string        `json:"old_str,omitempty" jsonschema:"For str_replace: the exact text to replace."`
	NewStr     string        `json:"new_str,omitempty" jsonschema:"For str_replace and insert: the new text."`
	InsertLine *int          `json:"insert_line,omitempty" jsonschema:"For insert: the line after which the text goes; 0 is the top."`
}

func editorTool() Tool {
	return newTyped(event.ToolEditor, editorDescription, Traits{Repeatable: true}, runEditor)
}

func runEditor(ctx context.Context, call Call, args editorArgs) (Output, error) {
	request, missing := args.request()
	if missing != "" {
		return cannotRun("The %s command needs %s.", args.Command, missing), nil
	}
	request.Images = call.Vision
	return runFiles(ctx, call, request)
}

// request also names an argument that the command needs and lacks.
func (a editorArgs) request() (request files.Request, missing string) {
	request = files.Request{Op: a.Command, Path: a.Path, Old: a.OldStr, Text: a.NewStr}
	switch {
	case a.Path == "":
		missing = "path"
	case a.Command == files.OpView:
		request.Line, request.End = a.ViewRange[0], max(a.ViewRange[1], 0)
	case a.Command == files.OpCreate && a.FileText == nil:
		missing = "file_text"
	case a.Command == files.OpCreate:
		request.Text = *a.FileText
	case a.Command == files.OpReplace && a.OldStr == "":
		missing = "old_str"
	case a.Command == files.OpReplace && a.NewStr == "" && *cmp.Or(a.FileText, new("")) != "":
		missing = "the new text in new_str, not in file_text"
	case a.Command == files.OpInsert && a.InsertLine == nil:
		missing = "insert_line"
	case a.Command == files.OpInsert && a.NewStr == "":
		missing = "new_str"
	case a.Command == files.OpInsert:
		request.Line = *a.InsertLine
	}
	return request, missing
}

// preview cannot read the file, so a replacement's lines are numbered from its own start.
func (a editorArgs) preview() string {
	request, _ := a.request()
	change := files.Change{Path: a.Path, Line: 1, After: request.Text}
	switch a.Command {
	case files.OpCreate:
		change.Created = true
	case files.OpReplace:
		change.Before, change.After = request.Old+"\n", request.Text+"\n"
	case files.OpInsert:
		return fmt.Sprintf("insert after line %d of %s:\n%s", request.Line, a.Path, request.Text)
	default:
		return fmt.Sprintf("%s %s", a.Command, a.Path)
	}
	return unifiedDiff(change)
}
