package trajectory

import (
	"encoding/json"
	"maps"

	"github.com/steadyhands/steadyhands/event"
)

// recordOf writes an action as OpenHands' nearest one. translate is its reverse.
func recordOf(action event.Action, thought string) record {
	r := record{Source: fromAgent, Message: action.Summary, Args: fields{"thought": encode(thought)}}
	args := fields{}
	_ = json.Unmarshal(action.Args, &args) // Args is always an object
	viewing := action.Tool == event.ToolEditor && get[string](args, "command") == "view"
	match, ok := findEquivalent(func(e equivalent) bool { return e.tool == action.Tool && viewing == (e.kind == "read") })
	switch {
	case ok:
		r.Action = match.kind
		moveArguments(&r, match, args)
	case action.Tool == event.ToolAsk:
		r.Action, r.Args = "message", fields{"content": encode(get[string](args, "question")), "wait_for_response": encode(true)}
	case action.Tool == event.ToolDelegate:
		inputs := fields{"task": encode(get[string](args, "task"))}
		maps.Copy(inputs, get[fields](args, "inputs"))
		r.Action, r.Args["agent"], r.Args["inputs"] = "delegate", encode(get[string](args, "agent")), encode(inputs)
	default:
		r.Action, r.Args["name"], r.Args["arguments"] = kindMCP, encode(action.Tool), encode(args)
	}
	return r
}

func moveArguments(r *record, match equivalent, args fields) {
	for theirs, ours := range match.args {
		// OpenHands' outputs are an object, and ours are any JSON.
		if args.has(ours) && (ours != "outputs" || get[fields](args, ours) != nil) {
			r.Args[theirs] = args[ours]
			delete(args, ours)
		}
	}
	switch match.tool {
	case event.ToolBash:
		r.Timeout, r.Args["command"] = get[float64](args, "wait"), encode(get[string](r.Args, "command"))
		delete(args, "wait")
	case event.ToolEditor:
		r.Args["impl_source"] = encode("oh_aci")
		delete(args, "command")
	}
	r.Steady.Args = args
}

// observationOf writes the result of the action that was written as r.
func observationOf(r record, e event.Event) record {
	result := e.Result
	succeeded := result.Outcome == event.OutcomeOK
	o := record{Source: fromAgent, Observation: r.Action, Content: &e.Text, Extras: fields{}, Steady: annex{Outcome: result.Outcome}}
	copyArguments := func(names ...string) {
		for _, name := range names {
			if r.Args.has(name) {
				o.Extras[name] = r.Args[name]
			}
		}
	}
	switch {
	case result.Outcome == event.OutcomeRejected:
		o.Observation = "user_rejected"
	case !succeeded && result.Outcome != event.OutcomeFailed && result.Outcome != event.OutcomeRunning:
		o.Observation = "error"
	case r.Action == "run":
		code := -1
		if result.ExitCode != nil {
			code = *result.ExitCode
		}
		copyArguments("command")
		o.Extras["metadata"], o.Success = encode(fields{"exit_code": encode(code)}), &succeeded
	case r.Action == "edit" && result.Diff != "":
		o.Extras["diff"] = encode(result.Diff)
		fallthrough
	case r.Action == "edit", r.Action == "read":
		copyArguments("path", "impl_source")
	case r.Action == "task_tracking":
		copyArguments("command", "task_list")
	case r.Action == kindMCP:
		o.Observation = "mcp"
		copyArguments("name", "arguments")
	case r.Action == "delegate":
		o.Extras["outputs"] = encode(fields{"content": encode(e.Text)})
	case r.Action != "think":
		o.Observation = "null"
	}
	return o
}
