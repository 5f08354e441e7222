package embedded

import (
	"context"
	"log/slog"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"
)

const (
	queue    = "test"
	patience = time.Minute
	poll     = 20 * time.Millisecond
)

func nothing(context.Context) error { return nil }

// stepping runs steps of two empty activities.
func stepping(ctx workflow.Context, steps int) error {
	ctx = workflow.WithActivityOptions(ctx, workflow.ActivityOptions{StartToCloseTimeout: time.Hour, HeartbeatTimeout: time.Minute})
	for range 2 * steps {
		if err := workflow.ExecuteActivity(ctx, nothing).Get(ctx, nil); err != nil {
			return err
		}
	}
	return nil
}

// parked waits for the signal "go", and returns its text.
func parked(ctx workflow.Context) (text string, err error) {
	err = workflow.SetUpdateHandler(ctx, "echo", func(_ workflow.Context, said string) (string, error) { return said, nil })
	workflow.GetSignalChannel(ctx, "go").Receive(ctx, &text)
	return text, err
}

func startServer(t testing.TB, dir string) (*Server, client.Client) {
	t.Helper()
	log := slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelError}))
	server, err := Start(t.Context(), Options{Dir: dir, UI: true, Logger: log})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, server.Close()) })
	c, err := server.Dial(t.Context())
	require.NoError(t, err)
	t.Cleanup(c.Close)
	return server, c
}

func startWorker(t testing.TB, c client.Client) worker.Worker {
	t.Helper()
	w := worker.New(c, queue, worker.Options{})
	w.RegisterWorkflow(stepping)
	w.RegisterWorkflow(parked)
	w.RegisterActivity(nothing)
	require.NoError(t, w.Start())
	t.Cleanup(w.Stop)
	return w
}

func begin(t testing.TB, c client.Client, id string, flow any, args ...any) client.WorkflowRun {
	t.Helper()
	run, err := c.ExecuteWorkflow(t.Context(), client.StartWorkflowOptions{ID: id, TaskQueue: queue}, flow, args...)
	require.NoError(t, err)
	return run
}
