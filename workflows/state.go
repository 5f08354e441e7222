package workflows

import (
	"time"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/steadyhands/steadyhands/activities"
	"github.com/steadyhands/steadyhands/event"
)

// enter moves to a state, and tells the log, Temporal's UI and a delegate's parent. It reports whether that is news.
func (c *conversation) enter(ctx workflow.Context, state event.State, reason string) bool {
	before := c.Status.State
	if before == state && c.Status.Reason == reason {
		return false
	}
	c.Status.State, c.Status.Reason, c.Status.Updated = state, reason, workflow.Now(ctx).UTC()
	c.refusal, c.Changed = "", true
	if state == event.Running {
		c.Status.Loop = nil
	}
	c.post(ctx, event.Event{Kind: event.KindState, State: &event.Transition{To: state, Reason: reason}})
	if c.Terms.Searchable && before != state {
		c.index(ctx)
	}
	c.showDetails(ctx)
	c.reportToParent(ctx)
	return true
}

func (c *conversation) index(ctx workflow.Context) {
	attributes := []temporal.SearchAttributeUpdate{
		temporal.NewSearchAttributeKeyKeyword(activities.StateAttribute).ValueSet(string(c.Status.State)),
	}
	if c.Parent != nil {
		attributes = append(attributes, temporal.NewSearchAttributeKeyKeyword(activities.ParentAttribute).ValueSet(event.Line(c.Parent.ID, 250)))
	}
	if err := workflow.UpsertTypedSearchAttributes(ctx, attributes...); err != nil {
		workflow.GetLogger(ctx).Warn("The search attributes were not set.", "error", err)
	}
}

func (c *conversation) setDelay(ctx workflow.Context, delay string) {
	if c.delay != delay {
		c.delay = delay
		c.showDetails(ctx)
	}
}

// waiting describes a wait.
type waiting struct {
	// shown gives the state to show meanwhile.
	shown func() (event.State, string)
	over  func() bool
	// until, if set, ends the wait.
	until time.Time
}

func showing(state event.State, reason string) func() (event.State, string) {
	return func() (event.State, string) { return state, reason }
}

// wait is the one place where a conversation parks. It holds no activity and polls nothing. A pause outlasts
// whatever is waited for, and a stop or a rewind cuts both short.
func (c *conversation) wait(ctx workflow.Context, w waiting) error {
	expired := func() bool { return false }
	if !w.until.IsZero() {
		timing, cancel := workflow.WithCancel(ctx)
		defer cancel()
		expired = workflow.NewTimer(timing, w.until.Sub(workflow.Now(ctx))).IsReady
	}
	c.waiting = &w
	defer func() { c.waiting = nil }()
	for {
		c.drain(ctx)
		if err := c.interruption(); err != nil {
			return err
		}
		if c.Paused == "" && (w.over() || expired()) {
			return nil
		}
		state, reason := c.standing()
		entered := c.enter(ctx, state, reason)
		if c.Changed || len(c.Inbox) > 0 && c.Status.Events > 0 {
			err := c.park(ctx, entered)
			if err == nil {
				continue
			} else if activities.FaultOf(err) != activities.NoKey {
				return err
			}
			// The configuration is broken, so not even this pause can be stored.
			c.Paused = explain(err)
			c.enter(ctx, event.Paused, c.Paused)
		}
		seen := c.changes
		news := func() bool { return c.changes != seen || c.interruption() != nil || c.Paused == "" && expired() }
		if err := workflow.Await(ctx, news); err != nil {
			return err
		}
	}
}

// standing is the state that follows from the signals so far. It is ahead of the one that was entered while that is
// being stored, or while delegates stop, so that nobody who has answered is told that the conversation still waits.
func (c *conversation) standing() (event.State, string) {
	switch {
	case c.interruption() != nil && c.Status.State.NeedsPerson():
		return event.Running, ""
	case c.waiting == nil:
		return c.Status.State, c.Status.Reason
	case c.Paused != "":
		return event.Paused, c.Paused
	case c.waiting.over():
		return event.Running, ""
	}
	return c.waiting.shown()
}

// park stores the state that a wait shows, and calls for a person if that is news.
func (c *conversation) park(ctx workflow.Context, entered bool) error {
	j := c.recording()
	j.parking = true
	err := c.call(ctx, j, &activities.RecordInput{}, &activities.Progress{})
	if err == nil && entered && c.Status.State.NeedsPerson() {
		c.notify(ctx)
	}
	return err
}

// holdWhilePaused is a safe point. It leaves the conversation at work, unless it still waits for its provider.
func (c *conversation) holdWhilePaused(ctx workflow.Context) error {
	if err := c.wait(ctx, waiting{over: func() bool { return true }}); err != nil {
		return err
	}
	switch {
	case c.Status.Events == 0:
		c.enter(ctx, event.Loading, "")
	case c.Status.State != event.RateLimited:
		c.enter(ctx, event.Running, "")
	}
	return nil
}

// awaitUser parks until a message comes, or a resume.
func (c *conversation) awaitUser(ctx workflow.Context, reason string) error {
	c.woken = false
	return c.wait(ctx, waiting{shown: showing(event.AwaitingInput, reason), over: func() bool { return c.woken }})
}
