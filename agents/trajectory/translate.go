package trajectory

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/steadyhands/steadyhands/event"
	"github.com/steadyhands/steadyhands/tools"
)

// noTool names an action that nothing here can carry out.
type noTool string

func (n noTool) Error() string { return "there is no tool for " + string(n) }

// byName are the tools that a trajectory calls through kindMCP.
var byName = []string{event.ToolPatch, event.ToolGlob, event.ToolGrep}

// translate turns a recorded action into ours. Arguments that were wrong then give a Fault now.
func translate(r record) (event.Action, error) {
	tool, args, err := callOf(r)
	if err != nil {
		return event.Action{}, err
	}
	maps.Copy(args, r.Steady.Args)
	return tools.Resolve(builtinSpecs(), tool, string(encode(args))), nil
}

func callOf(r record) (tool string, args fields, err error) {
	code := cmp.Or(get[string](r.Args, "translated_ipython_code"), get[string](r.Args, "code"))
	if literal, ok := strings.CutPrefix(strings.TrimSpace(code), "print(file_editor(**"); ok {
		args, err := readPythonDict(literal)
		return event.ToolEditor, args, err
	}
	switch name := get[string](r.Args, "name"); {
	case r.Action == "write":
		return writeCall(r.Args)
	case r.Action == "edit" && get[string](r.Args, "command") == "":
		return "", nil, noTool("an edit that a model applied")
	case r.Action == kindMCP && slices.Contains(byName, name):
		args = fields{}
		maps.Copy(args, get[fields](r.Args, "arguments"))
		return name, args, nil
	case r.Action == kindMCP:
		return "", nil, noTool(kindMCP + " " + name)
	}
	match, ok := findEquivalent(func(e equivalent) bool { return e.kind == r.Action })
	if !ok {
		return "", nil, noTool(r.Action)
	}
	args = fields{}
	for theirs, ours := range match.args {
		if r.Args.has(theirs) {
			args[ours] = r.Args[theirs]
		}
	}
	return match.tool, args, adjust(r, args)
}

// adjust mends what differs between an action and its tool beyond the names of arguments.
func adjust(r record, args fields) error {
	switch r.Action {
	case "run":
		if !args.has("command") {
			return fmt.Errorf("the %s action has no command", r.Action)
		}
		// OpenHands' timeout leaves the command running, as our wait does.
		if r.Timeout > 0 {
			args["wait"] = encode(r.Timeout)
		}
	case "read":
		args["command"] = encode("view")
	case "task_tracking":
		if args.has("task_list") {
			args["task_list"] = encode(planOf(get[[]event.Task](args, "task_list")))
		}
	case "finish":
		outputs := get[fields](args, "outputs")
		args["message"] = encode(cmp.Or(get[string](args, "message"), get[string](r.Args, "thought"), get[string](outputs, "content"), "Done."))
		if len(outputs) == 0 {
			delete(args, "outputs")
		}
	case "reject":
		args["reason"] = encode(cmp.Or(get[string](args, "reason"), get[string](get[fields](r.Args, "outputs"), "reason"), "Declined."))
	}
	return nil
}

func planOf(tasks []event.Task) []event.Task {
	plan := []event.Task{}
	for _, task := range tasks {
		task.Status = cmp.Or(task.Status, "todo")
		plan = append(plan, task)
	}
	return plan
}

// writeCall makes a command of a write, because that replaces a file and the editor's create does not.
func writeCall(args fields) (string, fields, error) {
	if end := get[*int](args, "end"); get[int](args, "start") > 0 || end != nil && *end != -1 {
		return "", nil, noTool("a write to some lines of a file")
	}
	quote := func(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }
	file := get[string](args, "path")
	command := fmt.Sprintf("mkdir -p -- %s && printf %%s %s > %s", quote(path.Dir(file)), quote(get[string](args, "content")), quote(file))
	return event.ToolBash, fields{"command": encode(command)}, nil
}
