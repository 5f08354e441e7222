package tools

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
)

const (
	maxNesting   = 64
	maxArguments = 256
)

type argument struct {
	name  string
	value any
}

// arguments keeps the model's own order, because it reads its calls again in every later prompt.
type arguments []argument

// readArguments reads a JSON object, forgiving the slips whose meaning is plain. Of two equal names the last counts.
func readArguments(raw string) (arguments, error) {
	text := strings.TrimSpace(raw)
	if fenced, ok := strings.CutPrefix(text, "```"); ok {
		text = strings.TrimSuffix(strings.TrimPrefix(fenced, "json"), "```")
	}
	if strings.HasPrefix(text, `"`) {
		_ = json.Unmarshal([]byte(text), &text) // encoded twice; if not, it is refused below
	}
	if text == "" || text == "null" {
		return nil, nil
	}
	text, err := repairJSON(text)
	if err != nil {
		return nil, err
	}
	args, err := decodeObject(text)
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		err = errors.New("they end too early")
	}
	return args, err
}

func decodeObject(text string) (arguments, error) {
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	if open, err := decoder.Token(); err != nil || open != json.Delim('{') {
		return nil, errors.New("they do not start with {")
	}
	var args arguments
	for decoder.More() {
		name, err := decoder.Token()
		if err != nil {
			return nil, err
		}
		next := argument{name: fmt.Sprint(name)}
		if err := decoder.Decode(&next.value); err != nil {
			return nil, err
		}
		args = append(slices.DeleteFunc(args, func(a argument) bool { return a.name == next.name }), next)
		if len(args) > maxArguments {
			return nil, fmt.Errorf("there are more than %d", maxArguments)
		}
	}
	if _, err := decoder.Token(); err != nil {
		return nil, err
	}
	if strings.TrimSpace(text[decoder.InputOffset():]) != "" {
		return nil, errors.New("there is more text after the closing }")
	}
	return args, nil
}

// repairJSON escapes raw line breaks and tabs within strings, and drops trailing commas. It refuses deep nesting,
// which would make the stored event unreadable.
func repairJSON(text string) (string, error) {
	repaired := make([]byte, 0, len(text))
	inString, escaped, depth := false, false, 0
	for i := range len(text) {
		c := text[i]
		switch {
		case escaped:
			escaped = false
		case c == '"':
			inString = !inString
		case inString && c < ' ':
			repaired = fmt.Appendf(repaired, `\u%04x`, c)
			continue
		case inString:
			escaped = c == '\\'
		case c == '{' || c == '[':
			if depth++; depth > maxNesting {
				return "", fmt.Errorf("they nest more than %d levels deep", maxNesting)
			}
		case c == '}' || c == ']':
			depth--
			repaired = bytes.TrimSuffix(bytes.TrimRight(repaired, " \t\r\n"), []byte(","))
		}
		repaired = append(repaired, c)
	}
	return string(repaired), nil
}

// decodeValue reads the JSON that a string holds.
func decodeValue(text string) (any, bool) {
	text, err := repairJSON(text)
	if err != nil || !json.Valid([]byte(text)) {
		return nil, false
	}
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	var value any
	return value, decoder.Decode(&value) == nil
}

// encode writes compact JSON in which & < > stay as the model wrote them.
func (args arguments) encode() json.RawMessage {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	write := func(separator string, value any) {
		out.WriteString(separator)
		_ = encoder.Encode(value) // what was decoded can be encoded
		out.Truncate(out.Len() - len("\n"))
	}
	out.WriteByte('{')
	separator := ""
	for _, arg := range args {
		write(separator, arg.name)
		write(":", arg.value)
		separator = ","
	}
	out.WriteByte('}')
	return out.Bytes()
}

func (args arguments) get(name string) (any, bool) {
	for _, arg := range args {
		if arg.name == name {
			return arg.value, true
		}
	}
	return nil, false
}

// text returns a string argument, or "".
func (args arguments) text(name string) string {
	value, _ := args.get(name)
	text, _ := value.(string)
	return text
}
