package client

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"go.temporal.io/api/workflowservice/v1"
	"golang.org/x/sync/errgroup"

	"github.com/steadyhands/steadyhands/event"
	"github.com/steadyhands/steadyhands/store"
	"github.com/steadyhands/steadyhands/workflows"
)

// List returns the conversations, delegates included: first those that wait for a person, then the newest.
// Where some cannot be read it returns the others, and an error.
func (c *Client) List(ctx context.Context) ([]event.Status, error) {
	all, err := c.gather(ctx, mayBeStale)
	slices.SortStableFunc(all, func(a, b event.Status) int {
		if a.State.NeedsPerson() == b.State.NeedsPerson() {
			return b.Started.Compare(a.Started)
		} else if a.State.NeedsPerson() {
			return -1
		}
		return 1
	})
	return all, err
}

// mayBeStale reports whether the store and Temporal's list, which lags behind, disagree about a conversation, or it is
// at work, so that its stored counts are some steps old.
func mayBeStale(stored event.Status, open bool) bool {
	return open == stored.State.Ended() || stored.State == event.Running && stored.NextTry.IsZero()
}

// Last returns the id of the conversation that was started last, delegates aside.
func (c *Client) Last(ctx context.Context) (string, error) {
	all, err := c.gather(ctx, func(event.Status, bool) bool { return false }) // a stored start time stays true
	all = slices.DeleteFunc(all, func(status event.Status) bool { return status.Parent != "" })
	if len(all) == 0 {
		return "", errors.Join(err, explain(ErrNotFound, "there is no conversation yet; start one with `steady run`"))
	}
	return slices.MaxFunc(all, func(a, b event.Status) int { return a.Started.Compare(b.Started) }).ID, nil
}

// gather returns every conversation's status. It asks the workflow where doubt says so, and where nothing is stored:
// the conversation has only just begun, or its worker uses another store.
func (c *Client) gather(ctx context.Context, doubt func(stored event.Status, open bool) bool) ([]event.Status, error) {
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
	var unsure []int
	for _, base := range bases {
		if doubt(base.Status, open[base.ID]) {
			unsure = append(unsure, len(all))
		}
		all = append(all, base.Status)
		delete(open, base.ID)
	}
	for id := range open {
		unsure = append(unsure, len(all))
		all = append(all, event.Status{ID: id, State: event.Loading, Reason: "no worker has answered"})
	}
	c.refresh(ctx, all, unsure)
	return all, damage
}

// refresh replaces the statuses at some indexes with what their workflows say. One that gets no answer stays.
func (c *Client) refresh(ctx context.Context, all []event.Status, indexes []int) {
	ctx, cancel := context.WithTimeout(ctx, queryTimeout)
	defer cancel()
	var asking errgroup.Group
	asking.SetLimit(16)
	for _, i := range indexes {
		asking.Go(func() error {
			if status, err := c.Status(ctx, all[i].ID); err == nil {
				all[i] = status
			}
			return nil
		})
	}
	_ = asking.Wait()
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
