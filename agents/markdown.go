package agents

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/steadyhands/steadyhands/event"
	"github.com/steadyhands/steadyhands/tools"
)

// markdownAgent is the coder with another role, and perhaps fewer tools and another model.
type markdownAgent struct {
	Description
	role string
	// allowed is nil where the file names no tools, which means all.
	allowed, disallowed words
}

// viewOnly stands in a list of tools for the editor's view command.
const viewOnly = "read"

// toolNames maps what other programs call their tools, in lower case, to ours.
var toolNames = map[string][]string{
	"bash": {event.ToolBash}, "terminal": {event.ToolBash}, "shell": {event.ToolBash},
	"view": {viewOnly}, "ls": {viewOnly},
	"edit": editors, "multiedit": editors, "write": editors, "file_editor": editors,
	"todowrite": {event.ToolPlan}, "task": {event.ToolDelegate}, "agent": {event.ToolDelegate},
}

var editors = []string{event.ToolEditor, event.ToolPatch}

// callersModel are the values with which other programs choose among their own models. Here they choose none.
var callersModel = []string{"inherit", "default", "sonnet", "opus", "haiku"}

// addAgent skips a name that is taken, so a workspace cannot stand in for a built-in agent or one of the user's.
func (l *Library) addAgent(from folder, file string, doc document) error {
	if slices.ContainsFunc(l.Agents(), func(d Description) bool { return strings.EqualFold(d.Name, doc.Name) }) {
		return nil
	}
	if doc.Body == "" {
		return from.blame(file, errors.New("the agent has no prompt: write it below the front matter"))
	}
	if slices.Contains(callersModel, strings.ToLower(doc.Model)) {
		doc.Model = ""
	}
	l.agents = append(l.agents, markdownAgent{
		Description: Description{Name: doc.Name, Description: describe(doc), Source: from.path(file), Model: doc.Model},
		role:        doc.Body, allowed: doc.Tools, disallowed: doc.Disallowed,
	})
	return nil
}

// Agents describes the registered agents, and then those in Markdown.
func (l *Library) Agents() []Description {
	all := List()
	if l != nil {
		for _, agent := range l.agents {
			all = append(all, agent.Description)
		}
	}
	return all
}

// agent makes the named agent. It also names the registered agent that takes its steps, and the model it asks for.
func (l *Library) agent(name string) (agent Agent, steps, model string, err error) {
	if found, ok := lookup(name); ok {
		return found.make(), found.Name, "", nil
	}
	for _, a := range cmp.Or(l, &Library{}).agents {
		if strings.EqualFold(a.Name, name) {
			return &Base{Role: a.role, Choose: a.choose}, Coder, a.Model, nil
		}
	}
	return nil, "", "", unknownAgent(name, l.Agents())
}

func (a markdownAgent) choose(tool tools.Tool) tools.Tool {
	switch name := tool.Spec().Name; {
	case a.allows(name):
		return tool
	case name == event.ToolEditor && a.allows(viewOnly):
		return viewer{tool}
	}
	return nil
}

func (a markdownAgent) allows(tool string) bool {
	return (a.allowed == nil || names(a.allowed, tool)) && !names(a.disallowed, tool)
}

// names reports whether a file's list of tools takes in one of ours. Tools that we do not have match nothing.
func names(list words, tool string) bool {
	tool = strings.ToLower(tool)
	for _, item := range list {
		item, _, _ = strings.Cut(strings.ToLower(item), "(")
		for word := range strings.FieldsSeq(item) {
			word = strings.TrimPrefix(word, "mcp__")
			prefix, wild := strings.CutSuffix(word, "*")
			if word == tool || wild && strings.HasPrefix(tool, prefix) || slices.Contains(toolNames[word], tool) {
				return true
			}
		}
	}
	return false
}
