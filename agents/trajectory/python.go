package trajectory

import (
	"encoding/json"
	"errors"
	"regexp"
	"strconv"
	"strings"
)

// pythonToken matches the parts of a Python literal that JSON spells differently.
var pythonToken = regexp.MustCompile(`(?s)'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|None|True|False`)

var pythonWords = map[string]string{"None": "null", "True": "true", "False": "false"}

// readPythonDict reads the dictionary, as Python's repr writes it, with which text starts.
func readPythonDict(text string) (fields, error) {
	asJSON := pythonToken.ReplaceAllStringFunc(text, func(token string) string {
		if word, ok := pythonWords[token]; ok {
			return word
		}
		return string(encode(unescape(token[1 : len(token)-1])))
	})
	var dict fields
	if json.NewDecoder(strings.NewReader(asJSON)).Decode(&dict) != nil || dict == nil {
		return nil, errors.New("the arguments of file_editor are not a Python dictionary of plain values")
	}
	return dict, nil
}

// unescape reads the inside of a Python string, in which \xe9 is a character and an unknown escape stands as it is.
func unescape(text string) string {
	var plain strings.Builder
	for {
		before, after, found := strings.Cut(text, `\`)
		plain.WriteString(before)
		if !found || after == "" {
			return plain.String()
		}
		char, _, rest, err := strconv.UnquoteChar(text[len(before):], after[0])
		if err != nil {
			char, rest = '\\', after
		}
		plain.WriteRune(char)
		text = rest
	}
}
