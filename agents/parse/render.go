package parse

import (
	_ "embed"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/steadyhands/steadyhands/event"
	"github.com/steadyhands/steadyhands/llm"
)

//go:embed text.md
var textInstructions string

// AsText rewrites a message for a model without native calls: the system message describes the tools, calls are
// written out, and a result, which came from the named tool, is a user message.
func AsText(message *llm.Message, tool string, specs []event.ToolSpec) *llm.Message {
	switch {
	case message.Role == llm.System:
		return &llm.Message{Role: llm.System, Text: message.Text + "\n\n" + describe(specs)}
	case message.Role == llm.Tool:
		text := fmt.Sprintf("EXECUTION RESULT of [%s]:\n%s", tool, message.Text)
		return &llm.Message{Role: llm.User, Text: text, Images: message.Images}
	case len(message.Calls) > 0:
		parts := []string{message.Text}
		for _, call := range message.Calls {
			parts = append(parts, writeCall(call))
		}
		return &llm.Message{Role: llm.Assistant, Text: strings.TrimSpace(strings.Join(parts, "\n"))}
	}
	return message
}

func describe(specs []event.ToolSpec) string {
	var text strings.Builder
	text.WriteString(textInstructions)
	for _, spec := range specs {
		// Compact, because a schema's spacing changes on its way through the store.
		schema, _ := json.Marshal(spec.Schema)
		fmt.Fprintf(&text, "\n## %s\n\n%s\n\nParameters, as a JSON schema: %s\n", spec.Name, strings.TrimSpace(spec.Description), schema)
	}
	return text.String()
}

func writeCall(action event.Action) string {
	var arguments map[string]json.RawMessage
	_ = json.Unmarshal(action.Args, &arguments) // Args is always an object
	var text strings.Builder
	fmt.Fprintf(&text, "<function=%s>\n", action.Tool)
	for _, name := range slices.Sorted(maps.Keys(arguments)) {
		var value string
		if json.Unmarshal(arguments[name], &value) != nil {
			compact, _ := json.Marshal(arguments[name])
			value = string(compact)
		}
		fmt.Fprintf(&text, "<parameter=%s>%s%s\n", name, value, closeParameter)
	}
	return text.String() + StopSequence + ">"
}
