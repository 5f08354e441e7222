package files

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
)

const (
	beginMarker  = "*** Begin Patch"
	endMarker    = "*** End Patch"
	addMarker    = "*** Add File:"
	deleteMarker = "*** Delete File:"
	updateMarker = "*** Update File:"
	moveMarker   = "*** Move to:"
	eofMarker    = "*** End of File"
)

// filePatch is what a patch does to one file. The lines of an added file are its one hunk.
type filePatch struct {
	marker       string
	path, moveTo string
	hunks        []hunk
}

type hunk struct {
	anchors []string
	lines   []string // each starts with ' ', '-' or '+'
	atEnd   bool
}

// unifiedRange is the header of a unified diff's hunk, which models write from habit.
var unifiedRange = regexp.MustCompile(`^-\d+(,\d+)? \+\d+(,\d+)? @@.*`)

// PatchPaths lists the paths that a patch writes or deletes, as it spells them. An invalid patch has none.
func PatchPaths(patch string) []string {
	patches, _ := parsePatch(patch)
	var paths []string
	for _, p := range patches {
		if paths = append(paths, p.path); p.moveTo != "" {
			paths = append(paths, p.moveTo)
		}
	}
	return paths
}

func parsePatch(text string) ([]filePatch, error) {
	lines := strings.Split(withEnding(strings.TrimSpace(text), "\n"), "\n")
	if strings.TrimSpace(lines[0]) != beginMarker {
		return nil, fmt.Errorf("the patch must start with %q", beginMarker)
	}
	if strings.TrimSpace(lines[len(lines)-1]) != endMarker {
		return nil, fmt.Errorf("the patch must end with %q", endMarker)
	}
	var patches []filePatch
	for i, line := range lines[1 : len(lines)-1] {
		var err error
		if next, ok := parseFileHeader(line); ok {
			patches = append(patches, next)
		} else if len(patches) > 0 {
			err = patches[len(patches)-1].take(line)
		} else if line != "" {
			err = fmt.Errorf("expected %q, %q or %q and a path", addMarker, updateMarker, deleteMarker)
		}
		if err != nil {
			return nil, fmt.Errorf("line %d of the patch: %w", i+2, err)
		}
	}
	if patches == nil {
		return nil, errors.New("the patch names no file")
	}
	for _, p := range patches {
		for i := range p.hunks {
			p.hunks[i].settleBlankLines(p.marker)
		}
	}
	return patches, nil
}

func parseFileHeader(line string) (filePatch, bool) {
	for _, marker := range []string{addMarker, deleteMarker, updateMarker} {
		if path, ok := strings.CutPrefix(line, marker); ok && strings.TrimSpace(path) != "" {
			return filePatch{marker: marker, path: strings.TrimSpace(path), hunks: make([]hunk, 1)}, true
		}
	}
	return filePatch{}, false
}

// take adds the next line of the file's section.
func (p *filePatch) take(line string) error {
	last := &p.hunks[len(p.hunks)-1]
	switch {
	case line == "" && last.lines == nil:
	case p.marker == deleteMarker:
		return errors.New("a deleted file takes no lines")
	case strings.TrimRight(line, " \t") == eofMarker:
		last.atEnd = true
	case p.marker == addMarker && line != "" && line[0] != '+':
		return errors.New("each line of an added file must start with +")
	case strings.HasPrefix(line, moveMarker):
		p.moveTo = strings.TrimSpace(line[len(moveMarker):])
	case strings.HasPrefix(line, "@@"):
		if last.lines != nil {
			p.hunks = append(p.hunks, hunk{})
			last = &p.hunks[len(p.hunks)-1]
		}
		if anchor := unifiedRange.ReplaceAllString(strings.TrimSpace(line[2:]), ""); anchor != "" {
			last.anchors = append(last.anchors, anchor)
		}
	case line == "" || strings.IndexByte(" -+", line[0]) >= 0:
		last.lines = append(last.lines, line)
	default:
		return errors.New("each line of a hunk must start with a space, - or +")
	}
	return nil
}

// settleBlankLines reads an empty line within a hunk as one that lost its prefix, and at its end as spacing.
func (h *hunk) settleBlankLines(marker string) {
	for len(h.lines) > 0 && h.lines[len(h.lines)-1] == "" {
		h.lines = h.lines[:len(h.lines)-1]
	}
	prefix := " "
	if marker == addMarker {
		prefix = "+"
	}
	for i, line := range h.lines {
		if line == "" {
			h.lines[i] = prefix
		}
	}
}

// without returns the hunk's text on one side: without its added lines, or without its removed ones.
func (h hunk) without(prefix byte) []string {
	var lines []string
	for _, line := range h.lines {
		if line[0] != prefix {
			lines = append(lines, line[1:])
		}
	}
	return lines
}
