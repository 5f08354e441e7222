package display

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/steadyhands/steadyhands/event"
	"github.com/steadyhands/steadyhands/tools"
)

var stateWords = map[event.State]string{
	event.Loading: "Loading", event.Running: "Running", event.RateLimited: "Waiting for the provider",
	event.AwaitingInput: "Waiting for a message", event.AwaitingConfirmation: "Waiting for confirmation", event.Paused: "Paused",
	event.Finished: "Finished", event.Rejected: "Declined", event.Stopped: "Stopped", event.Error: "Failed",
}

func look(state event.State) (mark string, style Style) {
	switch {
	case state == event.Finished:
		return "✓", Green
	case state == event.Error:
		return "✗", Red
	case state.Ended():
		return "■", Yellow
	case state.NeedsPerson():
		return "?", Yellow
	case state == event.RateLimited:
		return "◷", Yellow
	}
	return "·", Cyan
}

// State spells a state as scripts see it, in its colour.
func (s *Screen) State(state event.State) string {
	_, style := look(state)
	return s.Paint(style, Line(string(state)))
}

// Headline is a state with its reason.
func (s *Screen) Headline(status event.Status) string {
	mark, style := look(status.State)
	line := s.Paint(style, mark) + " " + s.State(status.State)
	if status.Reason != "" {
		line += ": " + strings.Join(lines(status.Reason), "\n  ")
	}
	return line
}

// Usage writes what a conversation and each of its delegates have used, and whether its check has passed.
func (s *Screen) Usage(status event.Status) {
	total := status.Total
	if total.Calls > 0 {
		s.Field("used", dotted(Count(total.Steps, "step"), total.Price(), fmt.Sprintf("%s in %s (%s each)",
			duration(latency(total)), Count(total.Calls, "model call"), duration(latency(total)/time.Duration(total.Calls)))))
	} else if total.Steps > 0 {
		s.Field("used", dotted(Count(total.Steps, "step"), "no model calls"))
	}
	s.Field("tokens", tokens(total))
	for _, d := range status.Delegates {
		s.Field("delegate", dotted(Line(d.ID), Line(d.Agent), s.State(d.State), Count(d.Total.Steps, "step"), d.Total.Price(),
			duration(latency(d.Total)))+"\n"+tokens(d.Total))
	}
	switch {
	case status.CheckPassed == nil:
	case *status.CheckPassed:
		s.Field("check", s.Paint(Green, "passed"))
	default:
		s.Field("check", s.Paint(Yellow, "not passed"))
	}
}

// Status writes all that is known of where a conversation stands.
func (s *Screen) Status(status event.Status) {
	s.Println(s.Headline(status))
	s.Field("id", Line(status.ID))
	s.Field("task", Line(status.Task))
	s.Field("parent", Line(status.Parent))
	s.Field("agent", dotted(Line(status.Agent), Line(cmp.Or(status.Model, status.AnsweredBy))))
	s.Field("workspace", Line(status.Workspace))
	s.Field("doing", Line(status.Doing))
	if !status.NextTry.IsZero() {
		s.Field("next try", "in "+countdown(status.NextTry)+", at "+status.NextTry.Local().Format(time.DateTime))
	}
	if status.Queued > 0 {
		s.Field("queued", Count(status.Queued, "message"))
	}
	s.Usage(status)
	s.Field("limits", limits(status))
	s.Field("plan", strings.Join(s.plan(status.Plan), "\n"))
	s.Field("said", strings.Join(lines(status.Answer), "\n"))
	s.Field("outputs", strings.Join(lines(string(status.Outputs)), "\n"))
}

func limits(status event.Status) string {
	var steps, budget string
	if status.MaxIterations > 0 {
		steps = Count(status.MaxIterations, "step")
	}
	if status.MaxBudget > 0 {
		budget = fmt.Sprintf("$%g", status.MaxBudget)
	}
	return dotted(steps, budget)
}

// Proposal is the whole of an action that waits for confirmation. Nothing of it is folded, cut off or hidden.
func (s *Screen) Proposal(pending event.Pending, action event.Action) string {
	style := Yellow
	if pending.Risk == event.RiskHigh {
		style = Red
	}
	var text strings.Builder
	title := s.Paint(Bold, fmt.Sprintf("Action %s (%s)", Line(string(pending.Action)), Line(pending.Tool)))
	text.WriteString("  " + dotted(title, s.Paint(style, "risk "+Line(string(cmp.Or(pending.Risk, event.RiskUnknown)))), Line(pending.Reason)) + "\n")
	for line := range strings.SplitSeq(strings.TrimSuffix(event.Plain(tools.Preview(action)), "\n"), "\n") {
		if action.Tool == event.ToolEditor || action.Tool == event.ToolPatch {
			line = s.DiffLine(line)
		}
		text.WriteString(s.Paint(style, "  ┃ ") + line + "\n")
	}
	if !pending.Deadline.IsZero() {
		text.WriteString("  Without an answer it is rejected in " + countdown(pending.Deadline) + ".\n")
	}
	return text.String()
}
