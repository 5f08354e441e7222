package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/steadyhands/steadyhands/config"
	"github.com/steadyhands/steadyhands/event"
	"github.com/steadyhands/steadyhands/tools"
	"github.com/steadyhands/steadyhands/workflows"
)

const maxSchemaBytes = 256 << 10

// readText returns a task or a message. The argument "-" stands for standard input.
func (s *session) readText(what, argument string) (string, error) {
	if argument == "-" {
		// UTF-16 may take twice the bytes.
		data, err := io.ReadAll(io.LimitReader(s.stdin, 2*workflows.MaxTextBytes+4))
		if err != nil {
			return "", fmt.Errorf("reading the %s: %w", what, err)
		}
		if argument, err = config.DecodeText(data); err != nil {
			return "", err
		}
		if len(argument) <= workflows.MaxTextBytes {
			argument = strings.TrimSpace(argument)
		}
	}
	return argument, asUsage(workflows.CheckText(what, argument))
}

func parseInputs(pairs []string) (map[string]json.RawMessage, error) {
	if len(pairs) == 0 {
		return nil, nil
	}
	inputs := map[string]json.RawMessage{}
	for _, pair := range pairs {
		name, value, ok := strings.Cut(pair, "=")
		name, isJSON := strings.CutSuffix(name, ":")
		switch {
		case !ok || name == "":
			return nil, usagef("--input %q is not NAME=TEXT or NAME:=JSON", event.Line(pair, 80))
		case isJSON && !json.Valid([]byte(value)):
			return nil, usagef("--input %s is not valid JSON; for plain text write %[1]s=TEXT", name)
		case isJSON:
			inputs[name] = json.RawMessage(value)
		default:
			inputs[name], _ = json.Marshal(value)
		}
	}
	return inputs, nil
}

// readSchema takes a file, or the schema itself.
func readSchema(source string) (schema json.RawMessage, err error) {
	if source == "" {
		return nil, nil
	}
	text := source
	if !strings.HasPrefix(source, "{") {
		if text, err = config.ReadText(source, maxSchemaBytes); err != nil {
			return nil, fmt.Errorf("--output-schema: %w", err)
		}
	}
	err = json.Unmarshal([]byte(text), &schema)
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		err = fmt.Errorf("line %d: %w", 1+strings.Count(text[:max(syntax.Offset-1, 0)], "\n"), err)
	} else if err == nil {
		_, err = tools.Finish(schema)
	}
	if err != nil {
		return nil, fmt.Errorf("--output-schema %s: %w", event.Line(source, 200), err)
	}
	return schema, nil
}
