package event

import (
	"strings"
	"unicode"

	"github.com/charmbracelet/x/ansi"
)

// Plain makes text from a user, model or tool safe to print: valid UTF-8 that cannot drive a terminal.
func Plain(text string) string {
	return strings.Map(func(r rune) rune {
		if r != '\n' && r != '\t' && (unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)) {
			return -1
		}
		return r
	}, ansi.Strip(strings.ToValidUTF8(text, "\uFFFD")))
}

// Line shortens text to one plain line of at most limit bytes, and shows where it cut.
func Line(text string, limit int) string {
	head := text[:min(len(text), 8*limit)]
	line := strings.Join(strings.Fields(Plain(head)), " ")
	if len(line) > limit || len(head) < len(text) {
		return strings.ToValidUTF8(line[:min(len(line), max(limit-len("…"), 0))], "") + "…"
	}
	return line
}

// CodeSpan wraps one line so that Markdown shows it as it is, with no link or image.
func CodeSpan(line string) string { return "`" + strings.ReplaceAll(line, "`", "'") + "`" }
