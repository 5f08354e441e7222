package security

import (
	"encoding/json"
	"strings"

	"github.com/steadyhands/steadyhands/event"
)

// harmlessTools change nothing themselves. A delegate's own actions pass the gate one by one.
var harmlessTools = setOf(event.ToolThink, event.ToolPlan, event.ToolWait, event.ToolAsk, event.ToolFinish,
	event.ToolDecline, event.ToolDelegate, event.ToolGlob)

// arguments holds what the built-in tools take that bears on risk.
type arguments struct {
	Command string          `json:"command"`
	IsInput json.RawMessage `json:"is_input"`
	Path    string          `json:"path"`
	Include string          `json:"include"`
	Patch   string          `json:"patch"`
	Label   string          `json:"security_risk"`
}

// tool inspects the action, and returns the model's own label for it.
func (in *inspection) tool() event.Risk {
	var args arguments
	_ = json.Unmarshal(in.Action.Args, &args) // an argument of the wrong type must not hide the others
	switch name := in.Action.Tool; {
	case in.Tool.External:
		in.externalTool()
	case harmlessTools[name]:
	case name == event.ToolBash:
		in.bash(args)
	case name == event.ToolEditor:
		in.editor(args)
	case name == event.ToolPatch:
		in.patch(args.Patch)
	case name == event.ToolGrep:
		in.prints(args.Path)
		in.prints(args.Include)
		in.searches(args.Path)
	case !in.Tool.ReadOnly:
		in.unknown("calls " + name + " in a way that is not understood")
	}
	return event.Risk(strings.ToUpper(strings.TrimSpace(args.Label)))
}

func (in *inspection) externalTool() {
	switch {
	case in.Tool.ReadOnly:
	case in.Tool.Destructive:
		in.high(in.Action.Tool + " runs outside the sandbox and may destroy something")
	default:
		in.medium(in.Action.Tool + " changes something outside the sandbox")
	}
}

func (in *inspection) bash(args arguments) {
	command := value{text: args.Command}
	if strings.Trim(string(args.IsInput), `"`) != "true" {
		in.script(command, value{})
		return
	}
	if text := strings.TrimSpace(args.Command); text != "" && text != "C-c" {
		// Whatever reads it may be a shell or an interpreter.
		in.medium("sends input to a running program")
		in.script(command, value{})
		in.code(command)
	}
}

func (in *inspection) editor(args arguments) {
	if args.Command != "create" {
		in.prints(args.Path) // an edit's result shows the lines around it
	}
	if args.Command != "view" {
		in.writes(args.Path)
	}
}

func (in *inspection) patch(patch string) {
	for line := range strings.Lines(patch) {
		header, ok := strings.CutPrefix(strings.TrimSpace(line), "***")
		verb, file, named := strings.Cut(header, ":")
		switch {
		case !ok || !named:
		case strings.Contains(strings.ToLower(verb), "delete"):
			in.deletes(strings.TrimSpace(file))
		default:
			in.writes(strings.TrimSpace(file))
		}
	}
	in.medium("edits files")
}
