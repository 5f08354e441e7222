package tests

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/steadyhands/steadyhands/llm/llmtest"
	"github.com/steadyhands/steadyhands/tests/rig"
)

func TestAnExportReplaysToTheSameFiles(t *testing.T) {
	editor := func(args llmtest.Args) llmtest.Reply { return llmtest.Use("str_replace_editor", args) }
	author := rig.New(t, byTask(map[string][]llmtest.Reply{
		"build it": {
			llmtest.Bash("cat seed; mkdir src && cd src"),
			editor(llmtest.Args{"command": "create", "path": "/workspace/src/a.txt", "file_text": "one\ntwo $1\n"}).
				And("execute_bash", llmtest.Args{"command": "cp a.txt b.txt"}),
			editor(llmtest.Args{"command": "str_replace", "path": "/workspace/src/a.txt", "old_str": "one", "new_str": "три"}),
			rig.Risky("/workspace/refused"),
			delegating("help"),
			llmtest.Finish("Built."),
		},
		"help": {llmtest.Bash("echo helped > /workspace/helped"), llmtest.Finish("Helped.")},
	}))
	author.Write("seed", "first\n")
	author.Expect(4, "run", "--id", "original", "build it")
	author.Must("reject", "original", "--reason", "do not push")
	author.Must("wait", "original")
	exported := author.Must("export", "original").Stdout
	trajectory := filepath.Join(t.TempDir(), "trajectory.json")
	require.NoError(t, os.WriteFile(trajectory, []byte(exported), 0o600))
	files := func(u *rig.User) []string {
		return []string{u.Read("src/a.txt"), u.Read("src/b.txt"), u.Read("helped"), u.Read("refused")}
	}
	require.Equal(t, []string{"три\ntwo $1\n", "one\ntwo $1\n", "helped\n", ""}, files(author))

	t.Run("with no model", func(t *testing.T) {
		u := author.For(t, llmtest.Replies())
		u.Write("seed", "first\n")
		result := u.Must("replay", trajectory)
		require.Equal(t, "Built.\n", result.Stdout)
		require.NotContains(t, result.Stderr, "differ")
		require.Equal(t, files(author), files(u))
		require.Zero(t, u.Model.Count())
	})
	t.Run("and reports what differs", func(t *testing.T) {
		u := author.For(t, nil)
		u.Write("seed", "second\n")
		result := u.Must("replay", trajectory)
		require.Contains(t, result.Stderr, "1 result differed")
		require.Regexp(t, `first.*second|second.*first`, result.Stderr)
		require.Equal(t, files(author), files(u))
	})
	t.Run("through the gate", func(t *testing.T) {
		u := author.For(t, nil)
		u.Expect(4, "replay", trajectory, "--confirm", "always")
		require.NoDirExists(t, filepath.Join(u.Workspace, "src"))
	})
	t.Run("and hands over to the model", func(t *testing.T) {
		u := author.For(t, llmtest.Sequence(llmtest.Bash("cp /workspace/src/a.txt /workspace/more"), llmtest.Finish("Went on.")))
		u.Write("seed", "first\n")
		require.Equal(t, "Went on.\n", u.Must("replay", trajectory, "--continue").Stdout)
		require.Equal(t, author.Read("src/a.txt"), u.Read("more"))
		require.True(t, u.Model.Requests()[0].Contains("build it"))
		require.Equal(t, 2, u.Model.Count())
	})
}
