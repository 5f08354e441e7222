package security

import (
	"cmp"
	"path"

	"mvdan.cc/sh/v3/syntax"

	"github.com/steadyhands/steadyhands/event"
)

// What is past these limits is rated HIGH, because nobody has looked at it.
const (
	maxScript = 1 << 20 // bytes in a script or a word
	maxWork   = 100_000 // statements and words, loops unrolled
	maxDepth  = 200     // nested statements and wrappers
)

var severity = map[event.Risk]int{event.RiskLow: 0, event.RiskMedium: 1, event.RiskUnknown: 2, event.RiskHigh: 3}

type analyzer struct{ allow, deny rules }

func (a *analyzer) Rate(subject Subject) event.Rating {
	subject.Workspace = path.Clean(cmp.Or(subject.Workspace, "/workspace"))
	in := &inspection{
		analyzer: a, Subject: subject, dir: subject.Workspace,
		rating:    event.Rating{Risk: event.RiskLow, Reason: "only reads", ReadOnly: true},
		variables: map[string]value{}, aliases: map[string]value{},
		files: map[string]value{}, functions: map[string]*syntax.Stmt{},
	}
	if subject.Action.Fault != "" {
		in.rating.Reason = "the call is malformed and will not run"
		return in.rating
	}
	tool := []value{{text: subject.Action.Tool}}
	in.checkDenied(subject.Action.Tool, nil)
	label := in.tool()
	in.rating.Allowed = in.allow.reach(tool) > 0 || (in.ruleMatched && !in.uncovered)
	if label == event.RiskHigh || label == event.RiskMedium {
		in.raise(label, "the model rates it "+string(label))
	}
	if in.deniedBy != "" {
		return event.Rating{Risk: event.RiskHigh, Reason: "the deny rule " + in.deniedBy + " forbids it", Denied: true}
	}
	return in.rating
}

// inspection follows one action through all that it would do, without doing any of it.
type inspection struct {
	*analyzer
	Subject
	rating event.Rating

	// granted is how many words of the command in hand an allow rule names.
	granted     int
	ruleMatched bool
	// uncovered is set once some part is neither read-only nor allowed.
	uncovered bool
	deniedBy  string

	// What the script has set up so far.
	dir       string
	variables map[string]value
	aliases   map[string]value
	files     map[string]value
	functions map[string]*syntax.Stmt

	work, depth int
}

// note records that the action is not proven read-only, and why.
func (in *inspection) note(risk event.Risk, reason string) {
	in.rating.ReadOnly = false
	in.uncovered = in.uncovered || in.granted <= 0
	in.raise(risk, reason)
}

func (in *inspection) medium(reason string)  { in.note(event.RiskMedium, reason) }
func (in *inspection) unknown(reason string) { in.note(event.RiskUnknown, reason) }
func (in *inspection) high(reason string)    { in.note(event.RiskHigh, reason) }

func (in *inspection) raise(risk event.Risk, reason string) {
	if severity[risk] > severity[in.rating.Risk] {
		in.rating.Risk, in.rating.Reason = risk, event.Line(forPeople.Replace(reason), 200)
	}
}

// spend counts work, and reports whether the inspection may go on.
func (in *inspection) spend(work int) bool {
	in.work += work
	if in.work <= maxWork && in.depth <= maxDepth {
		return true
	}
	in.work, in.uncovered = maxWork+1, true
	in.high("is too long or too deeply nested to check")
	if len(in.deny) > 0 {
		in.deniedBy = cmp.Or(in.deniedBy, "that it could hide")
	}
	return false
}

func (in *inspection) onHost() bool { return in.Sandbox != event.SandboxDocker }
