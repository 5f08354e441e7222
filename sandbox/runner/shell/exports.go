package shell

import (
	"strconv"
	"strings"
)

// parseReport returns the variables of the last whole report, or nil. A report is what `export -p` prints in
// bash, dash or ash, and then the line "end".
func parseReport(text string) (last map[string]string) {
	current := map[string]string{}
	for text != "" {
		var words []string
		switch words, text = cutWords(text); {
		case len(words) == 1 && words[0] == "end":
			last, current = current, map[string]string{}
		case len(words) == 2, len(words) == 3 && !strings.ContainsAny(words[1], "aA"): // arrays are never inherited
			if name, value, ok := strings.Cut(words[len(words)-1], "="); ok {
				current[name] = value
			}
		}
	}
	return last
}

// cutWords returns the unquoted words up to the first newline outside quotes.
func cutWords(text string) (words []string, rest string) {
	var word []byte
	for text != "" {
		c := text[0]
		text = text[1:]
		switch {
		case c == '\n':
			return append(words, string(word)), text
		case c == ' ':
			words, word = append(words, string(word)), word[:0]
		case c == '\'':
			var quoted string
			quoted, text, _ = strings.Cut(text, "'")
			word = append(word, quoted...)
		case c == '"':
			word, text = appendQuoted(word, text, '"', literalEscape)
		case c == '$' && strings.HasPrefix(text, "'"):
			word, text = appendQuoted(word, text[1:], '\'', ansiEscape)
		case c == '\\' && text != "":
			word, text = append(word, text[0]), text[1:]
		default:
			word = append(word, c)
		}
	}
	return nil, ""
}

func appendQuoted(word []byte, text string, end byte, unescape func(string) (byte, string)) ([]byte, string) {
	for text != "" && text[0] != end {
		c := text[0]
		if text = text[1:]; c == '\\' && text != "" {
			c, text = unescape(text)
		}
		word = append(word, c)
	}
	return word, text[min(1, len(text)):]
}

func literalEscape(text string) (byte, string) { return text[0], text[1:] }

func ansiEscape(text string) (byte, string) {
	if i := strings.IndexByte("abEfnrtv", text[0]); i >= 0 {
		return "\a\b\x1b\f\n\r\t\v"[i], text[1:]
	}
	if len(text) >= 3 {
		if code, err := strconv.ParseUint(text[:3], 8, 8); err == nil {
			return byte(code), text[3:]
		}
	}
	return literalEscape(text)
}
