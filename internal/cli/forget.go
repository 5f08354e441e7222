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

const (
	deletionPoll     = 5 * time.Millisecond
	deletionPatience = 30 * time.Second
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
	if err == nil && s.embedded {
		err = s.awaitDeletion(ctx, id)
	}
	if _, gone := errors.AsType[*serviceerror.NotFound](err); err != nil && !gone {
		s.notef("Temporal keeps the history of %s until its retention passes: %v", id, err)
	}
	return errors.Join(store.ClearLive(ctx, s.client.Store, id), s.client.Files(id).Delete(ctx, ""))
}

// awaitDeletion waits the moment that the embedded server takes to delete a workflow, so that the next command cannot
// find it. An outside service may take a minute.
func (s *session) awaitDeletion(ctx context.Context, id string) error {
	ctx, cancel := context.WithTimeout(ctx, deletionPatience)
	defer cancel()
	for ; ; time.Sleep(deletionPoll) {
		if _, err := s.client.Temporal.DescribeWorkflowExecution(ctx, id, ""); err != nil {
			return err
		}
	}
}
