package workflows

import (
	"fmt"
	"time"

	"go.temporal.io/sdk/workflow"

	"github.com/steadyhands/steadyhands/activities"
	"github.com/steadyhands/steadyhands/event"
)

// act carries out a reply's actions in order, and returns the agent's wish to end its turn, if it has one.
// After a refusal or an ending the remaining actions do not run, but each still gets its result.
func (c *conversation) act(ctx workflow.Context, reply activities.StepOutput) (*event.Ending, error) {
	defer func() { c.Status.Doing = "" }()
	conclusion, skipped := reply.Ending, ""
	for actions := reply.Actions; len(actions) > 0; {
		if skipped != "" {
			c.settle(ctx, actions[0], event.OutcomeRejected, "Not run, because "+skipped+".")
			actions = actions[1:]
			continue
		}
		refusal, err := c.clear(ctx, reply.Event, actions[0])
		if err != nil {
			return nil, err
		}
		if refusal != "" {
			c.settle(ctx, actions[0], event.OutcomeRejected, refusal)
			c.observe(reply.Event, actions[0], string(event.OutcomeRejected))
			actions, skipped = actions[1:], "an earlier call of the same reply was refused"
			continue
		}
		group := c.together(actions)
		if conclusion, err = c.perform(ctx, reply.Event, group); err != nil {
			return nil, err
		}
		if actions = actions[len(group):]; conclusion != nil {
			skipped = "an earlier call of the same reply ended your turn"
		}
	}
	return conclusion, nil
}

// together returns the first action, with those after it that may run beside it and need no confirmation.
func (c *conversation) together(actions []activities.Action) []activities.Action {
	n := 1
	for n < len(actions) && actions[0].Manner.Parallel() && actions[n].Manner == actions[0].Manner && c.passes(actions[n]) {
		n++
	}
	return actions[:n]
}

func (c *conversation) perform(ctx workflow.Context, reply int, group []activities.Action) (*event.Ending, error) {
	c.Status.Doing = group[0].Summary
	switch group[0].Manner {
	case activities.Delegates:
		return nil, c.delegate(ctx, reply, group)
	case activities.Sleeps:
		return nil, c.sleep(ctx, group[0])
	default:
		return c.runTools(ctx, group)
	}
}

func (c *conversation) runTools(ctx workflow.Context, group []activities.Action) (*event.Ending, error) {
	var in activities.ToolInput
	for _, action := range group {
		in.Actions = append(in.Actions, action.ID)
	}
	summary := event.CodeSpan(group[0].Summary)
	if len(group) > 1 {
		summary += fmt.Sprintf(" (and %d more)", len(group)-1)
	}
	var out activities.ToolOutput
	c.running = group[0].ID
	if err := c.call(ctx, job{activity: activities.RunToolName, summary: summary, onHost: true, interruptible: true}, &in, &out); err != nil {
		return nil, err
	}
	c.running = 0
	for _, mark := range out.Marks {
		c.Detector.Observe(mark)
	}
	return out.Ending, nil
}

// sleep carries out the wait tool on a durable timer.
func (c *conversation) sleep(ctx workflow.Context, action activities.Action) error {
	began := workflow.Now(ctx).UTC()
	c.Status.NextTry = began.Add(action.Sleep)
	defer func() { c.Status.NextTry = time.Time{} }()
	reason := fmt.Sprintf("the agent sleeps until %s UTC; a message wakes it", c.Status.NextTry.Format(time.DateTime))
	if err := c.wait(ctx, waiting{shown: showing(event.Running, reason), until: c.Status.NextTry, over: c.unread}); err != nil {
		return err
	}
	now := workflow.Now(ctx).UTC()
	text := fmt.Sprintf("Waited for %s. It is now %s UTC.", now.Sub(began).Round(time.Second), now.Format(time.DateTime))
	if c.unread() {
		text += " A message from the user ended the wait."
	}
	c.settle(ctx, action, event.OutcomeOK, text)
	c.Detector.Reset() // what is repeated with a wait between is polling
	return nil
}
