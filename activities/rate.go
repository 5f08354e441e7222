package activities

import (
	"cmp"
	"slices"

	"github.com/steadyhands/steadyhands/event"
	"github.com/steadyhands/steadyhands/security"
	"github.com/steadyhands/steadyhands/tools"
)

// harmless is the rating of a call that cannot run.
var harmless = event.Rating{Risk: event.RiskLow, ReadOnly: true}

// rate is the one place where an action is judged, whether a model, a custom agent or a recording asked for it.
func (s *session) rate(action *event.Action) {
	spec, offered := s.spec(action.Tool)
	if !offered && action.Fault == "" {
		action.Fault = "There is no tool " + action.Tool + " in this conversation."
	}
	action.Summary = event.Line(s.masker.String(cmp.Or(action.Summary, action.Tool)), summaryBytes)
	if action.Fault != "" {
		action.Rating = harmless
		return
	}
	settings := s.base.Settings
	action.Rating = s.analyzer.Rate(security.Subject{
		Action: *action, Tool: spec, Sandbox: settings.Sandbox, Workspace: s.memory.Folders().Workspace,
		Secrets: settings.Secrets, Mounts: settings.Mounts,
	})
}

// spec finds a tool that the agent was offered. A recording may use any built-in one.
func (s *session) spec(name string) (event.ToolSpec, bool) {
	specs := s.memory.System().System.Tools
	if i := slices.IndexFunc(specs, func(spec event.ToolSpec) bool { return spec.Name == name }); i >= 0 {
		// The log may have been imported, so it cannot pass a built-in tool off as somebody else's.
		spec := specs[i]
		_, builtin := tools.Lookup(name)
		spec.External = spec.External && !builtin
		return spec, true
	}
	if tool, ok := tools.Lookup(name); ok && s.base.Replay {
		return tool.Spec(), true
	}
	return event.ToolSpec{}, false
}
