package workflows

import (
	"fmt"
	"hash/crc32"
	"slices"

	"go.temporal.io/sdk/workflow"

	"github.com/steadyhands/steadyhands/activities"
	"github.com/steadyhands/steadyhands/event"
)

// batchBytes is as much text as one activity is handed. Even with JSON's escapes it fits a Temporal payload.
const batchBytes = MaxTextBytes

// post queues an event for the log. Its key is the same on replay, so it is written once however often it is sent.
func (c *conversation) post(ctx workflow.Context, e event.Event) {
	c.entries++
	c.changes++
	run := workflow.GetInfo(ctx).OriginalRunID
	// The checksum tells apart entries that share a number because the workflow was reset.
	e.Key = fmt.Sprintf("%s/%d/%x", run[max(len(run)-12, 0):], c.entries, checksum(string(e.Kind)+e.Text))
	e.Time = workflow.Now(ctx).UTC()
	c.Inbox = append(c.Inbox, e)
}

func checksum(text string) uint32 { return crc32.ChecksumIEEE([]byte(text)) }

// settle queues the result of an action that no tool carries out.
func (c *conversation) settle(ctx workflow.Context, action activities.Action, outcome event.Outcome, text string) {
	c.post(ctx, event.Event{
		Kind: event.KindResult, Text: text, Result: &event.Result{Action: action.ID, Tool: action.Tool, Outcome: outcome},
	})
}

func isMessage(e event.Event) bool { return e.Kind == event.KindMessage }

// unread reports whether a user has said something that the agent has not seen.
func (c *conversation) unread() bool { return c.Unread || slices.ContainsFunc(c.Inbox, isMessage) }

// batch returns the leading entries of the inbox that fit in one activity's input.
func (c *conversation) batch() []event.Event {
	size := 0
	for i, e := range c.Inbox {
		if size += len(e.Text) + 256; size > batchBytes && i > 0 {
			return c.Inbox[:i]
		}
	}
	return c.Inbox
}

// delivery is what one activity was handed.
type delivery struct {
	entries int
	changes int
}

func (c *conversation) ref(ctx workflow.Context) activities.Ref {
	ref := activities.Ref{ID: c.Status.ID, Origin: workflow.GetInfo(ctx).FirstRunID}
	if c.Parent != nil {
		ref.Root = c.Parent.Root
	}
	return ref
}

func (c *conversation) fill(ctx workflow.Context, call *activities.Call) delivery {
	*call = activities.Call{Ref: c.ref(ctx), From: c.Status.Events}
	if c.Status.Events > 0 {
		call.Entries = c.batch()
	}
	if c.Changed {
		call.Status = new(c.status())
	}
	return delivery{entries: len(call.Entries), changes: c.changes}
}

func (c *conversation) advance(progress activities.Progress, sent delivery) {
	c.Inbox = slices.Delete(c.Inbox, 0, sent.entries)
	c.Changed = c.Changed && c.changes != sent.changes
	c.Status.Events, c.Unread = progress.Events, progress.Unread
	if ledger := progress.Ledger; ledger != nil {
		c.Status.Local, c.Status.Total = ledger.Local, ledger.Total
	}
	if progress.Plan != nil {
		c.Status.Plan = progress.Plan
	}
}

// record writes the inbox and the status to the store.
func (c *conversation) record(ctx workflow.Context) error {
	return c.call(ctx, c.recording(), &activities.RecordInput{}, &activities.Progress{})
}

func (c *conversation) recording() job {
	return job{activity: activities.RecordName, summary: "Record " + string(c.Status.State)}
}

// trimInbox records entries until the rest fit in one activity's input.
func (c *conversation) trimInbox(ctx workflow.Context) error {
	for len(c.batch()) < len(c.Inbox) {
		if err := c.record(ctx); err != nil {
			return err
		}
	}
	return nil
}

// unrecorded reports whether the inbox holds something that must not end with the workflow.
func (c *conversation) unrecorded() bool {
	return c.Status.Events > 0 && len(c.Inbox) > 0 || slices.ContainsFunc(c.Inbox, isMessage)
}

// recordAtEnd stores one batch of the inbox. Without a log it stores only messages, for when there is one.
func (c *conversation) recordAtEnd(ctx workflow.Context) error {
	if c.Status.Events > 0 {
		return c.record(ctx)
	}
	batch := c.batch()
	messages := slices.DeleteFunc(slices.Clone(batch), func(e event.Event) bool { return !isMessage(e) })
	err := c.call(ctx, c.recording(), &activities.RecordInput{Opening: &activities.Opening{Messages: messages}}, &activities.Progress{})
	if err == nil {
		c.Inbox = c.Inbox[len(batch):]
	}
	return err
}

// abandonActions ends the work in hand, and gives each action that has no result one that says why.
func (c *conversation) abandonActions(ctx workflow.Context, because string) error {
	in := activities.RecordInput{Abandon: because, Running: c.running}
	if c.Status.Events == 0 {
		in.Opening = &activities.Opening{Task: c.input.Task, Seed: c.input.Seed}
	} else if err := c.trimInbox(ctx); err != nil {
		return err
	}
	c.running = 0
	return c.call(ctx, c.recording(), &in, &activities.Progress{})
}
