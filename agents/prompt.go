package agents

import (
	"cmp"
	_ "embed"
	"strings"
	"text/template"

	"github.com/steadyhands/steadyhands/event"
)

var (
	//go:embed prompts/coder.md
	coderRole string
	//go:embed prompts/system.md.tmpl
	systemSource   string
	systemTemplate = template.Must(template.New("system").Funcs(template.FuncMap{"join": strings.Join}).Parse(systemSource))
)

// promptFacts fills the template. Nothing in it depends on the time, so that conversations share a provider's cache.
type promptFacts struct {
	Role, Workspace  string
	Settings         event.Settings
	Has              map[string]bool // by tool name
	Delegates        []Description
	OnDemand, Always []skill
}

// SystemMessage is the agent's role, the facts of the conversation, and what the library adds.
func (b *Base) SystemMessage() string {
	library := b.setup.Library
	facts := promptFacts{
		Role:      strings.TrimSpace(cmp.Or(b.Role, coderRole)),
		Workspace: b.setup.Workspace,
		Settings:  b.setup.Settings,
		Has:       map[string]bool{},
		Delegates: library.Agents(),
		OnDemand:  library.skillsWhere(skill.onDemand),
		Always:    library.skillsWhere(skill.alwaysOn),
	}
	for _, tool := range b.tools {
		facts.Has[tool.Spec().Name] = true
	}
	var prompt strings.Builder
	if err := systemTemplate.Execute(&prompt, facts); err != nil {
		panic(err) // only a mistake in the embedded template gets here
	}
	return strings.TrimSpace(prompt.String())
}
