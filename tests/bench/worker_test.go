//go:build bench

package bench

import (
	"fmt"
	"maps"
	"path/filepath"
	"testing"

	"github.com/steadyhands/steadyhands/client"
	"github.com/steadyhands/steadyhands/llm/llmtest"
	"github.com/steadyhands/steadyhands/tests/rig"
)

// separateWorker gives the user's conversations to a cmd/worker beside the background server, so that a worker's
// memory can be told from Temporal's.
func separateWorker(b *testing.B, u *rig.User) (steady *client.Client, pid int) {
	steady = connect(b, u)
	steady.TaskQueue, u.Env["STEADY_WORKER_TASK_QUEUE"] = "separate", "separate"
	env := map[string]string{
		"STEADY_HOME": b.TempDir(), "STEADY_STORE_URL": filepath.Join(u.Home, "store"), "STEADY_WORKER_WORKSPACE_ROOTS": u.Workspace,
	}
	maps.Copy(env, temporalEnv(u))
	return steady, u.StartWorker(env).PID()
}

// BenchmarkWorkerMemoryLong is a worker's anonymous memory over the first and the last 500 of 10,000 steps.
func BenchmarkWorkerMemoryLong(b *testing.B) {
	u, c := rig.New(b, nil), longCourse()
	u.Env["STEADY_LLM_MAX_INPUT_TOKENS"] = "32000"
	u.UseModel(c.start(b).Server)
	_, worker := separateWorker(b, u)
	early, late := c.weigh(worker)
	finish(b, u.Start("run", "--max-iterations", fmt.Sprint(c.steps+1), "run the commands"))
	c.done(b)
	report(b, map[string]float64{"first-500-MB": *early, "last-500-MB": *late, "last/first": *late / *early})
}

// BenchmarkWorkerMemoryParked is what 2,000 parked conversations add to a worker's anonymous memory.
func BenchmarkWorkerMemoryParked(b *testing.B) {
	u := rig.New(b, llmtest.Replies(llmtest.Say("Which file do you mean?")), llmtest.Fast())
	steady, worker := separateWorker(b, u)
	park(b, steady, 0, 1)
	before := memoryOf(worker).heap
	park(b, steady, 1, parkedConversations)
	report(b, map[string]float64{"KB-each": (memoryOf(worker).heap - before) * 1024 / parkedConversations})
}
