// Package mask hides secret values in text, also where a value is split across the writes of a stream.
package mask

import (
	"bytes"
	"io"
	"slices"
	"strings"
)

// Hidden stands where a secret was.
const Hidden = "<secret-hidden>"

// Masker replaces a fixed set of values. A nil Masker hides nothing.
type Masker struct {
	values [][]byte
}

// A shorter line of a secret, such as a lone brace, tells nothing and occurs everywhere.
const shortestLine = 6

// New returns a Masker for the values, or nil if all are blank. Space around a value is no part of the secret, and
// each line of it is a secret too, since shells and editors trim, join and number lines.
func New(values []string) *Masker {
	var m Masker
	for _, value := range values {
		value = strings.TrimSpace(value)
		for line := range strings.Lines(value) {
			if line = strings.TrimSpace(line); line != value && len(line) >= shortestLine {
				m.values = append(m.values, []byte(line))
			}
		}
		if value != "" {
			m.values = append(m.values, []byte(value))
		}
	}
	if m.values == nil {
		return nil
	}
	return &m
}

// String returns s with every secret hidden.
func (m *Masker) String(s string) string {
	if m == nil {
		return s
	}
	masked, _ := m.hide([]byte(s), len(s), 0)
	return string(masked)
}

// hide masks data[:end], of which the first covered bytes belong to a secret that is hidden already. Secrets that
// overlap are hidden as one. It also returns how far past end the last secret reaches.
func (m *Masker) hide(data []byte, end, covered int) (masked []byte, overhang int) {
	matches := m.find(data, end)
	if matches == nil {
		return data[min(covered, end):end], max(covered-end, 0)
	}
	for _, match := range matches {
		if match.from >= covered {
			masked = append(append(masked, data[covered:match.from]...), Hidden...)
		}
		covered = max(covered, match.to)
	}
	return append(masked, data[min(covered, end):end]...), max(covered-end, 0)
}

type span struct{ from, to int }

// find returns, in order, the secrets that begin before end.
func (m *Masker) find(data []byte, end int) []span {
	var matches []span
	for _, value := range m.values {
		for from := 0; ; from++ {
			skip := bytes.Index(data[from:], value)
			if from += skip; skip < 0 || from >= end {
				break
			}
			matches = append(matches, span{from, from + len(value)})
		}
	}
	slices.SortFunc(matches, func(a, b span) int { return a.from - b.from })
	return matches
}

// undecided returns the offset from which data could be the beginning of a secret.
func (m *Masker) undecided(data []byte) int {
	first := len(data)
	for _, value := range m.values {
		for from := max(len(data)-len(value)+1, 0); from < first; from++ {
			if bytes.HasPrefix(value, data[from:]) {
				first = from
			}
		}
	}
	return first
}

// Writer returns a writer that passes masked text on to w. It holds back only what could be the beginning of a
// secret; Close passes that on, and leaves w open.
func (m *Masker) Writer(w io.Writer) io.WriteCloser {
	return &writer{masker: m, next: w}
}

type writer struct {
	masker  *Masker
	next    io.Writer
	held    []byte
	covered int
}

func (w *writer) Write(p []byte) (int, error) {
	if w.masker == nil {
		return w.next.Write(p)
	}
	w.held = append(w.held, p...)
	return len(p), w.release(w.masker.undecided(w.held))
}

func (w *writer) Close() error {
	if w.masker == nil {
		return nil
	}
	return w.release(len(w.held))
}

func (w *writer) release(end int) (err error) {
	var masked []byte
	if masked, w.covered = w.masker.hide(w.held, end, w.covered); len(masked) > 0 {
		_, err = w.next.Write(masked)
	}
	w.held = w.held[:copy(w.held, w.held[end:])]
	return err
}
