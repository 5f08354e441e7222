package files

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
)

// leniencies are the ways in which lines are compared, the strictest first.
var leniencies = [...]func(string) string{
	withoutEnding,
	func(line string) string { return strings.TrimRight(line, " \t\r\n") },
	strings.TrimSpace,
}

// document is a file's lines, each with its ending.
type document struct {
	lines   []string
	indexes [len(leniencies)]*lineIndex
}

// lineIndex holds the lines under one leniency, each between two newlines, so that finding many is one search.
type lineIndex struct {
	text   string
	starts []int // of the newline before each line, and of the last
}

func indexLines(lines []string, simplify func(string) string) *lineIndex {
	var text strings.Builder
	starts := make([]int, 0, len(lines)+1)
	for _, line := range lines {
		starts = append(starts, text.Len())
		text.WriteByte('\n')
		text.WriteString(simplify(line))
	}
	starts = append(starts, text.Len())
	text.WriteByte('\n')
	return &lineIndex{text: text.String(), starts: starts}
}

func (d *document) index(leniency int) *lineIndex {
	if d.indexes[leniency] == nil {
		d.indexes[leniency] = indexLines(d.lines, leniencies[leniency])
	}
	return d.indexes[leniency]
}

// find returns the first line at or after from where wanted begins, or -1.
func (d *document) find(wanted []string, from int) int {
	for leniency, simplify := range leniencies {
		index := d.index(leniency)
		if i := strings.Index(index.text[index.starts[from]:], indexLines(wanted, simplify).text); i >= 0 {
			line, _ := slices.BinarySearch(index.starts, index.starts[from]+i)
			return line
		}
	}
	return -1
}

// findAnchor also takes a part of a line, as models give "def total" for "def total(items):".
func (d *document) findAnchor(anchor string, from int) int {
	partial := -1
	for i, line := range d.lines[from:] {
		if strings.TrimSpace(line) == anchor {
			return from + i
		}
		if partial < 0 && strings.Contains(line, anchor) {
			partial = from + i
		}
	}
	return partial
}

// applyHunks leaves every line that it does not remove as it is, and a last line without an ending stays so.
func (env Env) applyHunks(data []byte, hunks []hunk) ([]byte, error) {
	body := bytes.TrimPrefix(data, []byte(byteOrderMark))
	d := document{lines: slices.Collect(strings.Lines(string(body)))}
	ending, unfinished := endingAt(body, len(body)), len(body) > 0 && !bytes.HasSuffix(body, lf)
	if unfinished {
		d.lines[len(d.lines)-1] += ending
	}
	var out []string
	done := 0
	for i, h := range hunks {
		if len(h.lines) == 0 {
			continue
		}
		at, err := env.locate(&d, body, h, done)
		if err != nil {
			return nil, fmt.Errorf("hunk %d: %w", i+1, err)
		}
		out = append(out, d.lines[done:at]...)
		out, done = d.apply(out, h, at)
	}
	text := strings.Join(append(out, d.lines[done:]...), "")
	if unfinished {
		text = withoutEnding(text)
	}
	return slices.Concat(data[:len(data)-len(body)], []byte(text)), nil
}

// apply adds to out what the hunk makes of the lines from at, and returns the line after them.
func (d *document) apply(out []string, h hunk, at int) ([]string, int) {
	for _, line := range h.lines {
		switch line[0] {
		case '+':
			ending := "\n"
			if len(d.lines) > 0 && strings.HasSuffix(d.lines[max(at-1, 0)], "\r\n") {
				ending = "\r\n"
			}
			out = append(out, line[1:]+ending)
			continue
		case ' ':
			out = append(out, d.lines[at])
		}
		at++
	}
	return out, at
}

// locate finds the line at which a hunk begins. One that only adds goes after its anchor, or else at the end.
func (env Env) locate(d *document, body []byte, h hunk, from int) (int, error) {
	for _, anchor := range h.anchors {
		at := d.findAnchor(anchor, from)
		// Two hunks in one function name the same line.
		if at < 0 && d.findAnchor(anchor, 0) < 0 {
			return 0, fmt.Errorf("the line after @@ is not in the file%s", env.nearest(body, []string{anchor}))
		}
		from = max(from, at)
	}
	old := h.without('+')
	switch {
	case old == nil && h.anchors != nil && !h.atEnd:
		return min(from+1, len(d.lines)), nil
	case old == nil:
		return len(d.lines), nil
	case h.atEnd:
		from = max(from, len(d.lines)-len(old))
	}
	if at := d.find(old, from); at >= 0 {
		return at, nil
	}
	return 0, fmt.Errorf("its unchanged and removed lines do not occur from line %d on%s", from+1, env.nearest(body, old))
}
