package tools

import (
	"context"
	_ "embed"
	"encoding/json"
	"fmt"
	"regexp"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/steadyhands/steadyhands/event"
)

//go:embed finish.md
var finishDescription string

// MaxOutputSchemaBytes limits the schema that a conversation's outputs must match.
const MaxOutputSchemaBytes = 64 << 10

type finishArgs struct {
	Message string          `json:"message" jsonschema:"Your report to the user."`
	Outputs json.RawMessage `json:"outputs,omitempty" jsonschema:"Named results for a program to read, if the task asks for any."`
}

func finishTool() *typedTool[finishArgs] {
	return newTyped(event.ToolFinish, finishDescription, Traits{ReadOnly: true}, runFinish)
}

// Finish returns the finish tool with outputs that must match a JSON schema. Without a schema they are optional.
func Finish(outputSchema json.RawMessage) (Tool, error) {
	tool := finishTool()
	if len(outputSchema) == 0 {
		return tool, nil
	}
	outputs, err := nestedOutputSchema(outputSchema)
	if err != nil {
		return nil, fmt.Errorf("the output schema is not usable: %w", err)
	}
	schema := parseSchema(tool.spec.Schema).root.CloneSchemas()
	schema.Properties["outputs"] = outputs
	schema.Required = []string{"message", "outputs"}
	tool.spec.Schema, err = json.Marshal(schema)
	return tool, err
}

var localRef = regexp.MustCompile(`("\$ref":"#)([/"])`)

// nestedOutputSchema returns the schema as it must read once it is a property of finish's own.
func nestedOutputSchema(text json.RawMessage) (*jsonschema.Schema, error) {
	if len(text) > MaxOutputSchemaBytes {
		return nil, fmt.Errorf("it takes %d bytes, and the limit is %d", len(text), MaxOutputSchemaBytes)
	}
	parsed := parseSchema(text)
	if parsed.err != nil {
		return nil, parsed.err
	}
	compact, err := json.Marshal(parsed.root)
	if err != nil {
		return nil, err
	}
	var nested jsonschema.Schema
	err = json.Unmarshal(localRef.ReplaceAll(compact, []byte("$1/properties/outputs$2")), &nested)
	nested.Schema, nested.ID = "", ""
	return &nested, err
}

func runFinish(ctx context.Context, call Call, args finishArgs) (Output, error) {
	if schema := call.Settings.OutputSchema; len(schema) > 0 {
		if args.Outputs == nil {
			return failedWith("Not finished: outputs is missing. It must match this schema: %s", schema), nil
		}
		if err := parseSchema(schema).validate(args.Outputs); err != nil {
			return failedWith("Not finished: outputs does not match its schema: %v", err), nil
		}
	}
	ending := event.Ending{State: event.Finished, Message: args.Message, Outputs: args.Outputs}
	until := call.Settings.Until
	if until == "" {
		return endTurn("Finished.", ending), nil
	}
	passed, output, err := runCheck(ctx, call, until)
	if err != nil {
		return Output{}, fmt.Errorf("running the check: %w", err)
	}
	if !passed {
		return failedWith("Not finished: the check `%s` fails. Mend the cause, then call finish again.\n\n%s", call.Bound(until), output), nil
	}
	ending.Checked = true
	return endTurn("Finished, and the check passed.", ending), nil
}

func endTurn(text string, ending event.Ending) Output {
	out := succeeded(text)
	out.Result.Ending = &ending
	return out
}
