package client

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"time"

	enumspb "go.temporal.io/api/enums/v1"
	temporal "go.temporal.io/sdk/client"
	sdk "go.temporal.io/sdk/temporal"

	"github.com/steadyhands/steadyhands/event"
	"github.com/steadyhands/steadyhands/store"
	"github.com/steadyhands/steadyhands/workflows"
)

// queryTimeout is how long a worker has to answer before the stored status is shown instead.
const queryTimeout = 5 * time.Second

// Status says where a conversation stands, also after Temporal has forgotten it.
func (c *Client) Status(ctx context.Context, id string) (event.Status, error) {
	status, open, queryErr := c.query(ctx, id)
	if open || ctx.Err() != nil {
		return status, queryErr
	}
	base, err := store.ReadBase(ctx, c.Files(id))
	switch {
	case err != nil && !errors.Is(err, fs.ErrNotExist):
		return status, err
	case unknownToTemporal(queryErr) && err != nil:
		return status, notFound(id)
	case unknownToTemporal(queryErr):
		return abandoned(base.Status), nil
	case queryErr != nil && err != nil:
		return status, fmt.Errorf("no worker answers for %s; check that one polls the task queue %q: %w", id, c.TaskQueue, queryErr)
	case queryErr != nil:
		base.Status.Hint = "No worker answers, so this is the status as last stored."
		return base.Status, nil
	case err == nil && base.Status.State.Ended():
		return base.Status, nil
	}
	// The workflow was closed when it was asked. If a message has opened it again since, its result is far off.
	briefly, cancel := context.WithTimeout(ctx, queryTimeout)
	defer cancel()
	if status, err = c.result(briefly, id); err != nil && briefly.Err() != nil && ctx.Err() == nil {
		return c.Status(ctx, id)
	}
	return status, err
}

// query asks the workflow, if it is open.
func (c *Client) query(ctx context.Context, id string) (status event.Status, open bool, err error) {
	ctx, cancel := context.WithTimeout(ctx, queryTimeout)
	defer cancel()
	request := &temporal.QueryWorkflowWithOptionsRequest{
		WorkflowID: id, QueryType: workflows.QueryStatus, QueryRejectCondition: enumspb.QUERY_REJECT_CONDITION_NOT_OPEN,
	}
	answer, err := c.Temporal.QueryWorkflowWithOptions(ctx, request)
	// A run that continues as new while it is asked counts as closed, though the conversation goes on.
	for err == nil && answer.QueryRejected.GetStatus() == enumspb.WORKFLOW_EXECUTION_STATUS_CONTINUED_AS_NEW {
		answer, err = c.Temporal.QueryWorkflowWithOptions(ctx, request)
	}
	if err != nil || answer.QueryRejected != nil {
		return status, false, err
	}
	return status, true, answer.QueryResult.Get(&status)
}

// result waits for the workflow to close, however it does, and returns the last status.
func (c *Client) result(ctx context.Context, id string) (event.Status, error) {
	var status event.Status
	err := c.Temporal.GetWorkflow(ctx, id, "").Get(ctx, &status)
	if last, ok := workflows.LastStatus(err); ok {
		return last, nil
	}
	if failure, ok := errors.AsType[*sdk.ApplicationError](err); ok {
		return event.Status{ID: id, State: event.Error, Reason: failure.Message()}, nil
	}
	_, closed := errors.AsType[*sdk.WorkflowExecutionError](err)
	if !closed && !unknownToTemporal(err) {
		return status, err
	}
	base, err := store.ReadBase(ctx, c.Files(id))
	if errors.Is(err, fs.ErrNotExist) {
		if !closed {
			return status, notFound(id)
		}
		return abandoned(event.Status{ID: id}), nil
	}
	return abandoned(base.Status), err
}

// abandoned corrects the stored status of a conversation whose workflow is gone without having recorded an end.
func abandoned(status event.Status) event.Status {
	if !status.State.Ended() {
		status.State, status.Reason = event.Stopped, "its workflow was terminated"
		status.Pending, status.Hint, status.Doing, status.NextTry = nil, "", "", time.Time{}
	}
	return status
}
