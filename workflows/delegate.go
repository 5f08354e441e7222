package workflows

import (
	"encoding/json"
	"fmt"
	"slices"

	enumspb "go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/steadyhands/steadyhands/activities"
	"github.com/steadyhands/steadyhands/event"
)

// reportInterval is how many steps a delegate takes between reports, unless its state changes.
const reportInterval = 5

// listedDelegates is how many of the delegates that have ended a status shows.
const listedDelegates = 100

// delegate is a child conversation at work.
type delegate struct {
	event.Delegate
	reason  string
	pending *event.Pending
	future  workflow.ChildWorkflowFuture
	// sending lets one signal at a time travel, and heard is the latest report: Temporal may swap those under way.
	sending workflow.Mutex
	heard   int
	done    bool
	result  string
}

// report is what a delegate tells its parent.
type report struct {
	ID      string         `json:"id"`
	Number  int            `json:"number"`
	State   event.State    `json:"state"`
	Reason  string         `json:"reason,omitempty"`
	Total   event.Metrics  `json:"total"`
	Pending *event.Pending `json:"pending,omitempty"`
}

// delegate runs one child conversation for each action, side by side. They share out what is left of the limits,
// so that together they cannot pass them.
func (c *conversation) delegate(ctx workflow.Context, reply int, actions []activities.Action) error {
	var allowance event.Settings
	for _, l := range c.limits() {
		if !l.allot(c.spent(), len(actions), &allowance) {
			for _, action := range actions {
				c.settle(ctx, action, event.OutcomeError, "Not run: too little is left of the conversation's limits to delegate.")
			}
			return nil
		}
	}
	for _, action := range actions {
		d := c.startDelegate(ctx, action, allowance)
		c.delegates = append(c.delegates, d)
		workflow.Go(ctx, func(ctx workflow.Context) { c.collect(ctx, d) })
	}
	allDone := func() bool { return !slices.ContainsFunc(c.delegates, func(d *delegate) bool { return !d.done }) }
	err := c.wait(ctx, waiting{shown: c.stateOfDelegates, over: allDone})
	for _, d := range c.delegates {
		d.signal(ctx, SignalStop, nil)
	}
	if err := workflow.Await(ctx, allDone); err != nil {
		return err
	}
	for i, d := range c.delegates {
		c.observe(reply, actions[i], d.result)
		c.Status.Delegates = append(c.Status.Delegates, d.Delegate)
	}
	c.Status.Delegates = c.Status.Delegates[max(len(c.Status.Delegates)-listedDelegates, 0):]
	c.delegates = nil
	if err != nil {
		return err
	}
	// The results go to the log through the host, which then snapshots what the delegates wrote.
	summary := job{activity: activities.RunToolName, summary: "Take in the delegates' work", onHost: true, interruptible: true}
	return c.call(ctx, summary, &activities.ToolInput{}, &activities.ToolOutput{})
}

func (c *conversation) startDelegate(ctx workflow.Context, action activities.Action, allowance event.Settings) *delegate {
	parent := activities.Parent{ID: c.Status.ID, Root: c.Status.ID, Action: action.ID, Level: 1, Model: c.Status.Model}
	if c.Parent != nil {
		parent.Root, parent.Level = c.Parent.Root, c.Parent.Level+1
	}
	id := activities.DelegateID(c.Status.ID, action.ID)
	ctx = workflow.WithChildOptions(ctx, workflow.ChildWorkflowOptions{
		WorkflowID:        id,
		StaticSummary:     event.CodeSpan(action.Summary),
		ParentClosePolicy: enumspb.PARENT_CLOSE_POLICY_REQUEST_CANCEL,
	})
	return &delegate{
		Delegate: event.Delegate{ID: id, Action: action.ID, Agent: action.Agent, State: event.Loading},
		future:   workflow.ExecuteChildWorkflow(ctx, Name, Input{Settings: allowance, Parent: &parent}),
		sending:  workflow.NewMutex(ctx),
	}
}

// collect turns a delegate's end into the result of the action that started it.
func (c *conversation) collect(ctx workflow.Context, d *delegate) {
	var status event.Status
	if err := d.future.Get(ctx, &status); temporal.IsWorkflowExecutionAlreadyStartedError(err) {
		// The delegate of the run before a reset is still at work, and its result would go to nobody.
		_ = workflow.SignalExternalWorkflow(ctx, d.ID, "", SignalStop, nil).Get(ctx, nil) // it may have ended since
		status = event.Status{State: event.Stopped, Reason: "it was cut off by a reset, with part of its work done", Total: d.Total}
	} else if err != nil {
		var known bool
		if status, known = LastStatus(err); !known {
			status = event.Status{State: event.Error, Reason: explain(err), Total: d.Total}
		}
	}
	outcome, text := event.OutcomeOK, status.Answer
	if status.State != event.Finished {
		outcome = event.OutcomeFailed
		text = fmt.Sprintf("The delegate ended as %s: %s.\n\n%s", status.State, status.Reason, status.Answer)
	}
	if len(status.Outputs) > 0 {
		text += "\n\nOutputs: " + string(status.Outputs)
	}
	d.State, d.Total, d.pending, d.done, d.result = status.State, status.Total, nil, true, text
	c.post(ctx, event.Event{
		Kind: event.KindResult, Text: text, Spend: &status.Total,
		Result: &event.Result{Action: d.Action, Tool: event.ToolDelegate, Outcome: outcome, Delegate: d.ID},
	})
}

// spent is all that has been used: what the log holds, what is on its way there, and what delegates report.
func (c *conversation) spent() event.Metrics {
	total := c.Status.Total
	for _, e := range c.Inbox {
		if e.Spend != nil {
			total = total.Plus(*e.Spend)
		}
	}
	for _, d := range c.delegates {
		if !d.done {
			total = total.Plus(d.Total)
		}
	}
	return total
}

// stateOfDelegates shows a delegate's wait as the parent's own, so that one id is all that a person needs.
func (c *conversation) stateOfDelegates() (event.State, string) {
	if pending := c.pending(); len(pending) > 0 {
		return event.AwaitingConfirmation, describe(pending[0])
	}
	for _, d := range c.delegates {
		if d.State == event.Paused && d.reason != pausedOnRequest || d.State == event.RateLimited {
			return d.State, fmt.Sprintf("delegate %s: %s", d.ID, d.reason)
		}
	}
	return event.Running, ""
}

// signal returns at once, since a handler must not wait. It goes by the delegate's id, because Temporal delivers no
// signal or cancellation to a child from a run that has been reset.
func (d *delegate) signal(ctx workflow.Context, name string, payload any) {
	workflow.Go(ctx, func(ctx workflow.Context) {
		if d.sending.Lock(ctx) != nil {
			return
		}
		defer d.sending.Unlock()
		if d.future.GetChildWorkflowExecution().Get(ctx, nil) == nil && !d.done {
			_ = workflow.SignalExternalWorkflow(ctx, d.ID, "", name, payload).Get(ctx, nil) // a child that has ended needs no signal
		}
	})
}

func (d *delegate) resume(ctx workflow.Context) {
	if d.State == event.Paused {
		d.State = event.Running
	}
	d.signal(ctx, SignalResume, nil)
}

// reportToParent keeps the parent's status true. The end needs no report: it is the child's result.
func (c *conversation) reportToParent(ctx workflow.Context) {
	if c.Parent == nil || c.Status.State.Ended() {
		return
	}
	status := c.status()
	c.Reports++
	workflow.SignalExternalWorkflow(ctx, c.Parent.ID, "", signalReport, report{
		ID: status.ID, Number: c.Reports, State: status.State, Reason: status.Reason, Total: status.Total, Pending: status.Pending,
	})
}

func (c *conversation) onReport(payload json.RawMessage) (effect, error) {
	var r report
	err := json.Unmarshal(payload, &r)
	return func(ctx workflow.Context) {
		for _, d := range c.delegates {
			if d.ID != r.ID || d.done || r.Number <= d.heard {
				continue
			}
			d.heard, d.State, d.reason, d.Total, d.pending = r.Number, r.State, r.Reason, r.Total, r.Pending
			if d.State == event.Paused && d.reason == pausedOnRequest && c.Paused == "" {
				d.resume(ctx) // nothing would show that the parent waits for it
			}
		}
	}, err
}
