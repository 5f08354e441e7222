package tools

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"sync"

	"github.com/steadyhands/steadyhands/event"
)

var builtins = sync.OnceValue(func() []Tool {
	return []Tool{
		bashTool(), editorTool(), patchTool(), globTool(), grepTool(), thinkTool(),
		planTool(), waitTool(), delegateTool(), askTool(), finishTool(), declineTool(),
	}
})

// Builtin returns the built-in tools.
func Builtin() []Tool { return slices.Clone(builtins()) }

// Lookup finds a built-in tool by its name.
func Lookup(name string) (Tool, bool) {
	for _, tool := range builtins() {
		if tool.Spec().Name == name {
			return tool, true
		}
	}
	return nil, false
}

// typedTool is a tool whose arguments are the struct A.
type typedTool[A any] struct {
	spec event.ToolSpec
	run  func(context.Context, Call, A) (Output, error)
}

// newTyped derives the tool's schema from A. It panics if JSON cannot express A, which is a fault in the program.
func newTyped[A any](name, description string, traits Traits, run func(context.Context, Call, A) (Output, error)) *typedTool[A] {
	schema, err := schemaOf[A](!traits.ReadOnly)
	if err != nil {
		panic(fmt.Sprintf("the arguments of the tool %s: %v", name, err))
	}
	return &typedTool[A]{spec: traits.Spec(name, description, schema), run: run}
}

func (t *typedTool[A]) Spec() event.ToolSpec { return t.spec }

func (t *typedTool[A]) Run(ctx context.Context, call Call) (Output, error) {
	var args A
	if err := json.Unmarshal(call.Action.Args, &args); err != nil {
		return cannotRun("The arguments do not fit %s: %v", t.spec.Name, err), nil
	}
	return t.run(ctx, call, args)
}

// argumentsOf reads a resolved action's arguments. What does not fit A stays zero.
func argumentsOf[A any](a event.Action) A {
	var args A
	_ = json.Unmarshal(a.Args, &args)
	return args
}
