package tools

import (
	"context"
	"fmt"
	"regexp"
)

// MaxNameLength is the longest tool name that every provider takes.
const MaxNameLength = 64

var invalidNameRunes = regexp.MustCompile(`[^a-zA-Z0-9_-]+`)

// ValidName returns name in the form that providers take: at most 64 letters, digits, dashes and underscores.
func ValidName(name string) string {
	if name == "" {
		return "unnamed"
	}
	name = invalidNameRunes.ReplaceAllString(name, "_")
	return name[:min(len(name), MaxNameLength)]
}

// Func makes a tool of a Go function, which runs in the worker and not in the sandbox. The schema is derived from
// the struct A: json tags name the arguments, omitempty makes one optional, and a jsonschema tag describes it.
// The model reads the function's text, or its error. Func panics on an invalid name or if A is not such a struct.
func Func[A any](name, description string, traits Traits, run func(context.Context, A) (string, error)) Tool {
	if name != ValidName(name) {
		panic(fmt.Sprintf("the tool name %q must be 1 to %d letters, digits, dashes and underscores", name, MaxNameLength))
	}
	tool := newTyped(name, description, traits, func(ctx context.Context, call Call, args A) (out Output, err error) {
		defer func() {
			if cause := recover(); cause != nil {
				out = failedWith("%s", call.Bound(fmt.Sprintf("%s crashed: %v", name, cause)))
			}
		}()
		text, err := run(ctx, args)
		switch {
		case err == nil:
			return succeeded(call.Bound(text)), nil
		case ctx.Err() != nil:
			return Output{}, ctx.Err()
		}
		return failedWith("%s", call.Bound(err.Error())), nil
	})
	tool.spec.External = true
	return tool
}
