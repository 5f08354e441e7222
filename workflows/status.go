package workflows

import (
	"fmt"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"
	"go.temporal.io/sdk/workflow"

	"github.com/steadyhands/steadyhands/event"
)

// QueryStatus is the query that returns an event.Status.
const QueryStatus = "status"

func (c *conversation) onStatus() (event.Status, error) {
	status := c.status()
	switch {
	case status.State.Ended() && !c.closing():
		status.State, status.Reason = event.Loading, ""
	case status.State.Ended() && !c.closed:
		// Whoever sees an end may rely on it: the sandbox is down, the last checkpoint stored and the folder free.
		status.State, status.Reason, status.Doing = event.Running, c.delay, "ending"
	}
	return status, nil
}

// status completes the kept status with all that can be derived.
func (c *conversation) status() event.Status {
	status := c.Status
	status.State, status.Reason = c.standing()
	status.Total, status.Delegates = c.spent(), slices.Clone(c.Status.Delegates)
	for _, d := range c.delegates {
		status.Delegates = append(status.Delegates, d.Delegate)
	}
	status = status.Tallied()
	status.Pending, status.Queued = nil, 0
	if pending := c.pending(); len(pending) > 0 {
		status.Pending = &pending[0]
	}
	for _, e := range c.Inbox {
		if isMessage(e) {
			status.Queued++
		}
	}
	switch {
	case c.delay != "":
		status.Reason = c.delay
	case c.Paused != "" && status.State != event.Paused && !status.State.Ended():
		status.Reason = "pausing at the next safe point"
	}
	if status.State.NeedsPerson() {
		status.Doing = ""
	}
	status.Hint = strings.TrimSpace(c.refusal + " " + hint(status))
	return status
}

// hint names the exact signals that move a conversation on.
func hint(status event.Status) string {
	switch {
	case status.State == event.Paused && status.Loop != nil:
		return `Send the signal recover with "rewind", "restart" or "stop", or the signal resume.`
	case status.State == event.Paused:
		return "Send the signal resume."
	case status.Pending != nil:
		ref, _ := status.Pending.Action.MarshalJSON()
		return fmt.Sprintf(`To run it, send the signal confirm with %s. To refuse it, send reject with {"action": %s, "reason": "..."}.`, ref, ref)
	case status.State == event.AwaitingInput:
		return "Send the signal message with your text as a JSON string."
	}
	return ""
}

// detailsWidth is what fits in a code block of Temporal's UI, which cuts longer lines off.
const detailsWidth = 60

// showDetails fills the "Current details" of Temporal's UI. That is Markdown, so text that is not ours is
// indented, which makes it a code block.
func (c *conversation) showDetails(ctx workflow.Context) {
	status := c.status()
	var details strings.Builder
	section := func(title, text string) {
		if text != "" {
			lines := ansi.Wrap(event.Line(text, 2000), detailsWidth, "")
			details.WriteString("\n\n" + title + "\n\n    " + strings.ReplaceAll(lines, "\n", "\n    "))
		}
	}
	details.WriteString("**" + strings.ReplaceAll(string(status.State), "_", `\_`) + "**" +
		fmt.Sprintf(" · step %d of %d · %s", status.Iteration, status.MaxIterations, status.Total.Price()))
	section("Reason:", status.Reason)
	if pending := status.Pending; pending != nil {
		section(fmt.Sprintf("Pending action %s, risk %s:", pending.Action, pending.Risk), pending.Summary)
	}
	if status.State == event.AwaitingInput || status.State.Ended() {
		section("The agent says:", status.Answer)
	}
	section("Next:", status.Hint)
	workflow.SetCurrentDetails(ctx, details.String())
}
