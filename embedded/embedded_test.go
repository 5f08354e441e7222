package embedded

import (
	"database/sql"
	"net"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	enumspb "go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/temporal"
)

func TestFeatures(t *testing.T) {
	server, c := startServer(t, filepath.Join(t.TempDir(), "odd ?#% name"))
	startWorker(t, c)
	ctx := t.Context()

	t.Run("the shortcut is open", func(t *testing.T) {
		require.NotNil(t, server.shortcut.methods.Load())
	})
	t.Run("errors keep their types", func(t *testing.T) {
		var notFound *serviceerror.NotFound
		require.ErrorAs(t, c.SignalWorkflow(ctx, "nobody", "", "go", nil), &notFound)
	})
	t.Run("an id can be used again at once", func(t *testing.T) {
		for range 3 {
			require.NoError(t, begin(t, c, "again", stepping, 1).Get(ctx, nil))
		}
	})
	t.Run("the whole history can be read", func(t *testing.T) {
		require.NoError(t, begin(t, c, "long", stepping, 30).Get(ctx, nil))
		var last int64
		for events := c.GetWorkflowHistory(ctx, "long", "", false, 0); events.HasNext(); last++ {
			event, err := events.Next()
			require.NoError(t, err)
			require.Equal(t, last+1, event.EventId)
		}
		require.EqualValues(t, 4+60*6+1, last)
	})
	t.Run("eager start and activities", func(t *testing.T) {
		info, err := c.WorkflowService().GetSystemInfo(ctx, &workflowservice.GetSystemInfoRequest{})
		require.NoError(t, err)
		require.True(t, info.Capabilities.EagerWorkflowStart)
		run, err := c.ExecuteWorkflow(ctx, client.StartWorkflowOptions{TaskQueue: queue, EnableEagerStart: true}, stepping, 1)
		require.NoError(t, err)
		require.NoError(t, run.Get(ctx, nil))
	})
	t.Run("update with start", func(t *testing.T) {
		start := c.NewWithStartWorkflowOperation(client.StartWorkflowOptions{
			ID: "updated", TaskQueue: queue, WorkflowIDConflictPolicy: enumspb.WORKFLOW_ID_CONFLICT_POLICY_USE_EXISTING,
		}, parked)
		update, err := c.UpdateWithStartWorkflow(ctx, client.UpdateWithStartWorkflowOptions{
			StartWorkflowOperation: start,
			UpdateOptions:          client.UpdateWorkflowOptions{UpdateName: "echo", Args: []any{"hi"}, WaitForStage: client.WorkflowUpdateStageCompleted},
		})
		require.NoError(t, err)
		var echoed string
		require.NoError(t, update.Get(ctx, &echoed))
		require.Equal(t, "hi", echoed)
	})
	t.Run("search attributes", func(t *testing.T) {
		_, err := c.ExecuteWorkflow(ctx, client.StartWorkflowOptions{TaskQueue: queue, TypedSearchAttributes: temporal.NewSearchAttributes(
			temporal.NewSearchAttributeKeyKeyword("SteadyState").ValueSet("PAUSED"),
			temporal.NewSearchAttributeKeyKeyword("SteadyParent").ValueSet("root"),
		)}, parked)
		require.NoError(t, err)
		awaitListed(t, c, `SteadyState = "PAUSED" AND SteadyParent = "root"`)
	})
	t.Run("schedules", func(t *testing.T) {
		_, err := c.ScheduleClient().Create(ctx, client.ScheduleOptions{
			ID: "often", Spec: client.ScheduleSpec{Intervals: []client.ScheduleIntervalSpec{{Every: time.Second}}},
			Action: &client.ScheduleWorkflowAction{Workflow: stepping, Args: []any{1}, TaskQueue: queue},
		})
		require.NoError(t, err)
		awaitListed(t, c, `TemporalScheduledById = "often" AND ExecutionStatus = "Completed"`)
	})
}

func awaitListed(t *testing.T, c client.Client, query string) {
	t.Helper()
	require.EventuallyWithT(t, func(collect *assert.CollectT) {
		list, err := c.ListWorkflow(t.Context(), &workflowservice.ListWorkflowExecutionsRequest{Query: query})
		require.NoError(collect, err)
		require.NotEmpty(collect, list.Executions)
	}, patience, poll)
}

func TestRestartKeepsEndpointUnlessTaken(t *testing.T) {
	dir := t.TempDir()
	first, c := startServer(t, dir)
	begin(t, c, "kept", parked)
	_, err := Start(t.Context(), Options{Dir: dir})
	require.ErrorContains(t, err, "another server uses")
	require.NoError(t, first.Close())

	second, _ := startServer(t, dir)
	require.Equal(t, []string{first.Address, first.UI, first.Token}, []string{second.Address, second.UI, second.Token})
	require.NoError(t, second.Close())

	squatter, err := net.Listen("tcp", first.Address)
	require.NoError(t, err)
	defer squatter.Close()
	third, c := startServer(t, dir)
	require.NotEqual(t, first.Address, third.Address)
	require.Equal(t, first.Token, third.Token)
	startWorker(t, c)
	require.Equal(t, "on", finishParked(t, c, "kept", "on"))
}

func finishParked(t testing.TB, c client.Client, id, text string) (result string) {
	t.Helper()
	require.NoError(t, c.SignalWorkflow(t.Context(), id, "", "go", text))
	require.NoError(t, c.GetWorkflow(t.Context(), id, "").Get(t.Context(), &result))
	return result
}

func TestRefusesDatabaseItCannotUse(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "temporal.db")
	db, err := sql.Open("sqlite", path)
	require.NoError(t, err)
	_, err = db.Exec(`CREATE TABLE steady_schema AS SELECT '9.9/9.9' AS version`)
	require.NoError(t, err)
	require.NoError(t, db.Close())
	_, err = Start(t.Context(), Options{Dir: dir})
	require.ErrorContains(t, err, path+" has schema 9.9/9.9")

	require.NoError(t, os.WriteFile(path, []byte("this is no database, though it is long enough"), 0o600))
	_, err = Start(t.Context(), Options{Dir: dir})
	require.ErrorContains(t, err, path)
}
