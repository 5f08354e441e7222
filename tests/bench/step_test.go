//go:build bench

package bench

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"github.com/steadyhands/steadyhands/embedded"
	"github.com/steadyhands/steadyhands/event"
	"github.com/steadyhands/steadyhands/tests/rig"
)

// floor is the median time of a step of two empty activities, on a Temporal service.
func floor(b *testing.B, connection client.Client, steps int) time.Duration {
	calls := make(chan time.Time, 2*steps)
	nothing := func(context.Context) error { calls <- time.Now(); return nil }
	stepping := func(ctx workflow.Context) error {
		ctx = workflow.WithStartToCloseTimeout(ctx, time.Hour)
		for range 2 * steps {
			if err := workflow.ExecuteActivity(ctx, nothing).Get(ctx, nil); err != nil {
				return err
			}
		}
		return nil
	}
	w := worker.New(connection, "floor", worker.Options{})
	w.RegisterWorkflow(stepping)
	w.RegisterActivity(nothing)
	require.NoError(b, w.Start())
	defer w.Stop()
	run, err := connection.ExecuteWorkflow(b.Context(), client.StartWorkflowOptions{TaskQueue: "floor"}, stepping)
	require.NoError(b, err)
	require.NoError(b, run.Get(b.Context(), nil))
	var gaps []time.Duration
	for before := <-calls; len(calls) > 1; {
		<-calls
		now := <-calls
		gaps, before = append(gaps, now.Sub(before)), now
	}
	return median(gaps)
}

// BenchmarkStep is the time from a model's reply to the next request, beside Temporal's floor. Early is steps
// 5 to 35, and late is steps 470 to 500.
func BenchmarkStep(b *testing.B) {
	service, err := embedded.Start(b.Context(), embedded.Options{Dir: b.TempDir()})
	require.NoError(b, err)
	connection, err := service.Dial(b.Context())
	require.NoError(b, err)
	least := floor(b, connection, 250)
	connection.Close()
	require.NoError(b, service.Close())
	_, gaps := runAlone(b, newSteady(b), 500, "echo step %d")
	report(b, map[string]float64{
		"p50-ms": ms(median(gaps)), "p95-ms": ms(percentile(gaps, 95)), "floor-ms": ms(least), "ours/floor": ms(median(gaps)) / ms(least),
		"late/early": ms(median(gaps[470:])) / ms(median(gaps[5:35])),
	})
}

// BenchmarkStepOutside is BenchmarkStep with cmd/starter and cmd/worker, on a Temporal service with stock settings.
func BenchmarkStepOutside(b *testing.B) {
	address := rig.OutsideTemporal(b)
	connection, err := client.Dial(client.Options{HostPort: address, Logger: quiet})
	require.NoError(b, err)
	defer connection.Close()
	least := floor(b, connection, 100)
	u, c := rig.New(b, nil), ours(100, "echo step %d").start(b)
	u.UseModel(c.Server)
	u.GoOutside(address)
	u.StartWorker(nil)
	finish(b, u.Start("run", "run the commands"))
	gap := median(c.done(b))
	report(b, map[string]float64{"p50-ms": ms(gap), "floor-ms": ms(least), "ours/floor": ms(gap) / ms(least)})
}

// BenchmarkColdHome is the time from launch to the first model request, with a new home and so no server.
func BenchmarkColdHome(b *testing.B) {
	samples := make([]time.Duration, 5)
	for i := range samples {
		u, c := rig.New(b, nil), ours(1, "echo step %d")
		fill(b, u.Workspace, workspaceFiles)
		began := time.Now()
		follow(b, u, c)
		samples[i] = c.first.Sub(began)
		u.Must("server", "stop")
	}
	report(b, map[string]float64{"ms": ms(median(samples))})
}

// BenchmarkConfirm is the time from sending confirm to the command's first write.
func BenchmarkConfirm(b *testing.B) {
	const actions = 15
	u, c := rig.New(b, nil), ours(actions, "touch began%d").start(b)
	u.UseModel(c.Server)
	u.Must("run", "--id", "asks", "--detach", "--confirm", "always", "run the commands")
	steady := connect(b, u)
	var direct, command []time.Duration
	for action := 1; action <= actions; action++ {
		ref := event.ActionRef(fmt.Sprint(action))
		rig.Until(b, "the question", func() bool {
			status, err := steady.Status(b.Context(), "asks")
			return err == nil && status.Pending != nil && status.Pending.Action == ref
		})
		time.Sleep(500 * time.Millisecond)
		sent, samples := time.Now(), &direct
		if action%2 == 0 {
			samples = &command
			u.Must("confirm", "asks", string(ref))
		} else {
			require.NoError(b, steady.Confirm(b.Context(), "asks", ref))
		}
		*samples = append(*samples, appeared(b, u, fmt.Sprint("began", action-1)).Sub(sent))
	}
	report(b, map[string]float64{"update-ms": ms(median(direct)), "steady-confirm-ms": ms(median(command))})
}

// BenchmarkCheckpoints is what checkpoints add to a step that writes, on 50,000 files with a model that takes 1 s.
func BenchmarkCheckpoints(b *testing.B) {
	u := rig.New(b, nil)
	fill(b, u.Workspace, 50_000)
	gap := func(checkpoints string) time.Duration {
		u.Env["STEADY_RUN_CHECKPOINTS"] = checkpoints
		c := ours(25, "echo "+checkpoints+" %[1]d > pkg%03[1]d/written.txt")
		c.think = time.Second
		return median(follow(b, u, c))
	}
	with, without := gap("true"), gap("false")
	report(b, map[string]float64{"with-ms": ms(with), "without-ms": ms(without), "added-ms": ms(with - without)})
}

func longCourse() *course {
	return ours(10_000, "yes 'a line of the output of step %d' | head -c 1500")
}

// weigh averages a process's anonymous memory over the first and the last 500 steps. Read them after done.
func (c *course) weigh(pid int) (early, late *float64) {
	early, late = new(0.0), new(0.0)
	c.at = func(step int) {
		switch {
		case step%50 != 0:
		case step > 0 && step <= 500:
			*early += memoryOf(pid).heap / 10
		case step > c.steps-500:
			*late += memoryOf(pid).heap / 10
		}
	}
	return early, late
}

// BenchmarkTenThousandSteps runs one conversation with a 32,000-token window.
// Memory is the server's and worker's anonymous memory, averaged over the first and the last 500 steps.
// It then times the commands that read such a conversation, and how soon a new worker asks the model for its next step.
func BenchmarkTenThousandSteps(b *testing.B) {
	u, c := rig.New(b, nil), longCourse()
	u.Env["STEADY_LLM_MAX_INPUT_TOKENS"] = "32000"
	u.Must("server", "start")
	early, late := c.weigh(u.Server().PID)
	gaps := follow(b, u, c, "--id", "long")
	figures := map[string]float64{
		"first-500-ms": ms(median(gaps[:500])), "last-500-ms": ms(median(gaps[len(gaps)-500:])),
		"first-500-MB": *early, "last-500-MB": *late,
	}
	for _, command := range []string{"status", "logs", "export", "diff"} {
		figures[command+"-ms"] = ms(medianOf(3, func() { u.Must(command, "long") }))
	}
	u.Must("server", "stop")
	u.Must("server", "start")
	next := ours(0, "").start(b)
	u.UseModel(next.Server)
	sent := time.Now()
	u.Must("resume", "long")
	u.Must("wait", "long")
	figures["takeover-ms"] = ms(next.first.Sub(sent))
	report(b, figures)
}

// BenchmarkReplay replays an export of 10,000 events, which is 5,000 commands.
func BenchmarkReplay(b *testing.B) {
	const steps = 5000
	u := rig.New(b, nil)
	follow(b, u, ours(steps, "echo step %d"), "--id", "recorded")
	u.Write("recorded.json", u.Must("export", "recorded").Stdout)
	began := time.Now()
	finish(b, u.Start("replay", "recorded.json"))
	report(b, map[string]float64{"s": time.Since(began).Seconds(), "ms/step": ms(time.Since(began)) / steps})
}

// BenchmarkCommands times the commands on a short conversation, with the server up.
func BenchmarkCommands(b *testing.B) {
	u := rig.New(b, nil)
	figures := map[string]float64{"run-ms": ms(medianOf(5, func() { follow(b, u, ours(1, "echo %d >> notes")) }))}
	for _, command := range [][]string{{"--version"}, {"list"}, {"doctor"}, {"status", "--last"}, {"logs", "--last"}, {"diff", "--last"}} {
		figures[strings.TrimLeft(command[0], "-")+"-ms"] = ms(medianOf(9, func() { u.Must(command...) }))
	}
	report(b, figures)
}
