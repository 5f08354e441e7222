package tests

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steadyhands/steadyhands/event"
	"github.com/steadyhands/steadyhands/llm/llmtest"
	"github.com/steadyhands/steadyhands/tests/rig"
)

// fleetGated is a command that creates the file begun, waits for the file go, and then appends a line to late.txt.
const fleetGated = "touch begun; until [ -e go ]; do sleep 0.1; done; echo once >> late.txt; echo ended"

func TestAFleetLosesAHost(t *testing.T) {
	release := make(chan struct{})
	u := fleetUser(t, fleetScript(map[string][]llmtest.Reply{
		"On a copy.": {
			llmtest.Bash("echo saved > early.txt"), llmtest.Bash(fleetGated),
			fleetHeld(llmtest.Bash("ls"), release), llmtest.Finish("Moved."),
		},
		"In place.": {llmtest.Bash(fleetGated), llmtest.Finish("Waited.")},
	}))
	u.Env["STEADY_WORKER_HOST_TIMEOUT"] = "2s"
	a, b := fleetHost(u, "a"), fleetHost(u, "b")
	lost := a.StartWorker(nil)
	u.Must("run", "--empty", "--detach", "--id", "copy", "On a copy.")
	u.Must("run", "--detach", "--id", "place", "--workspace", u.Workspace, "In place.")
	oldCopy := filepath.Join(a.Home, "workspaces", "copy")
	fleetAwaitFile(t, oldCopy, "begun")
	fleetAwaitFile(t, u.Workspace, "begun")

	lost.Signal(syscall.SIGSTOP)
	b.StartWorker(nil)
	rig.Until(t, "the copy to go on", func() bool { return u.Model.Count() == 4 })
	told := u.Model.Requests()[3]
	assert.Equal(t, "b", told.Key)
	assert.True(t, told.Contains("restored from its last checkpoint"))
	assert.Contains(t, told.Texts("tool")[1], "The outcome is unknown")
	fleetAwaitReason(u, "place", "waiting for the host that has the sandbox")
	assert.NotContains(t, b.Containers(), "place")

	// The old host comes back with a result in hand, and a changed workspace.
	require.NoError(t, os.WriteFile(filepath.Join(oldCopy, "go"), nil, 0o644))
	fleetAwaitFile(t, oldCopy, "late.txt")
	before := u.Events("copy")
	lost.Signal(syscall.SIGCONT)
	rig.Until(t, "the old host to let go", func() bool { return a.Containers()["copy"] == "" })
	assert.Equal(t, before, u.Events("copy"))

	close(release)
	assert.Equal(t, "Moved.\n", u.Must("wait", "copy").Stdout)
	results := fleetResults(u, "copy")
	require.Len(t, results, 4)
	assert.Equal(t, event.OutcomeUnknown, results[1].Result.Outcome)
	assert.Equal(t, "early.txt\n[exit code 0]", results[2].Text)
	assert.NotContains(t, u.Must("diff", "copy").Stdout, "late.txt")

	u.Write("go", "")
	assert.Equal(t, "Waited.\n", u.Must("wait", "place").Stdout)
	assert.Equal(t, "once\n", u.Read("late.txt"))
	assert.Equal(t, event.OutcomeOK, fleetResults(u, "place")[0].Result.Outcome)
}
