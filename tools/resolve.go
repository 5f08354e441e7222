package tools

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/steadyhands/steadyhands/event"
)

// The limits on one call's arguments. The lower one is for the tools whose arguments enter the workflow's history.
const (
	MaxArgumentBytes        = 8 << 20
	MaxControlArgumentBytes = 256 << 10
)

// toolAliases are names that models know from other agents.
var toolAliases = map[string]string{
	"terminal":                    event.ToolBash,
	"bash":                        event.ToolBash,
	"file_editor":                 event.ToolEditor,
	"str_replace_based_edit_tool": event.ToolEditor,
	"task":                        event.ToolDelegate,
}

// argumentAliases are the like for arguments. One that maps to "" is dropped.
var argumentAliases = map[string]map[string]string{
	event.ToolBash:     {"description": ""},
	event.ToolEditor:   {"insert_text": "new_str", "old_string": "old_str", "new_string": "new_str", "file_path": "path"},
	event.ToolPatch:    {"input": "patch"},
	event.ToolDelegate: {"prompt": "task", "subagent_type": "agent", "description": ""},
	event.ToolFinish:   {"task_completed": ""},
}

// Resolve turns a call as the model wrote it into an action. Either the action has a Fault, which tells the model
// what to mend, or its Args fit the tool's schema and name each argument once, as the schema spells it.
func Resolve(specs []event.ToolSpec, name, rawArguments string) event.Action {
	action := event.Action{Args: json.RawMessage("{}")}
	spec, known := findSpec(specs, name)
	if known {
		action.Tool = spec.Name
		resolveArguments(&action, spec, rawArguments)
	} else {
		action.Tool = ValidName(name)
		action.Fault = fmt.Sprintf("There is no tool named %q. The tools are: %s.", event.Line(name, 100), toolNames(specs))
		if args, err := readArguments(rawArguments); err == nil && len(rawArguments) <= MaxControlArgumentBytes {
			action.Args = args.encode()
		}
	}
	if action.Fault != "" {
		action.Summary = event.Line("invalid call of "+action.Tool, summaryBytes)
	}
	return action
}

func findSpec(specs []event.ToolSpec, name string) (event.ToolSpec, bool) {
	bare := strings.TrimPrefix(strings.TrimSpace(name), "functions.")
	for _, candidate := range []string{name, bare, strings.ToLower(bare), toolAliases[strings.ToLower(bare)]} {
		for _, spec := range specs {
			if spec.Name == candidate {
				return spec, true
			}
		}
	}
	return event.ToolSpec{}, false
}

func toolNames(specs []event.ToolSpec) string {
	names := make([]string, len(specs))
	for i, spec := range specs {
		names[i] = spec.Name
	}
	return strings.Join(names, ", ")
}

func argumentLimit(tool string) int {
	switch tool {
	case event.ToolPlan, event.ToolWait, event.ToolDelegate, event.ToolAsk, event.ToolFinish, event.ToolDecline:
		return MaxControlArgumentBytes
	}
	return MaxArgumentBytes
}

func resolveArguments(action *event.Action, spec event.ToolSpec, raw string) {
	if limit := argumentLimit(spec.Name); len(raw) > limit {
		action.Fault = fmt.Sprintf("The arguments take %d bytes, and the limit for %s is %d. Send less, or put the bulk in files.", len(raw), spec.Name, limit)
		return
	}
	args, err := readArguments(raw)
	if err != nil {
		action.Fault = fmt.Sprintf("The arguments are not a valid JSON object: %v. Call %s again.", err, spec.Name)
		return
	}
	schema := parseSchema(spec.Schema)
	if args, err = schema.normalise(spec, args); err == nil {
		action.Args = args.encode()
		err = schema.check(spec, args, action.Args)
	}
	if err != nil {
		action.Fault = fmt.Sprintf("Invalid call of %s: %v.%s", spec.Name, err, schema.usage())
		return
	}
	action.Summary = summarise(*action, args)
}

// normalise gives each argument its declared name and type, and drops those that say nothing.
func (p *parsedSchema) normalise(spec event.ToolSpec, args arguments) (arguments, error) {
	root := p.shape(p.root)
	var kept arguments
	for _, arg := range args {
		name := declaredName(root, spec, arg.name)
		property := p.shape(root.property(name)...)
		value := p.coerce(arg.value, property)
		if name == "" || property.omits(value) || name == RiskArgument && arg.value == string(event.RiskUnknown) {
			continue
		}
		if property == nil && isStray(spec, name, value) {
			continue
		}
		// Go's decoder ignores letter case, so with both the gate could read one and the tool the other.
		if slices.ContainsFunc(kept, func(k argument) bool {
			return k.name == name || property == nil && strings.EqualFold(k.name, name)
		}) {
			return nil, fmt.Errorf("%s is given twice", event.Line(name, 100))
		}
		kept = append(kept, argument{name, value})
	}
	return p.withDefaults(kept), nil
}

// withDefaults fills in the required arguments that have a default, as schemas made by zod have them.
func (p *parsedSchema) withDefaults(args arguments) arguments {
	for _, name := range p.root.Required {
		property := p.root.Properties[name]
		if _, given := args.get(name); !given && property != nil {
			if value, ok := decodeValue(string(property.Default)); ok {
				args = append(args, argument{name, value})
			}
		}
	}
	return args
}

func declaredName(root shape, spec event.ToolSpec, name string) string {
	if root.property(name) != nil {
		return name
	}
	for _, schema := range root {
		for _, declared := range slices.Sorted(maps.Keys(schema.Properties)) {
			if strings.EqualFold(declared, name) {
				return declared
			}
		}
	}
	if alias, ok := argumentAliases[spec.Name][name]; ok && !spec.External {
		return alias
	}
	return name
}

// isStray reports whether an undeclared argument can go without loss: a label that other agents add to every call,
// or an option of theirs that is switched off.
func isStray(spec event.ToolSpec, name string, value any) bool {
	if strings.EqualFold(name, "summary") || strings.EqualFold(name, RiskArgument) {
		return true
	}
	return !spec.External && (value == nil || value == false || value == "false")
}

func (p *parsedSchema) check(spec event.ToolSpec, args arguments, encoded json.RawMessage) error {
	for _, arg := range args {
		if !spec.External && p.root.Properties[arg.name] == nil {
			return fmt.Errorf("it has no argument %q", event.Line(arg.name, 100))
		}
	}
	for _, name := range p.root.Required {
		if _, given := args.get(name); !given {
			return fmt.Errorf("%s is missing", name)
		}
	}
	return p.validate(encoded)
}

func (p *parsedSchema) usage() string {
	names := slices.Sorted(maps.Keys(p.root.Properties))
	if names == nil {
		return ""
	}
	for i, name := range names {
		if slices.Contains(p.root.Required, name) {
			names[i] += " (required)"
		}
	}
	return " Its arguments are: " + strings.Join(names, ", ") + "."
}
