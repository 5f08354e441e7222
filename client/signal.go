package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"

	enumspb "go.temporal.io/api/enums/v1"
	temporal "go.temporal.io/sdk/client"
	sdk "go.temporal.io/sdk/temporal"

	"github.com/steadyhands/steadyhands/checkpoint"
	"github.com/steadyhands/steadyhands/event"
	"github.com/steadyhands/steadyhands/store"
	"github.com/steadyhands/steadyhands/workflows"
)

// Send gives the agent a message. A conversation that has ended goes on.
func (c *Client) Send(ctx context.Context, id, text string) error {
	if err := workflows.CheckText("message", text); err != nil {
		return refused(err)
	}
	return c.wake(ctx, id, workflows.SignalMessage, c.masked(ctx, id, text))
}

// Resume lifts a pause, or makes a conversation that has ended go on.
func (c *Client) Resume(ctx context.Context, id string, resumption workflows.Resumption) error {
	if err := resumption.Validate(); err != nil {
		return refused(err)
	}
	return c.wake(ctx, id, workflows.SignalResume, resumption)
}

// Pause holds a conversation at its next safe point.
func (c *Client) Pause(ctx context.Context, id string) error {
	return c.whyNot(ctx, id, c.Temporal.SignalWorkflow(ctx, id, "", workflows.SignalPause, nil))
}

// Stop interrupts a conversation and ends it. Wait returns once its sandbox is down.
func (c *Client) Stop(ctx context.Context, id string) error {
	return c.whyNot(ctx, id, c.Temporal.SignalWorkflow(ctx, id, "", workflows.SignalStop, nil))
}

// Confirm lets the pending action run, if it is the one named.
func (c *Client) Confirm(ctx context.Context, id string, action event.ActionRef) error {
	return c.update(ctx, id, workflows.SignalConfirm, string(action))
}

// Reject refuses the pending action. With a reason the agent goes on; without one the conversation stops.
func (c *Client) Reject(ctx context.Context, id string, rejection workflows.Rejection) error {
	rejection.Reason = c.masked(ctx, id, rejection.Reason)
	return c.update(ctx, id, workflows.SignalReject, rejection)
}

// Recover takes a paused conversation out of a loop: "rewind", "restart" or "stop".
func (c *Client) Recover(ctx context.Context, id, how string) error {
	return c.update(ctx, id, workflows.SignalRecover, how)
}

// Rewind takes the files and the conversation back to just after an event, and returns when that is done.
func (c *Client) Rewind(ctx context.Context, id string, to int) error {
	log, err := c.Log(ctx, id)
	if err != nil {
		return err
	}
	if to < 1 || to >= log.Len() {
		return refused(fmt.Errorf("cannot rewind to event %d; choose one from 1 to %d, as `steady logs` numbers them", to, log.Len()-1))
	}
	if marks, err := checkpoint.Marks(ctx, c.Files(id)); err != nil || len(marks) == 0 {
		return cmp.Or(err, refused(checkpoint.ErrNone))
	}
	if err := c.reintroduce(ctx, id); err != nil {
		return err
	}
	options := c.startOptions(id, "")
	options.WorkflowIDConflictPolicy = enumspb.WORKFLOW_ID_CONFLICT_POLICY_USE_EXISTING
	handle, err := c.Temporal.UpdateWithStartWorkflow(ctx, temporal.UpdateWithStartWorkflowOptions{
		StartWorkflowOperation: c.Temporal.NewWithStartWorkflowOperation(options, workflows.Name, workflows.Input{}),
		UpdateOptions:          updateOptions(id, workflows.SignalRewind, to),
	})
	return c.await(ctx, id, handle, err)
}

// wake signals a conversation, and starts its workflow again if that has closed. A signal needs no worker to be up.
func (c *Client) wake(ctx context.Context, id, signal string, payload any) error {
	if err := c.reintroduce(ctx, id); err != nil {
		return err
	}
	_, err := c.Temporal.SignalWithStartWorkflow(ctx, id, signal, payload, c.startOptions(id, ""), workflows.Name, workflows.Input{})
	return err
}

// reintroduce checks that a conversation exists, and hands over the caller's keys, which a reboot may have lost.
func (c *Client) reintroduce(ctx context.Context, id string) error {
	base, err := store.ReadBase(ctx, c.Files(id))
	if errors.Is(err, fs.ErrNotExist) {
		// It may be about to be stored, or be kept in a store that this client does not share.
		if _, err := c.Temporal.DescribeWorkflowExecution(ctx, id, ""); unknownToTemporal(err) {
			return notFound(id)
		}
		return nil
	}
	if err != nil {
		return err
	}
	if base.Status.Parent != "" {
		return refused(fmt.Errorf("%s is a delegate; address the conversation that started it, %s", id, base.Status.Parent))
	}
	return c.introduce(ctx, id, base.Settings.Secrets)
}

func updateOptions(id, name string, payload any) temporal.UpdateWorkflowOptions {
	return temporal.UpdateWorkflowOptions{
		WorkflowID: id, UpdateName: name, Args: []any{payload}, WaitForStage: temporal.WorkflowUpdateStageCompleted,
	}
}

func (c *Client) update(ctx context.Context, id, name string, payload any) error {
	handle, err := c.Temporal.UpdateWorkflow(ctx, updateOptions(id, name, payload))
	return c.await(ctx, id, handle, err)
}

func (c *Client) await(ctx context.Context, id string, handle temporal.WorkflowUpdateHandle, err error) error {
	if err == nil {
		err = handle.Get(ctx, nil)
	}
	if refusal, ok := errors.AsType[*sdk.ApplicationError](err); ok {
		return explain(ErrRefused, "%s", refusal.Message())
	}
	return c.whyNot(ctx, id, err)
}

// whyNot tells a conversation that has ended from one that never was, which Temporal words alike.
func (c *Client) whyNot(ctx context.Context, id string, err error) error {
	if !unknownToTemporal(err) {
		return err
	}
	status, err := c.Status(ctx, id)
	if err != nil {
		return err
	}
	return explain(ErrEnded, "conversation %s has ended as %s; `steady send` or `steady resume` makes it go on", id, status.State)
}
