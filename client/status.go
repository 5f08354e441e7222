package client

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"time"

	enumspb "go.temporal.io/api/enums/v1"
	"go.temporal.io/api/workflowservice/v1"
	temporal "go.temporal.io/sdk/client"
	sdk "go.temporal.io/sdk/temporal"
	"golang.org/x/sync/errgroup"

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

// List returns the conversations, delegates included: first those that wait for a person, then the newest.
// Where some cannot be read it returns the others, and an error.
func (c *Client) List(ctx context.Context) ([]event.Status, error) {
	var open map[string]bool
	var listing errgroup.Group
	listing.Go(func() (err error) {
		open, err = c.openWorkflows(ctx)
		return err
	})
	bases, damage := store.ListBases(ctx, c.Store)
	if err := listing.Wait(); err != nil {
		return nil, fmt.Errorf("listing Temporal's workflows: %w", err)
	}
	all := make([]event.Status, 0, len(bases))
	// Temporal's list lags behind, and a worker may use another store. Where the two disagree, the workflow is asked.
	// So is one at work, whose stored counts are some steps old.
	var unsure []int
	for _, base := range bases {
		if open[base.ID] == base.Status.State.Ended() || base.Status.State == event.Running && base.Status.NextTry.IsZero() {
			unsure = append(unsure, len(all))
		}
		all = append(all, base.Status)
		delete(open, base.ID)
	}
	for id := range open {
		unsure = append(unsure, len(all))
		all = append(all, event.Status{ID: id, State: event.Loading, Reason: "no worker has answered"})
	}
	asking, cancel := context.WithTimeout(ctx, queryTimeout)
	defer cancel()
	listing.SetLimit(16)
	for _, i := range unsure {
		listing.Go(func() error {
			if status, err := c.Status(asking, all[i].ID); err == nil {
				all[i] = status
			}
			return nil
		})
	}
	_ = listing.Wait()
	slices.SortStableFunc(all, func(a, b event.Status) int {
		if a.State.NeedsPerson() == b.State.NeedsPerson() {
			return b.Started.Compare(a.Started)
		} else if a.State.NeedsPerson() {
			return -1
		}
		return 1
	})
	return all, damage
}

func (c *Client) openWorkflows(ctx context.Context) (map[string]bool, error) {
	open := map[string]bool{}
	request := &workflowservice.ListWorkflowExecutionsRequest{
		PageSize: 1000, Query: fmt.Sprintf("WorkflowType = '%s' AND ExecutionStatus = 'Running'", workflows.Name),
	}
	for {
		page, err := c.Temporal.ListWorkflow(ctx, request)
		if err != nil {
			return nil, err
		}
		for _, execution := range page.Executions {
			open[execution.Execution.WorkflowId] = true
		}
		if request.NextPageToken = page.NextPageToken; len(page.NextPageToken) == 0 {
			return open, nil
		}
	}
}

// Last returns the id of the conversation that was started last, delegates aside.
func (c *Client) Last(ctx context.Context) (string, error) {
	all, err := c.List(ctx)
	all = slices.DeleteFunc(all, func(status event.Status) bool { return status.Parent != "" })
	if len(all) == 0 {
		return "", errors.Join(err, explain(ErrNotFound, "there is no conversation yet; start one with `steady run`"))
	}
	return slices.MaxFunc(all, func(a, b event.Status) int { return a.Started.Compare(b.Started) }).ID, nil
}
