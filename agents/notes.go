package agents

import (
	"encoding/json"
	"fmt"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/steadyhands/steadyhands/agents/memory"
	"github.com/steadyhands/steadyhands/event"
)

// Notes returns a pinned note for each skill that is not in view and that a message since the last reply triggers.
func Notes(m *memory.Memory) []event.Event {
	system := m.System().System
	if system == nil || len(system.Skills) == 0 {
		return nil
	}
	var said strings.Builder
	for _, e := range slices.Backward(m.Events()) {
		if e.Kind == event.KindReply {
			break
		}
		if e.Kind == event.KindMessage {
			said.WriteString(e.Text + "\n")
		}
	}
	var notes []event.Event
	for _, s := range system.Skills {
		title := fmt.Sprintf("The skill %q applies to what the user asked:", s.Name)
		if said.Len() > 0 && !m.HasNote(title) && mentions(said.String(), s.Triggers) {
			notes = append(notes, event.Event{Kind: event.KindNote, Text: title + "\n\n" + s.Text, Pinned: true})
		}
	}
	return notes
}

// mentions looks for whole words, in any letter case. Scripts that write no spaces need none around a trigger.
func mentions(text string, triggers []string) bool {
	const edge = `[^\p{Latin}\p{Cyrillic}\p{Greek}\p{N}_]`
	return slices.ContainsFunc(triggers, func(trigger string) bool {
		found, _ := regexp.MatchString(`(?i)(?:^|`+edge+`)`+regexp.QuoteMeta(trigger)+`(?:$|`+edge+`)`, text)
		return found
	})
}

// Instructions returns notes for what applies to the paths that an action names and is not in view: each AGENTS.md
// between them and the top of the workspace, and skills with matching paths. A summary may drop such a note; the next
// action there brings it back.
func (l *Library) Instructions(m *memory.Memory, action event.Action) []event.Event {
	if l == nil || l.workspace.dir == "" || m.System().System == nil {
		return nil
	}
	var notes []event.Event
	seen := map[string]bool{}
	note := func(title string, text func() string) {
		if !seen[title] && !m.HasNote(title) {
			seen[title] = true
			if text := text(); text != "" {
				notes = append(notes, event.Event{Kind: event.KindNote, Text: title + "\n\n" + text})
			}
		}
	}
	for _, touched := range pathsOf(action, m.Folders().Workspace) {
		for _, dir := range foldersDownTo(touched) {
			note(fmt.Sprintf("The project's instructions for the files under %q:", dir), func() string { return l.nested(dir) })
		}
		for _, s := range l.skills {
			if s.appliesTo(touched) {
				note(fmt.Sprintf("The skill %q applies to the files that you work on:", s.Name), func() string { return s.Body })
			}
		}
	}
	return notes
}

// nested returns the instructions in one folder of the workspace. Most of what a command names is no folder at all.
func (l *Library) nested(dir string) string {
	file, err := l.workspace.openDir(dir)
	if err != nil {
		return ""
	}
	_ = file.Close() // nothing was read
	found, err := readInstructions(l.workspace, dir, instructionFiles)
	if err != nil {
		return found.file + " could not be loaded. View it yourself."
	}
	return found.Body
}

func (s skill) appliesTo(file string) bool {
	return slices.ContainsFunc(s.Paths, func(pattern string) bool {
		return doublestar.MatchUnvalidated(pattern, file) || doublestar.MatchUnvalidated(pattern, path.Base(file))
	})
}

// Bounds on the look-ups for one action.
const maxPaths, maxFolders = 8, 16

var (
	patchedFile = regexp.MustCompile(`(?m)^\*\*\* (?:\w+ File|Move to): (.+)$`)
	// What a command names is a guess: the word after cd, and words with a slash.
	commandPath = regexp.MustCompile(`(?:\bcd\s+([\w.@-]+)(?:[\s;&]|$))|([\w.@-]*/[\w./@-]*)`)
)

// pathsOf lists the paths in the workspace that an action names, relative to its top.
func pathsOf(action event.Action, workspace string) []string {
	var args struct{ Path, Patch, Command string }
	if action.Fault != "" || json.Unmarshal(action.Args, &args) != nil {
		return nil
	}
	var matches [][]string
	switch action.Tool {
	case event.ToolEditor, event.ToolGlob, event.ToolGrep:
		matches = [][]string{{"", args.Path}}
	case event.ToolPatch:
		matches = patchedFile.FindAllStringSubmatch(args.Patch, maxPaths)
	case event.ToolBash:
		firstLine, _, _ := strings.Cut(args.Command, "\n")
		matches = commandPath.FindAllStringSubmatch(firstLine, maxPaths)
	}
	var paths []string
	for _, match := range matches {
		name := path.Clean(strings.TrimSpace(strings.Join(match[1:], "")))
		if name = strings.TrimPrefix(name, workspace+"/"); name != "." && filepath.IsLocal(name) {
			paths = append(paths, name)
		}
	}
	return paths
}

// foldersDownTo lists a, a/b and a/b/c for a/b/c.
func foldersDownTo(name string) []string {
	parts := strings.Split(name, "/")
	folders := make([]string, min(len(parts), maxFolders))
	for i := range folders {
		folders[i] = path.Join(parts[:i+1]...)
	}
	return folders
}
