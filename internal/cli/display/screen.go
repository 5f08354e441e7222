// Package display words conversations for a terminal or a plain file. It never asks the terminal anything, and no
// text from a user, a model or a tool leaves it with a control character.
package display

import (
	"fmt"
	"io"
	"os"
	"strings"
	"sync"

	"github.com/charmbracelet/x/ansi"
	"golang.org/x/term"
)

// Style is the parameter of an SGR escape sequence. The basic colours follow the user's theme.
type Style string

// The styles in use.
const (
	Bold   Style = "1"
	Dim    Style = "2"
	Red    Style = "31"
	Green  Style = "32"
	Yellow Style = "33"
	Cyan   Style = "36"
)

// The size assumed of anything that has none.
const (
	defaultWidth  = 200
	defaultHeight = 24
)

// Screen is an output stream with, where it is styled, a live area below what has been written.
type Screen struct {
	// Terminal is set if a person sees the stream, and Styled if it also takes colour and cursor movement.
	Terminal, Styled bool

	mu   sync.Mutex
	w    io.Writer
	fd   int
	live string
}

// NewScreen looks at w and at NO_COLOR and TERM in env.
func NewScreen(w io.Writer, env map[string]string) *Screen {
	s := &Screen{w: w, fd: -1}
	if file, ok := w.(*os.File); ok && term.IsTerminal(int(file.Fd())) {
		s.fd, s.Terminal = int(file.Fd()), true
		s.Styled = env["NO_COLOR"] == "" && env["TERM"] != "dumb"
	}
	return s
}

// Size returns the columns and rows.
func (s *Screen) Size() (width, height int) {
	if width, height, err := term.GetSize(s.fd); err == nil && width > 0 && height > 0 {
		return width, height
	}
	return defaultWidth, defaultHeight
}

// Paint styles text, if the screen takes styles.
func (s *Screen) Paint(style Style, text string) string {
	if !s.Styled || style == "" || text == "" {
		return text
	}
	return "\x1b[" + string(style) + "m" + text + ansi.ResetStyle
}

// Write puts whole lines above the live area.
func (s *Screen) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.live == "" {
		return s.w.Write(p)
	}
	_, err := io.WriteString(s.w, eraseLive+string(p)+s.live)
	return len(p), err
}

// Println writes one line.
func (s *Screen) Println(line string) { _, _ = io.WriteString(s, line+"\n") }

// Linef writes one formatted line.
func (s *Screen) Linef(format string, args ...any) { s.Println(fmt.Sprintf(format, args...)) }

const eraseLive = "\r" + ansi.EraseScreenBelow

// SetLive replaces the live area. The cursor rests at its top, so neither a resize nor an echoed key can make the
// next erasure reach what was written before.
func (s *Screen) SetLive(lines ...string) {
	if !s.Styled {
		return
	}
	width, height := s.Size()
	lines = last(lines, max(height-2, 1))
	fitted := make([]string, len(lines))
	for i, line := range lines {
		fitted[i] = ansi.Truncate(line, width-1, "…")
	}
	live := strings.Join(fitted, "\n")
	if len(lines) > 1 {
		live += ansi.CursorUp(len(lines) - 1)
	}
	if live != "" {
		live += "\r"
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if live != s.live {
		s.live = live
		_, _ = io.WriteString(s.w, eraseLive+live)
	}
}

// Table writes rows in aligned columns. On a terminal it cuts off what is too wide.
func (s *Screen) Table(rows [][]string) {
	widths := map[int]int{}
	for _, row := range rows {
		for i, cell := range row {
			widths[i] = max(widths[i], ansi.StringWidth(cell))
		}
	}
	width, _ := s.Size()
	var table strings.Builder
	for _, row := range rows {
		line := ""
		for i, cell := range row {
			line += cell + strings.Repeat(" ", widths[i]-ansi.StringWidth(cell)+2)
		}
		if line = strings.TrimRight(line, " "); s.Terminal {
			line = ansi.Truncate(line, width, "…")
		}
		table.WriteString(line + "\n")
	}
	_, _ = io.WriteString(s, table.String())
}

// Heading returns the first row of a table.
func (s *Screen) Heading(names ...string) []string {
	row := make([]string, len(names))
	for i, name := range names {
		row[i] = s.Paint(Dim, name)
	}
	return row
}

// Field writes a named value, each of its lines aligned. An empty value is left out.
func (s *Screen) Field(name, value string) {
	for line := range strings.Lines(value) {
		s.Linef("  %s %s", s.Paint(Dim, fmt.Sprintf("%-10s", name)), strings.TrimSuffix(line, "\n"))
		name = ""
	}
}
