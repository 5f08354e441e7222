package tests

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steadyhands/steadyhands/event"
	"github.com/steadyhands/steadyhands/internal/testenv"
	"github.com/steadyhands/steadyhands/llm/llmtest"
	"github.com/steadyhands/steadyhands/tests/rig"
)

func TestAFleetPlacesWork(t *testing.T) {
	team := fleetUser(t, nil)

	t.Run("tools go to the host that has the sandbox, and model calls to any", func(t *testing.T) {
		u := team.For(t, llmtest.Replies(
			llmtest.Bash("export PLACE=first"), llmtest.Use("ask_user", llmtest.Args{"question": "Go on?"}),
			llmtest.Bash("echo $PLACE"), llmtest.Finish("Done."),
		))
		a, b := fleetHost(u, "a"), fleetHost(u, "b")
		first := a.StartWorker(nil)
		require.Zero(t, u.Temporal("workflow", "start", "--type", "Conversation", "--task-queue", "steady", "--workflow-id", "placed",
			"--input", `{"task": "Work.", "headless": false}`).Code)
		u.Await("placed", event.AwaitingInput)
		first.Signal(syscall.SIGTERM)
		first.Wait()

		// From now on only b takes workflow tasks and model calls.
		a.StartWorker(map[string]string{"STEADY_WORKER_TASK_QUEUE": "elsewhere"})
		b.StartWorker(nil)
		u.Must("send", "placed", "Yes.")
		u.Await("placed", event.Finished)
		assert.Contains(t, fleetResults(u, "placed")[2].Text, "first\n")
		var callers []string
		for _, request := range u.Model.Requests() {
			callers = append(callers, request.Key)
		}
		assert.Equal(t, []string{"a", "a", "b", "b"}, callers)
		assert.NoDirExists(t, filepath.Join(b.Home, "workspaces", "placed"))
	})

	t.Run("a full host takes no more, and says so", func(t *testing.T) {
		release := make(chan struct{})
		u := team.For(t, fleetScript(map[string][]llmtest.Reply{
			"Stay.": {llmtest.Bash("true"), fleetHeld(llmtest.Finish("Stayed."), release)},
			"Pass.": {llmtest.Bash("true"), llmtest.Finish("Passed.")},
		}))
		u.Env["STEADY_WORKER_MAX_SANDBOXES"] = "1"
		a := fleetHost(u, "a")
		a.StartWorker(nil)
		u.Must("run", "--empty", "--detach", "--id", "seated", "Stay.")
		rig.Until(t, "the first to be seated", func() bool { return u.Model.Count() == 2 })
		u.Must("run", "--empty", "--detach", "--id", "queued", "Pass.")
		fleetAwaitReason(u, "queued", "worker.max_sandboxes")
		assert.Equal(t, event.Loading, u.Status("queued").State)
		assert.Len(t, a.Containers(), 1)
		assert.Equal(t, 2, u.Model.Count())

		b := fleetHost(u, "b")
		b.StartWorker(nil)
		assert.Equal(t, "Passed.\n", u.Must("wait", "queued").Stdout)
		assert.DirExists(t, filepath.Join(b.Home, "workspaces", "queued"))
		close(release)
		u.Must("wait", "seated")
	})

	t.Run("a host whose Docker is away waits for it", func(t *testing.T) {
		u := team.For(t, llmtest.Replies(llmtest.Bash("true"), llmtest.Finish("Done.")))
		dir, err := os.MkdirTemp("", "engine") // short enough for a socket
		require.NoError(t, err)
		t.Cleanup(func() { _ = os.RemoveAll(dir) })
		socket := filepath.Join(dir, "docker.sock")
		fleetHost(u, "a").StartWorker(map[string]string{"DOCKER_HOST": "unix://" + socket})
		u.Must("run", "--empty", "--detach", "--id", "patient", "Work.")
		fleetAwaitReason(u, "patient", "cannot reach Docker")
		require.NoError(t, os.Symlink(strings.TrimPrefix(testenv.Docker(t).DaemonHost(), "unix://"), socket))
		assert.Equal(t, "Done.\n", u.Must("wait", "patient").Stdout)
	})
}
