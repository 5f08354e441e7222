package client

import (
	"testing"
	"time"

	"github.com/stretchr/testify/mock"
	"github.com/stretchr/testify/require"
	commonpb "go.temporal.io/api/common/v1"
	workflowpb "go.temporal.io/api/workflow/v1"
	"go.temporal.io/api/workflowservice/v1"
	temporal "go.temporal.io/sdk/client"
	"go.temporal.io/sdk/converter"
	"go.temporal.io/sdk/mocks"

	"github.com/steadyhands/steadyhands/event"
	"github.com/steadyhands/steadyhands/store"
)

func TestLastAsksOnlyWhatIsNotStored(t *testing.T) {
	service := &mocks.Client{}
	c := &Client{Temporal: service, Store: store.NewLocal(t.TempDir())}
	open := &workflowservice.ListWorkflowExecutionsResponse{}
	service.On("ListWorkflow", mock.Anything, mock.Anything).Return(open, nil)
	start := func(id, parent string) event.Status {
		open.Executions = append(open.Executions, &workflowpb.WorkflowExecutionInfo{Execution: &commonpb.WorkflowExecution{WorkflowId: id}})
		return event.Status{ID: id, Parent: parent, State: event.Running, Started: time.Unix(int64(len(open.Executions)), 0)}
	}
	for _, status := range []event.Status{start("older", ""), start("newer", ""), start("delegate", "older")} {
		require.NoError(t, store.CreateBase(t.Context(), c.Files(status.ID), store.Base{ID: status.ID, Status: status}))
	}
	payloads, err := converter.GetDefaultDataConverter().ToPayloads(event.Status{ID: "unstored", Started: time.Unix(9, 0)})
	require.NoError(t, err)
	service.On("QueryWorkflowWithOptions", mock.Anything, mock.Anything).
		Return(&temporal.QueryWorkflowWithOptionsResponse{QueryResult: temporal.NewValue(payloads)}, nil)

	last, err := c.Last(t.Context())
	require.NoError(t, err)
	require.Equal(t, "newer", last)

	start("unstored", "")
	last, err = c.Last(t.Context())
	require.NoError(t, err)
	require.Equal(t, "unstored", last)
	service.AssertNumberOfCalls(t, "QueryWorkflowWithOptions", 1)
}
