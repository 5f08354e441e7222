package tests

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steadyhands/steadyhands/internal/testenv"
	"github.com/steadyhands/steadyhands/llm/llmtest"
	"github.com/steadyhands/steadyhands/tests/rig"
)

// fleetNextBuild builds a worker whose runner speaks a later version of the protocol.
func fleetNextBuild(t *testing.T) string {
	dir, protocol := t.TempDir(), filepath.Join(testenv.Root(), "sandbox", "runner", "wire", "wire.go")
	source, err := os.ReadFile(protocol)
	require.NoError(t, err)
	later := strings.Replace(string(source), "const Version = ", "const Version = 1 + ", 1)
	require.NotEqual(t, string(source), later)
	overlay, err := json.Marshal(map[string]map[string]string{"Replace": {protocol: filepath.Join(dir, "wire.go")}})
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(filepath.Join(dir, "wire.go"), []byte(later), 0o644))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "overlay.json"), overlay, 0o644))
	build := exec.Command("go", "build", "-overlay", filepath.Join(dir, "overlay.json"), "-ldflags=-s -w", "-o", dir, "./cmd/worker")
	build.Dir = testenv.Root()
	output, err := build.CombinedOutput()
	require.NoError(t, err, "%s", output)
	return filepath.Join(dir, "worker")
}

func TestADeployLeavesCommandsRunning(t *testing.T) {
	next := fleetNextBuild(t)
	u := fleetUser(t, fleetScript(map[string][]llmtest.Reply{
		"Before.": {llmtest.Bash("export BUILD=old"), llmtest.Bash(fleetGated), llmtest.Bash("echo $BUILD; hostname"), llmtest.Finish("Done.")},
		"After.":  {llmtest.Bash("true"), llmtest.Finish("Done.")},
	}))
	a := fleetHost(u, "a")
	old := a.StartWorker(nil)
	u.Must("run", "--detach", "--id", "before", "--workspace", u.Workspace, "Before.")
	fleetAwaitFile(t, u.Workspace, "begun")
	container := a.Containers()["before"]

	// The command cannot end before the file go exists, so a drain that waited for it would never end either.
	old.Signal(syscall.SIGTERM)
	assert.Zero(t, old.Wait().Code, old.Output())
	rig.Launch(t, a.Command(next))
	u.Must("run", "--empty", "--id", "after", "After.")
	runners, err := filepath.Glob(filepath.Join(a.Home, "sandboxes", "runners", "runner-*"))
	require.NoError(t, err)
	assert.Len(t, runners, 2, "each build has a runner of its own")

	u.Write("go", "")
	u.Must("wait", "before")
	results := fleetResults(u, "before")
	assert.Equal(t, "ended\n[exit code 0]", results[1].Text)
	assert.Equal(t, "old\n"+container[:12]+"\n[exit code 0]", results[2].Text)
	assert.Equal(t, "once\n", u.Read("late.txt"))
}

func TestADrainGivesUpOnAModelCallThatDoesNotEnd(t *testing.T) {
	endless := llmtest.Say("This reply stops halfway.")
	endless.Pause = make(chan struct{})
	u := fleetUser(t, llmtest.Sequence(endless, llmtest.Finish("Done.")))
	a := fleetHost(u, "a")
	old := a.StartWorker(nil)
	u.Must("run", "--empty", "--detach", "--id", "cut", "Work.")
	rig.Until(t, "the model call", func() bool { return u.Model.Count() == 1 })

	old.Signal(syscall.SIGTERM)
	assert.Zero(t, old.Wait().Code, old.Output())
	a.StartWorker(nil)
	assert.Equal(t, "Done.\n", u.Must("wait", "cut").Stdout)
	assert.Equal(t, 2, u.Model.Count())
}
