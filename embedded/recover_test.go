package embedded

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"
	"golang.org/x/sync/errgroup"
)

const doomedDir, doomedParked = "STEADY_TEST_DOOMED_DIR", "STEADY_TEST_DOOMED_PARKED"

// A holder's workflows stop in an activity or a workflow task, and say so on held. Without held they go through.
type holder struct{ held chan struct{} }

func (h holder) hold() {
	if h.held != nil {
		h.held <- struct{}{}
		select {}
	}
}

func (h holder) attempt(ctx context.Context) (int32, error) {
	h.hold()
	return activity.GetInfo(ctx).Attempt, nil
}

func (h holder) inActivity(ctx workflow.Context) (attempt int, err error) {
	ctx = workflow.WithActivityOptions(ctx, workflow.ActivityOptions{StartToCloseTimeout: time.Hour})
	err = workflow.ExecuteActivity(ctx, h.attempt).Get(ctx, &attempt)
	return attempt, err
}

func (h holder) inTask(workflow.Context) error {
	h.hold()
	return nil
}

func (h holder) work(t testing.TB, c client.Client) {
	w := worker.New(c, queue, worker.Options{DeadlockDetectionTimeout: time.Hour})
	w.RegisterWorkflow(h.inActivity)
	w.RegisterWorkflow(h.inTask)
	w.RegisterWorkflow(parked)
	w.RegisterActivity(h.attempt)
	require.NoError(t, w.Start())
	t.Cleanup(w.Stop)
}

// TestDoomed is the process that crash kills.
func TestDoomed(t *testing.T) {
	dir := os.Getenv(doomedDir)
	if dir == "" {
		t.Skip("runs only as a child of other tests")
	}
	count, err := strconv.Atoi(os.Getenv(doomedParked))
	require.NoError(t, err)
	_, c := startServer(t, dir)
	h := holder{held: make(chan struct{})}
	h.work(t, c)
	var group errgroup.Group
	group.SetLimit(8)
	for i := range count {
		group.Go(func() error {
			run := begin(t, c, fmt.Sprint("parked-", i), parked)
			_, err := c.QueryWorkflow(t.Context(), run.GetID(), "", "__stack_trace")
			return err
		})
	}
	require.NoError(t, group.Wait())
	for id, flow := range map[string]any{"activity": h.inActivity, "task": h.inTask} {
		_, err := c.ExecuteWorkflow(t.Context(), client.StartWorkflowOptions{ID: id, TaskQueue: queue, WorkflowTaskTimeout: 2 * patience}, flow)
		require.NoError(t, err)
		<-h.held
	}
	fmt.Println("held")
	_, _ = os.Stdin.Read(make([]byte, 1))
}

// crash returns the folder of a server that was killed with parked workflows and held tasks.
func crash(t testing.TB, parked int) string {
	dir := t.TempDir()
	cmd := exec.Command(os.Args[0], "-test.run=^TestDoomed$")
	cmd.Env = append(os.Environ(), doomedDir+"="+dir, fmt.Sprint(doomedParked, "=", parked))
	cmd.Stderr = os.Stderr
	_, err := cmd.StdinPipe()
	require.NoError(t, err)
	output, err := cmd.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	line, _ := bufio.NewReader(output).ReadString('\n')
	_ = cmd.Process.Kill()
	_ = cmd.Wait()
	require.Equal(t, "held\n", line)
	return dir
}

// resume restarts a crashed server and sees its work through, sooner than any timeout would allow.
func resume(t testing.TB, dir string) {
	server, c := startServer(t, dir)
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	require.NoError(t, server.Recover(ctx))
	holder{}.work(t, c)
	var attempt int
	require.NoError(t, c.GetWorkflow(ctx, "activity", "").Get(ctx, &attempt))
	require.Equal(t, 2, attempt)
	require.NoError(t, c.GetWorkflow(ctx, "task", "").Get(ctx, nil))
	require.Equal(t, "awake", finishParked(t, c, "parked-0", "awake"))
}

func TestRecoverAfterKill(t *testing.T) { resume(t, crash(t, 3)) }

func TestRecoverMovesTaskOutOfStickyQueue(t *testing.T) {
	dir := t.TempDir()
	server, c := startServer(t, dir)
	w := worker.New(c, queue, worker.Options{StickyScheduleToStartTimeout: time.Hour, Identity: "gone"})
	w.RegisterWorkflow(parked)
	require.NoError(t, w.Start())
	run := begin(t, c, "sticky", parked)
	_, err := c.QueryWorkflow(t.Context(), "sticky", "", "__stack_trace")
	require.NoError(t, err)
	w.Stop()
	require.NoError(t, c.SignalWorkflow(t.Context(), "sticky", "", "go", "moved"))
	require.NoError(t, server.Close())

	server, c = startServer(t, dir)
	require.Len(t, server.abandoned.sticky, 1)
	require.NoError(t, server.Recover(t.Context()))
	startWorker(t, c)
	var got string
	require.NoError(t, c.GetWorkflow(t.Context(), run.GetID(), "").Get(t.Context(), &got))
	require.Equal(t, "moved", got)
}

// BenchmarkRecover measures the time from a restart with 2,000 parked workflows to the end of the held work, and
// then the share of a core that idling takes.
func BenchmarkRecover(b *testing.B) {
	for b.Loop() {
		b.StopTimer()
		dir := crash(b, 2000)
		b.StartTimer()
		resume(b, dir)
	}
	const window = 10 * time.Second
	time.Sleep(2 * window)
	before := cpuTime(b)
	time.Sleep(window)
	b.ReportMetric(100*float64(cpuTime(b)-before)/float64(window), "idle-%core")
}
