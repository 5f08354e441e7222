package files

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

func (env Env) create(req Request) (proposal, error) {
	path := realPath(env.absolute(req.Path))
	if exists(path) {
		return proposal{}, fmt.Errorf("%s exists already, and create does not overwrite; use str_replace, or remove it first", path)
	}
	edit := fileEdit{path: path, after: version{exists: true, data: []byte(req.Text)}}
	return proposal{text: fmt.Sprintf("Created %s.", path), files: []fileEdit{edit}}, nil
}

// rewrite proposes to give a text file the content that change makes of its present one.
func (env Env) rewrite(path string, change func([]byte) ([]byte, error)) (proposal, error) {
	path = realPath(env.absolute(path))
	before, err := readEditable(path)
	if err != nil {
		return proposal{}, err
	}
	data, err := change(before.data)
	if err != nil {
		return proposal{}, fmt.Errorf("%s is unchanged: %w", path, err)
	}
	edit := fileEdit{path: path, before: before, after: version{exists: true, data: data}}
	return env.showing(fmt.Sprintf("Edited %s:", path), edit), nil
}

func (env Env) replace(req Request) (proposal, error) {
	return env.rewrite(req.Path, func(data []byte) ([]byte, error) {
		if req.Old == "" {
			return nil, errors.New("old_str is empty")
		}
		if req.Old == req.Text {
			return nil, errors.New("old_str and new_str are the same")
		}
		// A view shows no carriage returns, so whoever writes one means the bytes as they are.
		if strings.Contains(req.Old, "\r") || !bytes.Contains(data, crlf) {
			at, err := env.findOnce(data, []byte(req.Old))
			if err != nil {
				return nil, err
			}
			return slices.Concat(data[:at], []byte(req.Text), data[at+len(req.Old):]), nil
		}
		return env.replaceAcrossEndings(data, []byte(req.Old), []byte(withEnding(req.Text, "\n")))
	})
}

// replaceAcrossEndings takes LF to match CRLF too. Only what differs is replaced, so other lines keep their endings.
func (env Env) replaceAcrossEndings(data, old, text []byte) ([]byte, error) {
	at, err := env.findOnce(bytes.ReplaceAll(data, crlf, lf), old)
	if err != nil {
		return nil, err
	}
	head, tail := commonEnds(old, text)
	from := advance(data, 0, at+head)
	to := advance(data, from, len(old)-head-tail)
	added := withEnding(string(text[head:len(text)-tail]), endingAt(data, from))
	return slices.Concat(data[:from], []byte(added), data[to:]), nil
}

// advance moves n bytes on from offset, counting CRLF as one.
func advance(data []byte, offset, n int) int {
	for {
		i := bytes.Index(data[offset:min(offset+n+1, len(data))], crlf)
		if i < 0 {
			return offset + n
		}
		offset, n = offset+i+len(crlf), n-i-1
	}
}

func (env Env) findOnce(data, old []byte) (int, error) {
	const mostListed = 20
	var lines []string
	first, line, from := 0, 1, 0
	for next := 0; len(lines) <= mostListed; next = from + 1 {
		i := bytes.Index(data[next:], old)
		if i < 0 {
			break
		}
		line, from = line+bytes.Count(data[from:next+i], lf), next+i
		if lines = append(lines, strconv.Itoa(line)); len(lines) == 1 {
			first = from
		}
	}
	switch len(lines) {
	case 0:
		return 0, errors.New("old_str does not occur in it" + env.nearest(data, strings.Split(string(old), "\n")))
	case 1:
		return first, nil
	case mostListed + 1:
		lines[mostListed] = "and more"
	}
	return 0, fmt.Errorf("old_str occurs more than once, at lines %s. Take in more lines to make it unique", strings.Join(lines, ", "))
}

func (env Env) insert(req Request) (proposal, error) {
	return env.rewrite(req.Path, func(data []byte) ([]byte, error) {
		body := bytes.TrimPrefix(data, []byte(byteOrderMark))
		if lines := countLines(body); req.Line < 0 || req.Line > lines {
			return nil, fmt.Errorf("insert_line must be from 0 to %d, the number of its lines", lines)
		}
		at := linesOn(body, 0, req.Line)
		ending := endingAt(body, max(at-1, 0))
		text := withEnding(withoutEnding(req.Text), ending) + ending
		if at > 0 && body[at-1] != '\n' {
			text = ending + text
		}
		at += len(data) - len(body)
		return slices.Concat(data[:at], []byte(text), data[at:]), nil
	})
}

func (env Env) undo(req Request) (proposal, error) {
	path, j := realPath(env.absolute(req.Path)), journalIn(env.State)
	name := j.latestEdit(path)
	if name == "" {
		return proposal{}, fmt.Errorf("there is no edit of %s to undo", path)
	}
	latest, err := j.read(name)
	if err != nil {
		return proposal{}, err
	}
	now, err := readVersion(path)
	if err != nil {
		return proposal{}, err
	}
	i := slices.IndexFunc(latest.Splices, func(s splice) bool { return s.Path == path && s.After == now.fingerprint() })
	if i < 0 {
		return proposal{}, fmt.Errorf("something else changed %s after the last edit, and undo would lose that; use str_replace", path)
	}
	back := latest.Splices[i].reversed()
	edit := fileEdit{path: path, before: now, undoes: &latest.Splices[i]}
	if back.After == absent {
		return proposal{text: fmt.Sprintf("Removed %s, which the last edit had created.", path), files: []fileEdit{edit}}, nil
	}
	edit.after = version{exists: true, data: slices.Concat(back.parts(now.data)...), mode: back.Mode}
	return env.showing(fmt.Sprintf("Undid the last edit of %s:", path), edit), nil
}
