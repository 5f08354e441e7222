package agents

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
)

// Library is the instructions, skills and Markdown agents of a user and a workspace. It is only ever text: nothing in
// it starts a process or changes what needs confirmation. A nil Library is empty.
type Library struct {
	workspace folder
	skills    []skill
	agents    []markdownAgent
}

// Where the library looks. Where two files have one name, the home and then the earlier folder wins.
var (
	instructionFiles = []string{"AGENTS.md", "agents.md", "Agents.md", "AGENTS.MD", "CLAUDE.md", "claude.md", "Claude.md"}
	// rootFiles count only at the top of a workspace that has none of the instructionFiles.
	rootFiles       = []string{"GEMINI.md", ".cursorrules"}
	homeSkills      = []string{"skills", "microagents"}
	homeAgents      = []string{"agents"}
	workspaceSkills = []string{".agents/skills", ".claude/skills", ".openhands/skills", ".openhands/microagents"}
	workspaceAgents = []string{".agents/agents", ".claude/agents"}
)

// maxAlwaysOnBytes bounds what the library adds to every prompt.
const maxAlwaysOnBytes = 512 << 10

// LoadLibrary reads the user's home and a workspace on this host, either of which may be "" or missing. The error
// names each file that could not be read; the library holds the rest.
func LoadLibrary(home, hostWorkspace string) (*Library, error) {
	l := &Library{workspace: folder{dir: hostWorkspace}}
	return l, errors.Join(
		l.load(folder{dir: home, trusted: true}, homeSkills, homeAgents),
		l.load(l.workspace, workspaceSkills, workspaceAgents),
	)
}

func (l *Library) load(from folder, skillDirs, agentDirs []string) error {
	if from.dir == "" {
		return nil
	}
	instructions, err := readInstructions(from, ".", slices.Concat(instructionFiles, rootFiles))
	errs := []error{err}
	if instructions.Body != "" {
		errs = append(errs, l.add(instructions))
	}
	for _, dir := range skillDirs {
		errs = append(errs, eachDocument(from, dir, l.addSkill))
	}
	for _, dir := range agentDirs {
		errs = append(errs, eachDocument(from, dir, l.addAgent))
	}
	return errors.Join(errs...)
}

func eachDocument(from folder, dir string, add func(from folder, file string, doc document) error) error {
	files, err := from.markdownFiles(dir)
	errs := []error{err}
	for _, file := range files {
		doc, err := readDocument(from, file)
		if err == nil {
			err = add(from, file, doc)
		}
		errs = append(errs, err)
	}
	return errors.Join(errs...)
}

// readInstructions reads the first of the named files in dir that has any text.
func readInstructions(from folder, dir string, names []string) (skill, error) {
	for _, name := range names {
		file := path.Join(dir, name)
		text, err := from.read(file)
		if text = strings.TrimSpace(text); text != "" || err != nil && !absent(err) {
			return skill{document: document{Body: text}, from: from, file: file}, err
		}
	}
	return skill{}, nil
}

func (l *Library) add(s skill) error {
	if s.alwaysOn() {
		size := len(s.Body)
		for _, other := range l.skillsWhere(skill.alwaysOn) {
			size += len(other.Body)
		}
		if size > maxAlwaysOnBytes {
			return s.from.blame(s.file, fmt.Errorf("the instructions that are always on pass %d KB with this file: "+
				"give it triggers, or make it a SKILL.md", maxAlwaysOnBytes>>10))
		}
	}
	l.skills = append(l.skills, s)
	return nil
}
