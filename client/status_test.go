package client

import (
	"testing"

	"github.com/stretchr/testify/mock"
	"github.com/stretchr/testify/require"
	enumspb "go.temporal.io/api/enums/v1"
	querypb "go.temporal.io/api/query/v1"
	temporal "go.temporal.io/sdk/client"
	"go.temporal.io/sdk/converter"
	"go.temporal.io/sdk/mocks"

	"github.com/steadyhands/steadyhands/event"
)

// A real service gives this answer only within a few milliseconds, which no test can aim at.
func TestStatusAsksAgainAfterContinueAsNew(t *testing.T) {
	payloads, err := converter.GetDefaultDataConverter().ToPayloads(event.Status{State: event.Paused})
	require.NoError(t, err)
	service := &mocks.Client{}
	for _, answer := range []*temporal.QueryWorkflowWithOptionsResponse{
		{QueryRejected: &querypb.QueryRejected{Status: enumspb.WORKFLOW_EXECUTION_STATUS_CONTINUED_AS_NEW}},
		{QueryResult: temporal.NewValue(payloads)},
	} {
		service.On("QueryWorkflowWithOptions", mock.Anything, mock.Anything).Return(answer, nil).Once()
	}

	status, err := (&Client{Temporal: service}).Status(t.Context(), "long")

	require.NoError(t, err)
	require.Equal(t, event.Paused, status.State)
}
