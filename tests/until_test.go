package tests

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/steadyhands/steadyhands/event"
	"github.com/steadyhands/steadyhands/llm/llmtest"
	"github.com/steadyhands/steadyhands/tests/rig"
)

func TestDoneMeansChecked(t *testing.T) {
	user := rig.New(t, rig.Obey)

	t.Run("a failing check goes to the model, which goes on", func(t *testing.T) {
		u := user.For(t, llmtest.Replies(
			llmtest.Finish("Too soon."), llmtest.Bash("touch mended; mkdir sub; cd sub"), llmtest.Finish("Mended."),
		))
		result := u.Must("run", "--id", "mend", "--until", "test -e mended || { echo missing $((6*7)); exit 1; }", "mend it")

		require.Equal(t, "Mended.\n", result.Stdout)
		require.Contains(t, u.Model.Requests()[1].Last().Text, "missing 42")
		require.Equal(t, new(true), u.Status("mend").CheckPassed)
		var outcome struct{ Result event.Status }
		require.NoError(t, json.Unmarshal([]byte(u.Temporal("workflow", "result", "-w", "mend", "-o", "json").Stdout), &outcome))
		require.Equal(t, new(true), outcome.Result.CheckPassed)
	})

	t.Run("the limits end a check that never passes", func(t *testing.T) {
		u := user.For(t, rig.Obey)
		u.Expect(3, "run", "--id", "never", "--until", "test -e mended", "--max-iterations", "2", "mend it")
		status := u.Status("never")
		require.Equal(t, 2, status.Iteration)
		require.Equal(t, new(false), status.CheckPassed)

		u.Write("mended", "")
		u.Must("resume", "never", "--max-iterations", "5")
		require.Equal(t, new(true), u.Await("never", event.Finished).CheckPassed)
	})

	t.Run("without a check the result claims none", func(t *testing.T) {
		u := user.For(t, rig.Obey)
		u.Must("run", "--id", "unchecked", "nothing")
		require.Nil(t, u.Status("unchecked").CheckPassed)
	})

	t.Run("a check runs once through a crash, and what it writes is in its step", func(t *testing.T) {
		u := user.For(t, rig.Obey)
		u.Write(".gitignore", "go\n")
		u.Must("run", "--detach", "--id", "crash", "--until", "echo ran >> runs; until test -e go; do sleep 0.05; done", "nothing")
		u.AwaitContent("runs", "ran\n")
		u.KillServer()
		u.Write("go", "")
		u.Must("wait", "crash")

		require.Equal(t, "ran\n", u.Read("runs"))
		require.Equal(t, new(true), u.Status("crash").CheckPassed)
		require.Contains(t, u.Must("diff", "crash", "--step", "1").Stdout, "+ran")
		u.Must("rewind", "crash", "1")
		require.NotContains(t, u.Tree(), "runs")
	})
}
