package files

import (
	"bytes"
	"fmt"
	"strings"
)

const (
	contextLines   = 3
	snippetLines   = 30
	maxChangeBytes = 512 << 10 // of all the changes in a response
)

// proposal is an edit that has been worked out but not yet made.
type proposal struct {
	text  string
	files []fileEdit
}

type fileEdit struct {
	path          string
	before, after version
	// undoes is the splice that this edit takes back, if it is an undo.
	undoes *splice
}

// record turns a proposal into what the journal keeps of it.
func (env Env) record(name string, p proposal) (record, error) {
	r := record{Name: name, Response: Response{Text: env.bound(p.text)}}
	room := maxChangeBytes
	for _, edit := range p.files {
		if size := len(edit.after.data); size > MaxFileBytes {
			return r, tooLarge(edit.path, int64(size))
		}
		s := newSplice(edit.path, edit.before, edit.after)
		s.UndoBefore, s.UndoAfter = journalIn(env.State).latestEdit(edit.path), name
		if edit.undoes != nil {
			s.UndoAfter = edit.undoes.UndoBefore
		}
		change := env.change(edit, room)
		room -= len(change.Before) + len(change.After)
		r.Splices = append(r.Splices, s)
		r.NewDirs = append(r.NewDirs, missingDirs(edit.path)...)
		r.Response.Changes = append(r.Response.Changes, change)
	}
	return r, nil
}

// window returns the whole lines that differ with some around them, and the number of the first.
func (edit fileEdit) window() (line int, before, after []byte) {
	before, after = edit.before.data, edit.after.data
	head, tail := commonEnds(before, after)
	from := linesBack(before, head, contextLines)
	rest := len(before) - linesOn(before, len(before)-tail, contextLines+1)
	return lineAt(before, from), before[from : len(before)-rest], after[from : len(after)-rest]
}

func (env Env) change(edit fileEdit, room int) Change {
	line, before, after := edit.window()
	change := Change{Path: env.mask(edit.path), Line: line, Created: !edit.before.exists, Deleted: !edit.after.exists}
	if len(before)+len(after) > room || isBinary(before) || isBinary(after) {
		change.Omitted = true
		return change
	}
	change.Before = strings.ToValidUTF8(env.mask(string(before)), "\uFFFD")
	change.After = strings.ToValidUTF8(env.mask(string(after)), "\uFFFD")
	return change
}

// showing proposes an edit of one file, with an answer that shows the lines around it.
func (env Env) showing(heading string, edit fileEdit) proposal {
	line, _, after := edit.window()
	return proposal{text: heading + "\n" + env.snippet(after, line), files: []fileEdit{edit}}
}

// snippet numbers the lines of text, and leaves out the middle of a long one.
func (env Env) snippet(text []byte, first int) string {
	var out strings.Builder
	total, i := countLines(text), 0
	for line := range bytes.Lines(text) {
		if i < snippetLines/2 || total-i <= snippetLines/2 {
			out.WriteString(env.numbered(first+i, line))
		} else if i == snippetLines/2 {
			fmt.Fprintf(&out, "[%d lines not shown]\n", total-snippetLines)
		}
		i++
	}
	return out.String()
}
