package output

import "io"

const (
	bell   = 0x07
	escape = 0x1b
	del    = 0x7f
)

type plainState int

const (
	inText     plainState = iota
	inEscape              // after ESC
	inSequence            // after ESC [
	inString              // in a title, a clipboard request or the like
)

// plainWriter drops terminal escapes and control characters, except tabs, newlines and carriage returns.
// A newline ends any escape, so that binary output cannot swallow what follows it.
type plainWriter struct {
	next  io.Writer
	state plainState
	kept  []byte
}

func (w *plainWriter) Write(p []byte) (int, error) {
	w.kept = w.kept[:0]
	for i := 0; i < len(p); i++ {
		if w.state == inText {
			from := i
			for i < len(p) && isText(p[i]) {
				i++
			}
			if w.kept = append(w.kept, p[from:i]...); i == len(p) {
				break
			}
		}
		if p[i] == '\n' {
			w.kept = append(w.kept, '\n')
		}
		w.state = w.state.after(p[i])
	}
	_, err := w.next.Write(w.kept)
	return len(p), err
}

func isText(b byte) bool { return b >= ' ' && b != del || b == '\n' || b == '\t' || b == '\r' }

func (s plainState) after(b byte) plainState {
	switch {
	case b == escape:
		return inEscape
	case b == '\n' || b == bell:
		return inText
	case s == inEscape && b == '[':
		return inSequence
	case s == inEscape && (b == ']' || b == 'P' || b == 'X' || b == '^' || b == '_'):
		return inString
	case s == inEscape && b >= '0', s == inSequence && b >= '@':
		return inText
	}
	return s
}
