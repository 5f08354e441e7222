package workflows

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"go.temporal.io/sdk/workflow"

	"github.com/steadyhands/steadyhands/activities"
	"github.com/steadyhands/steadyhands/event"
	"github.com/steadyhands/steadyhands/security"
)

// Rejection is the payload of reject. Without an action it means the pending one.
type Rejection struct {
	Action event.ActionRef `json:"action,omitempty"`
	Reason string          `json:"reason,omitempty"`
}

// gate holds one action until a person decides on it.
type gate struct {
	pending event.Pending
	decided bool
	// refusal is what the model reads. It is empty if the action was confirmed.
	refusal string
}

// passes reports whether an action may run without a person's word.
func (c *conversation) passes(action activities.Action) bool {
	return !action.Rating.Denied && !security.NeedsConfirmation(c.Terms.Confirm, action.Rating)
}

// clear is the one gate that every action passes. It returns the refusal for the model, or "" to go ahead.
func (c *conversation) clear(ctx workflow.Context, reply int, action activities.Action) (string, error) {
	if action.Rating.Denied {
		return "Not run: the user's configuration forbids it (" + action.Rating.Reason + "). Do not try to get around this.", nil
	}
	if !c.passes(action) {
		if refusal, err := c.ask(ctx, reply, action); refusal != "" || err != nil {
			return refusal, err
		}
	}
	return "", c.holdWhilePaused(ctx)
}

func (c *conversation) ask(ctx workflow.Context, reply int, action activities.Action) (string, error) {
	g := &gate{pending: event.Pending{
		Action: event.ActionRef(strconv.Itoa(action.ID)), Tool: action.Tool, Summary: action.Summary,
		Risk: action.Rating.Risk, Reason: action.Rating.Reason, Conversation: c.Status.ID, Event: reply, Local: action.ID,
	}}
	if c.Terms.ConfirmTimeout > 0 {
		g.pending.Deadline = workflow.Now(ctx).UTC().Add(c.Terms.ConfirmTimeout)
	}
	c.gate = g
	defer func() { c.gate = nil }()
	err := c.wait(ctx, waiting{
		shown: showing(event.AwaitingConfirmation, describe(g.pending)), until: g.pending.Deadline, over: func() bool { return g.decided },
	})
	if err == nil && !g.decided {
		return fmt.Sprintf("Not run: nobody confirmed it before the deadline of %s. Go on without it.", c.Terms.ConfirmTimeout), nil
	}
	return g.refusal, err
}

func describe(pending event.Pending) string {
	text := fmt.Sprintf("action %s needs confirmation", pending.Action)
	if pending.Reason != "" {
		text += ": " + pending.Reason
	}
	return text
}

// pending lists the actions that wait for a person: the conversation's own, or its delegates'.
func (c *conversation) pending() []event.Pending {
	if c.interruption() != nil {
		return nil
	}
	if c.gate != nil && !c.gate.decided {
		return []event.Pending{c.gate.pending}
	}
	var all []event.Pending
	for _, d := range c.delegates {
		if d.pending != nil {
			pending := *d.pending
			pending.Action = event.ActionRef(fmt.Sprintf("%d.%s", d.Action, pending.Action))
			all = append(all, pending)
		}
	}
	return all
}

// checkPending refuses a decision on any action but one that waits for it now.
func (c *conversation) checkPending(ref event.ActionRef) error {
	pending := c.pending()
	switch {
	case len(pending) == 0:
		return errors.New("no action waits for confirmation")
	case ref == "":
		return fmt.Errorf("it must name the action; the pending one is %s", pending[0].Action)
	case !slices.ContainsFunc(pending, func(p event.Pending) bool { return p.Action == ref }):
		return fmt.Errorf("action %s does not wait for confirmation; the pending one is %s", ref, pending[0].Action)
	}
	return nil
}

// approve lets a pending action run.
func (c *conversation) approve(ctx workflow.Context, ref event.ActionRef) {
	if d, inner := c.takePending(ref); d != nil {
		d.signal(ctx, SignalConfirm, inner)
	}
}

// refuse gives a pending action the user's reason as its result.
func (c *conversation) refuse(ctx workflow.Context, ref event.ActionRef, reason string) {
	if d, inner := c.takePending(ref); d != nil {
		d.signal(ctx, SignalReject, Rejection{Action: inner, Reason: reason})
	} else {
		c.gate.refusal = "Not run: the user refused it, and said: " + reason
	}
}

// takePending marks an action as decided. For a delegate's, it returns that delegate and the action's id there.
func (c *conversation) takePending(ref event.ActionRef) (*delegate, event.ActionRef) {
	own, inner, delegated := strings.Cut(string(ref), ".")
	if !delegated {
		c.gate.decided = true
		return nil, ""
	}
	d := c.delegates[slices.IndexFunc(c.delegates, func(d *delegate) bool { return strconv.Itoa(d.Action) == own })]
	d.pending, d.State = nil, event.Running
	return d, event.ActionRef(inner)
}

// refuseForMessage makes a message a refusal of all that is pending, and of what is confirmed but has not begun.
func (c *conversation) refuseForMessage(ctx workflow.Context, text string) {
	if c.gate != nil && c.gate.refusal == "" {
		c.gate.decided = false
	}
	for _, pending := range c.pending() {
		c.refuse(ctx, pending.Action, cmp.Or(event.Line(text, 2000), "nothing that can be shown"))
	}
}

func (c *conversation) onConfirm(payload json.RawMessage) (effect, error) {
	var ref event.ActionRef
	if !absent(payload) {
		if err := json.Unmarshal(payload, &ref); err != nil {
			return nil, err
		}
	}
	return func(ctx workflow.Context) { c.approve(ctx, ref) }, c.checkPending(ref)
}

func (c *conversation) onReject(payload json.RawMessage) (effect, error) {
	var rejection Rejection
	if !absent(payload) && json.Unmarshal(payload, &rejection.Action) != nil {
		if err := decodeStrictly(payload, &rejection); err != nil {
			return nil, fmt.Errorf(`%w; send the action's id, or {"action": 7, "reason": "..."}`, err)
		}
	}
	if pending := c.pending(); rejection.Action == "" && len(pending) > 0 {
		rejection.Action = pending[0].Action
	}
	if err := c.checkPending(rejection.Action); err != nil {
		return nil, err
	}
	if strings.TrimSpace(rejection.Reason) != "" {
		return func(ctx workflow.Context) { c.refuse(ctx, rejection.Action, rejection.Reason) }, CheckText("reason", rejection.Reason)
	}
	return func(ctx workflow.Context) {
		if g := c.gate; g != nil {
			g.decided, g.refusal = true, "Not run: the user refused it."
			c.settle(ctx, activities.Action{ID: g.pending.Local, Tool: g.pending.Tool}, event.OutcomeRejected, g.refusal)
		}
		c.halt(fmt.Sprintf("action %s was rejected", rejection.Action))
	}, nil
}
