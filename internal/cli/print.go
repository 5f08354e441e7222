package cli

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"
	"mvdan.cc/sh/v3/syntax"

	"github.com/steadyhands/steadyhands/event"
	"github.com/steadyhands/steadyhands/internal/cli/display"
)

// result is what a command comes to. It is also printed as JSON.
type result interface{ text(s *session) }

func (s *session) jsonFlag(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&s.json, "json", false, "print JSON")
}

func (s *session) print(r result) error {
	if s.json {
		return s.printJSON(r)
	}
	r.text(s)
	return nil
}

// printJSON writes one line.
func (s *session) printJSON(value any) error {
	var line strings.Builder
	encoder := json.NewEncoder(&line)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return err
	}
	return s.writeJSON(line.String())
}

// writeJSON also escapes the characters that JSON allows and a terminal obeys.
func (s *session) writeJSON(text string) error {
	_, err := io.WriteString(s.out, terminalControls.Replace(text))
	return err
}

// notef tells the user something that is not the command's result.
func (s *session) notef(format string, args ...any) {
	s.err.Println(event.Plain(fmt.Sprintf(format, args...)))
}

// commandLine spells a command of this program that can be pasted into a shell.
func (s *session) commandLine(verb, id string, rest ...string) string {
	return strings.Join(append([]string{string(s.program), verb, quote(id)}, rest...), " ")
}

func quote(word string) string {
	quoted, err := syntax.Quote(word, syntax.LangBash)
	if err != nil {
		return display.Line(word)
	}
	return quoted
}
