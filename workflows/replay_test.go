package workflows

import (
	"log/slog"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
	enumspb "go.temporal.io/api/enums/v1"
	historypb "go.temporal.io/api/history/v1"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/log"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"github.com/steadyhands/steadyhands/event"
)

var silent = log.NewStructuredLogger(slog.New(slog.DiscardHandler))

func recordedHistories(t *testing.T) map[string]*historypb.History {
	paths, err := filepath.Glob("testdata/*.json")
	require.NoError(t, err)
	histories := map[string]*historypb.History{}
	for _, path := range paths {
		file, err := os.Open(path)
		require.NoError(t, err)
		histories[filepath.Base(path)], err = client.HistoryFromJSON(file, client.HistoryJSONOptions{})
		require.NoError(t, err, path)
		require.NoError(t, file.Close())
	}
	return histories
}

func replay(replayer worker.WorkflowReplayer, history *historypb.History) error {
	id := history.Events[0].GetWorkflowExecutionStartedEventAttributes().WorkflowId
	return replayer.ReplayWorkflowHistoryWithOptions(silent, history,
		worker.ReplayWorkflowHistoryOptions{OriginalExecution: workflow.Execution{ID: id}})
}

func TestRecordedHistoriesReplay(t *testing.T) {
	replayer := worker.NewWorkflowReplayer()
	Register(replayer)
	seen := map[enumspb.EventType]bool{}
	for name, history := range recordedHistories(t) {
		require.NoError(t, replay(replayer, history),
			"%s: this change would break running conversations; docs/temporal.md says how to version it", name)
		for _, e := range history.Events {
			seen[e.EventType] = true
		}
	}
	for _, kind := range []enumspb.EventType{
		enumspb.EVENT_TYPE_WORKFLOW_EXECUTION_SIGNALED, enumspb.EVENT_TYPE_WORKFLOW_EXECUTION_UPDATE_COMPLETED,
		enumspb.EVENT_TYPE_CHILD_WORKFLOW_EXECUTION_COMPLETED, enumspb.EVENT_TYPE_EXTERNAL_WORKFLOW_EXECUTION_SIGNALED,
		enumspb.EVENT_TYPE_WORKFLOW_EXECUTION_CONTINUED_AS_NEW, enumspb.EVENT_TYPE_WORKFLOW_EXECUTION_CANCEL_REQUESTED,
		enumspb.EVENT_TYPE_WORKFLOW_EXECUTION_FAILED, enumspb.EVENT_TYPE_UPSERT_WORKFLOW_SEARCH_ATTRIBUTES,
		enumspb.EVENT_TYPE_TIMER_FIRED, enumspb.EVENT_TYPE_ACTIVITY_TASK_CANCEL_REQUESTED,
	} {
		require.True(t, seen[kind], "no recording has an event %s", kind)
	}
}

// The recordings are stripped of much, and must still tell when the code has changed.
func TestRecordedHistoriesCatchAChange(t *testing.T) {
	replayer := worker.NewWorkflowReplayer()
	replayer.RegisterWorkflowWithOptions(func(ctx workflow.Context, in Input) (event.Status, error) {
		workflow.NewTimer(ctx, quietWait)
		return Conversation(ctx, in)
	}, workflow.RegisterOptions{Name: Name})
	for name, history := range recordedHistories(t) {
		require.Error(t, replay(replayer, history), name)
	}
}
