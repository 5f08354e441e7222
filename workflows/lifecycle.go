package workflows

import (
	"errors"
	"fmt"
	"slices"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/steadyhands/steadyhands/activities"
	"github.com/steadyhands/steadyhands/event"
)

// ending is the error that carries a conversation out of its loop and into a final state.
type ending struct {
	state  event.State
	reason string
}

func (e *ending) Error() string { return e.reason }

func stopped(reason string) *ending { return &ending{event.Stopped, reason} }

// halt interrupts whatever is going on, and ends the conversation as STOPPED.
func (c *conversation) halt(reason string) {
	c.stop, c.woken = stopped(reason), false
	c.changes++
}

// interruption returns what must cut the work in hand short, if anything.
func (c *conversation) interruption() error {
	switch {
	case c.stop != nil:
		return c.stop
	case c.rewind != nil && !c.rewind.begun && c.Status.State != event.Loading:
		return errRewind
	}
	return nil
}

// load takes the conversation from LOADING to RUNNING.
func (c *conversation) load(ctx workflow.Context) error {
	if c.opened && !c.Status.State.Ended() {
		return nil
	}
	c.drain(ctx)
	idle := false
	if !c.opened {
		if err := c.open(ctx); err != nil {
			return err
		}
		idle = c.input.Task == "" && c.Parent == nil
	}
	c.Status.Answer, c.Status.Outputs = "", nil
	if c.Terms.Checked {
		c.Status.CheckPassed = new(false)
	}
	c.applyResumption()
	c.enter(ctx, event.Loading, "")
	if err := c.prepare(ctx, false); err != nil {
		return err
	}
	switch {
	case c.rewind != nil:
		return errRewind
	case idle && !c.woken:
		return c.awaitUser(ctx, "opened from the store")
	}
	return nil
}

// open finds the stored conversation or creates it, and learns its terms.
func (c *conversation) open(ctx workflow.Context) error {
	first := slices.IndexFunc(c.Inbox, isMessage)
	in := activities.OpenInput{
		Ref: c.ref(ctx), Task: c.Status.Task, Woken: c.woken, Settings: c.input.Settings, Seed: c.input.Seed, Parent: c.Parent,
	}
	if first >= 0 {
		in.Message = event.Line(c.Inbox[first].Text, activities.TaskLine)
	}
	var out activities.OpenOutput
	if err := c.execute(ctx, job{activity: activities.OpenName, summary: "Open the conversation"}, in, &out); err != nil {
		return err
	}
	c.Status, c.Terms, c.opened = out.Status, out.Terms, true
	if opening := out.Opening; opening != nil {
		c.input.Task, c.input.Seed = opening.Task, opening.Seed
	} else if c.Status.Events == 0 && c.input.Task == "" && c.input.Seed == "" && first >= 0 {
		c.input.Task = c.Inbox[first].Text
		c.Inbox = slices.Delete(c.Inbox, first, first+1)
	}
	return nil
}

// prepare readies the agent and the sandbox. With move, whichever host takes the job takes over the sandbox.
func (c *conversation) prepare(ctx workflow.Context, move bool) error {
	in := activities.PrepareInput{Task: c.input.Task, Seed: c.input.Seed, Move: move}
	var out activities.PrepareOutput
	prepare := job{activity: activities.PrepareName, summary: "Prepare the agent and the sandbox", onHost: true, interruptible: true}
	model := c.Status.Model
	if err := c.call(ctx, prepare, &in, &out); err != nil {
		return err
	}
	c.input.Task, c.Status.Workspace = "", out.Workspace
	if c.Status.Model == model { // or else a resume has chosen another meanwhile
		c.Status.Model = out.Model
	}
	return nil
}

// conclude acts on the agent's wish to end its turn.
func (c *conversation) conclude(ctx workflow.Context, conclusion event.Ending) error {
	c.Status.Answer, c.Status.Outputs = conclusion.Message, conclusion.Outputs
	if conclusion.Checked {
		c.Status.CheckPassed = new(true)
	}
	switch conclusion.State {
	case event.AwaitingInput:
		return c.awaitUser(ctx, "the agent waits for an answer")
	case event.Rejected:
		return &ending{event.Rejected, "the agent declined the task"}
	default:
		return &ending{event.Finished, ""}
	}
}

// close records the end and frees the sandbox. A message or a resume that arrives meanwhile leaves woken set.
func (c *conversation) close(ctx workflow.Context, cause error) (event.Status, error) {
	end, ok := errors.AsType[*ending](cause)
	if !ok {
		end = &ending{event.Error, explain(cause)}
	}
	if c.stop == nil {
		c.woken = false
	}
	c.stop, c.Paused, c.Overflows = nil, "", 0
	tooLate := fmt.Errorf("the conversation ended as %s first", end.state)
	c.answerRewind(ctx, tooLate)
	c.enter(ctx, end.state, end.reason)
	if c.opened {
		// A damaged store or a lost host must not keep the workflow open, so failures here change nothing.
		_ = c.abandonActions(ctx, "the conversation ended")
		release := job{activity: activities.ReleaseName, summary: "Free the sandbox", onHost: true, dispensable: true}
		_ = c.call(ctx, release, &activities.Call{}, &activities.Progress{})
		c.notify(ctx)
	}
	_ = workflow.Await(ctx, func() bool { return workflow.AllHandlersFinished(ctx) || c.rewind != nil })
	if c.drain(ctx); !c.woken {
		c.answerRewind(ctx, tooLate) // one that a stop has followed
	}
	for c.opened && !c.woken && c.unrecorded() && c.recordAtEnd(ctx) == nil {
		c.drain(ctx)
	}
	c.woken = c.woken && c.opened
	c.closed = !c.woken
	status := c.status()
	if end.state == event.Error {
		return status, temporal.NewNonRetryableApplicationError(end.reason, FailureType, nil, status)
	}
	return status, nil
}

// FailureType marks the error of a conversation that ended in ERROR. Its details hold the last status.
const FailureType = "ConversationError"

// LastStatus returns the status that a failed conversation's error carries.
func LastStatus(err error) (event.Status, bool) {
	var status event.Status
	failure, ok := errors.AsType[*temporal.ApplicationError](err)
	return status, ok && failure.Type() == FailureType && failure.Details(&status) == nil
}

// explain returns an error's cause without Temporal's wrapping.
func explain(err error) string {
	if failure, ok := errors.AsType[*temporal.ApplicationError](err); ok {
		return failure.Message()
	}
	return err.Error()
}
