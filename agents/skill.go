package agents

import (
	"context"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/steadyhands/steadyhands/event"
	"github.com/steadyhands/steadyhands/tools"
)

// ToolSkill is the name of the tool that reads a skill on demand.
const ToolSkill = "skill"

const maxDescriptionBytes = 1024

// skill is text for the model: an AGENTS.md, a microagent or a SKILL.md.
type skill struct {
	document
	from folder
	file string
}

func (s skill) onDemand() bool { return isSkillFile(s.file) }

func (s skill) alwaysOn() bool { return !s.onDemand() && len(s.Triggers) == 0 && len(s.Paths) == 0 }

// Origin tells the model whose file this is, without a path of the host.
func (s skill) Origin() string {
	if s.from.trusted {
		return "the user's own " + s.file
	}
	return s.file
}

func (l *Library) addSkill(from folder, file string, doc document) error {
	if doc.Body == "" || slices.ContainsFunc(l.skills, func(s skill) bool { return strings.EqualFold(s.Name, doc.Name) }) {
		return nil
	}
	for _, pattern := range doc.Paths {
		if !doublestar.ValidatePattern(pattern) {
			return from.blame(file, fmt.Errorf("%q under paths is not a glob, such as src/**/*.go", pattern))
		}
	}
	if len(doc.Inputs) > 0 {
		doc.Triggers = append(doc.Triggers, "/"+doc.Name)
	}
	doc.Description = describe(doc)
	return l.add(skill{document: doc, from: from, file: file})
}

// describe returns one line on what a skill or agent is for.
func describe(doc document) string {
	if doc.Description == "" {
		first, _, _ := strings.Cut(doc.Body, "\n")
		doc.Description = strings.TrimLeft(first, "# ")
	}
	return event.Line(doc.Description, maxDescriptionBytes)
}

func (l *Library) skillsWhere(wanted func(skill) bool) []skill {
	if l == nil {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(l.skills), func(s skill) bool { return !wanted(s) })
}

// triggered lists the skills that go into event 0, from where any worker can switch them on.
func (l *Library) triggered() []event.Skill {
	var skills []event.Skill
	for _, s := range l.skillsWhere(func(s skill) bool { return len(s.Triggers) > 0 }) {
		skills = append(skills, event.Skill{Name: s.Name, Triggers: s.Triggers, Text: s.Body})
	}
	return skills
}

type skillArgs struct {
	Name string `json:"name" jsonschema:"The skill, as the system prompt lists it."`
	File string `json:"file,omitempty" jsonschema:"A file that the skill refers to, relative to the skill's folder."`
}

// Tools lists the tools that the library supplies: one that reads skills, if there are any to read on demand. It
// runs on the worker, because the sandbox cannot see the user's home.
func (l *Library) Tools() []tools.Tool {
	if len(l.skillsWhere(skill.onDemand)) == 0 {
		return nil
	}
	const description = "Read a skill's instructions, or one of the files that come with it."
	return []tools.Tool{tools.Func(ToolSkill, description, tools.Traits{ReadOnly: true, Repeatable: true}, l.readSkill)}
}

func (l *Library) readSkill(_ context.Context, args skillArgs) (string, error) {
	var names []string
	for _, s := range l.skillsWhere(skill.onDemand) {
		if strings.EqualFold(s.Name, args.Name) {
			return s.read(args.File)
		}
		names = append(names, s.Name)
	}
	return "", fmt.Errorf("there is no skill %q: choose one of %s", args.Name, strings.Join(names, ", "))
}

func (s skill) read(file string) (string, error) {
	dir := path.Dir(s.file)
	switch {
	case file == "" && s.from.trusted:
		return s.Body + "\n\n[Commands cannot see this skill's files. Read them with the skill tool's file argument.]", nil
	case file == "":
		return s.Body + "\n\n[This skill's files are in " + dir + " in the workspace.]", nil
	case !filepath.IsLocal(file):
		return "", fmt.Errorf("%s is outside the skill's folder", file)
	}
	from, name := s.from, path.Join(dir, file)
	if from.trusted {
		// The model chooses this name, so no link may lead it to the rest of the home.
		from, name = folder{dir: from.path(dir)}, file
	}
	return from.decode(name)
}
