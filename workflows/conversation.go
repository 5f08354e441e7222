// Package workflows is the controller of a conversation: its states, signals, limits, confirmation, delegation and
// recovery. It does no I/O. History holds references and one-line summaries; the store holds the bulk.
package workflows

import (
	"cmp"
	"errors"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/steadyhands/steadyhands/activities"
	"github.com/steadyhands/steadyhands/event"
	"github.com/steadyhands/steadyhands/stuck"
)

// Name is the workflow type of a conversation.
const Name = "Conversation"

// historyLimit is the number of history events, about 250 steps, after which a conversation continues as new.
// It keeps the replay after a worker's crash short.
const historyLimit = 3000

// carried is the part of a conversation that continue-as-new hands on.
type carried struct {
	Status event.Status       `json:"status"`
	Terms  activities.Terms   `json:"terms"`
	Parent *activities.Parent `json:"parent,omitempty"`
	// Inbox holds the events that the next activity appends to the log.
	Inbox []event.Event `json:"inbox,omitempty"`
	// Unread is set while the log holds a user's message that the agent has not seen.
	Unread bool `json:"unread,omitempty"`
	// Changed is set while the stored status is out of date.
	Changed bool `json:"changed,omitempty"`
	// Paused is the reason for a pause that was asked for, whether or not it holds yet.
	Paused string `json:"paused,omitempty"`
	// Queue is the task queue of the sandbox's host, known once another host has turned a tool away.
	Queue     string         `json:"queue,omitempty"`
	Detector  stuck.Detector `json:"detector"`
	Strikes   strikes        `json:"strikes"`
	Failures  int            `json:"failures,omitempty"`
	Overflows int            `json:"overflows,omitempty"`
	// Reports counts what a delegate has sent its parent.
	Reports int `json:"reports,omitempty"`
}

type conversation struct {
	carried
	input    Input
	channels []workflow.ReceiveChannel
	// opened is set once the stored conversation is known to be this workflow's.
	opened bool
	// entries and changes count what went into the inbox, and all that a wait may be waiting for.
	entries, changes int
	// woken is set by a message or a resume, either of which moves an ended or idle conversation on.
	woken bool
	// closed is set once nothing is left to do but return.
	closed bool
	// resumed is set by a resume that had no pause to lift.
	resumed bool
	// refusal says why the last signal was ignored, and delay what holds up the activity in hand.
	refusal, delay string
	resumption     *Resumption
	stop           *ending
	rewind         *rewindRequest
	waiting        *waiting
	gate           *gate
	delegates      []*delegate
	// running is the action that a tool may be carrying out.
	running int
}

// Conversation runs an agent on a task until it ends. Its result is its last status.
func Conversation(ctx workflow.Context, in Input) (event.Status, error) {
	if err := cmp.Or(in.Validate(), in.checkOrigin(workflow.GetInfo(ctx))); err != nil {
		return event.Status{}, temporal.NewNonRetryableApplicationError(err.Error(), "BadInput", nil)
	}
	c := &conversation{input: in}
	ctx, err := c.setup(ctx)
	if err != nil {
		return event.Status{}, err
	}
	for {
		err := c.run(ctx)
		if workflow.IsContinueAsNewError(err) {
			return event.Status{}, err
		}
		if status, err := c.close(ctx, err); !c.woken {
			return status, err
		}
	}
}

// setup returns a context that outlives cancellation, which a conversation treats as a stop.
func (c *conversation) setup(ctx workflow.Context) (workflow.Context, error) {
	c.Parent = c.input.Parent
	c.Status = event.Status{
		ID: workflow.GetInfo(ctx).WorkflowExecution.ID, State: event.Loading,
		Task: event.Line(c.input.Task, activities.TaskLine), Started: workflow.Now(ctx).UTC(),
	}
	if c.input.Carried != nil {
		c.carried, c.opened = *c.input.Carried, true
	}
	lasting, _ := workflow.NewDisconnectedContext(ctx)
	workflow.Go(lasting, func(lasting workflow.Context) {
		ctx.Done().Receive(lasting, nil)
		c.halt("the workflow was cancelled")
	})
	c.showDetails(ctx)
	return lasting, c.listen(lasting)
}

// run takes turns until one ends the conversation, and returns the reason as an error.
func (c *conversation) run(ctx workflow.Context) error {
	err := c.load(ctx)
	for {
		switch {
		case errors.Is(err, errRewind):
			err = c.goBack(ctx)
		case err != nil:
			return err
		case c.historyIsLong(ctx):
			err = c.continueAsNew(ctx)
		default:
			err = c.turn(ctx)
		}
	}
}

// turn is one step of the agent, and all that follows from it.
func (c *conversation) turn(ctx workflow.Context) error {
	if err := c.holdWhilePaused(ctx); err != nil {
		return err
	}
	if err := c.checkLimits(); err != nil {
		return err
	}
	reply, err := c.step(ctx)
	if err != nil {
		return err
	}
	conclusion, err := c.act(ctx, reply)
	if err != nil {
		return err
	}
	switch {
	case c.rewind != nil:
		return errRewind
	case conclusion != nil && !reply.More && !c.unread():
		return c.conclude(ctx, *conclusion)
	}
	return c.checkStuck(ctx, reply)
}

func (c *conversation) historyIsLong(ctx workflow.Context) bool {
	info := workflow.GetInfo(ctx)
	return info.GetCurrentHistoryLength() > historyLimit || info.GetContinueAsNewSuggested()
}

func (c *conversation) continueAsNew(ctx workflow.Context) error {
	if err := c.trimInbox(ctx); err != nil {
		return err
	}
	if err := workflow.Await(ctx, func() bool { return workflow.AllHandlersFinished(ctx) || c.rewind != nil }); err != nil {
		return err
	}
	c.drain(ctx)
	if err := c.interruption(); err != nil {
		return err
	}
	c.applyResumption()
	return workflow.NewContinueAsNewError(ctx, Name, Input{Carried: &c.carried})
}
