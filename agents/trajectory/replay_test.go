package trajectory

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steadyhands/steadyhands/config"
	"github.com/steadyhands/steadyhands/event"
	"github.com/steadyhands/steadyhands/internal/testenv"
	"github.com/steadyhands/steadyhands/sandbox"
	"github.com/steadyhands/steadyhands/tools"
)

// perform runs a script in busybox, where every result must be as recorded. It returns the log and the workspace.
func perform(t *testing.T, manager *sandbox.Manager, id string, script *Script) (*log, string) {
	cfg, err := config.Load(config.Source{Env: map[string]string{"STEADY_HOME": t.TempDir(), "DOCKER_HOST": os.Getenv("DOCKER_HOST")}})
	require.NoError(t, err)
	settings := event.Settings{Sandbox: event.SandboxDocker, Image: testenv.BusyboxImage, Network: "none"}
	spec := sandbox.Spec{ID: id, Workspace: t.TempDir(), Settings: settings, Config: cfg}
	_, err = manager.Prepare(t.Context(), spec, func(string) {})
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, manager.Remove(context.Background(), cfg, id)) })

	l := newLog()
	for i, step := range script.Steps {
		action := step.Reply.Reply.Actions[0]
		tool, _ := tools.Lookup(action.Tool)
		output, err := tool.Run(t.Context(), tools.Call{Action: action, Conversation: id, Key: fmt.Sprint(i), Sandbox: manager.Open(spec)})
		require.NoError(t, err)
		l.act(action.Tool, string(action.Args), output.Result)
		result := &l.events[len(l.events)-1]
		result.Text = output.Text
		assert.Empty(t, Differs(step.Expect[0], *result), "step %d", i)
	}
	return l, spec.Workspace
}

func TestTheExampleRunsAndItsExportReplaysToTheSameFiles(t *testing.T) {
	testenv.Docker(t)
	manager := sandbox.NewManager(t.TempDir())
	t.Cleanup(manager.Close)
	example, err := Read(filepath.Join(testenv.Root(), "examples", "replay", "fix-a-bug.json"), "")
	require.NoError(t, err)
	assert.Equal(t, []*int{new(1), new(0)}, []*int{example.Steps[2].Expect[0].ExitCode, example.Steps[4].Expect[0].ExitCode})
	l, first := perform(t, manager, "example", example)

	exported, err := parse(l.export(t, Exporter{}), "")
	require.NoError(t, err)
	_, second := perform(t, manager, "exported", exported)
	for _, name := range []string{"sum.sh", "test.sh"} {
		want, err := os.ReadFile(filepath.Join(first, "steady-demo", name))
		require.NoError(t, err)
		got, err := os.ReadFile(filepath.Join(second, "steady-demo", name))
		require.NoError(t, err)
		assert.Equal(t, string(want), string(got))
	}
}
