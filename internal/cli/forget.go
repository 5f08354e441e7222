package cli

import (
	"context"
	"errors"
	"fmt"
	"io/fs"

	commonpb "go.temporal.io/api/common/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/api/workflowservice/v1"
	temporal "go.temporal.io/sdk/client"

	"github.com/steadyhands/steadyhands/event"
	"github.com/steadyhands/steadyhands/store"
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

// checkNotRemoved hides a conversation that Temporal, which deletes in the background, has yet to forget. Only the
// embedded worker is known to use this store, so only there does a missing log tell.
func (s *session) checkNotRemoved(ctx context.Context, id string) error {
	if !s.embedded || s.client.Temporal == nil {
		return nil
	}
	if _, err := store.ReadBase(ctx, s.client.Files(id)); !errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if status, err := s.client.Status(ctx, id); err == nil && status.State.Ended() && status.Events > 0 {
		return fmt.Errorf("there is no conversation %q; it has been removed", event.Line(id, 80))
	}
	return nil
}
