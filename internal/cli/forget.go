package cli

import (
	"context"
	"errors"
	"time"

	commonpb "go.temporal.io/api/common/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/api/workflowservice/v1"
	temporal "go.temporal.io/sdk/client"

	"github.com/steadyhands/steadyhands/store"
)

// Temporal deletes in the background, which for a workflow that has only just closed takes a while.
const (
	forgetPoll     = 25 * time.Millisecond
	forgetPatience = 10 * time.Second
)

// forget deletes a conversation from Temporal, whose last result would still answer for it, and from the store.
// The runs before the last go with Temporal's retention.
func (s *session) forget(ctx context.Context, id string) error {
	namespace := s.outside.Namespace
	if namespace == "" || s.embedded {
		namespace = temporal.DefaultNamespace
	}
	_, err := s.client.Temporal.WorkflowService().DeleteWorkflowExecution(ctx, &workflowservice.DeleteWorkflowExecutionRequest{
		Namespace: namespace, WorkflowExecution: &commonpb.WorkflowExecution{WorkflowId: id},
	})
	if _, gone := errors.AsType[*serviceerror.NotFound](err); err != nil && !gone {
		s.notef("Temporal keeps the history of %s until its retention passes: %v", id, err)
	}
	return errors.Join(store.ClearLive(ctx, s.client.Store, id), s.client.Files(id).Delete(ctx, ""))
}

// awaitForgotten returns once Temporal no longer knows a conversation, so that the next command does not find it.
func (s *session) awaitForgotten(ctx context.Context, id string) {
	for deadline := time.Now().Add(forgetPatience); time.Now().Before(deadline); time.Sleep(forgetPoll) {
		if _, err := s.client.Temporal.DescribeWorkflowExecution(ctx, id, ""); err != nil {
			return
		}
	}
	s.notef("Temporal may show %s for a little longer.", id)
}
