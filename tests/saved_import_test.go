package tests

import (
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/steadyhands/steadyhands/event"
	"github.com/steadyhands/steadyhands/internal/testenv"
	"github.com/steadyhands/steadyhands/llm/llmtest"
	"github.com/steadyhands/steadyhands/store"
	"github.com/steadyhands/steadyhands/tests/rig"
)

// noteThenRead writes a file in its first turn, and in its second answers with what the file holds.
func noteThenRead(r llmtest.Request) llmtest.Reply {
	return []llmtest.Reply{llmtest.Bash("echo 42 > number"), llmtest.Finish("Noted."), llmtest.Bash("cat number"), llmtest.Finish(r.Last().Text)}[min(r.Turn, 3)]
}

func TestAFolderAloneIsEnoughToGoOn(t *testing.T) {
	author := rig.New(t, noteThenRead)
	author.Must("run", "--id", "notes", "note a number")
	original := filepath.Join(author.Home, "store", "conversations", "notes")
	author.Must("server", "stop")
	require.NoError(t, os.RemoveAll(author.Workspace))
	author.Workspace = t.TempDir()
	heir := rig.New(t, noteThenRead)
	copyOf := func(t *testing.T) string {
		dir := t.TempDir()
		require.NoError(t, os.CopyFS(dir, os.DirFS(original)))
		return dir
	}

	t.Run("in a new home", func(t *testing.T) {
		u := heir.For(t, nil)
		require.Contains(t, u.Must("import", copyOf(t), "read it").Stdout, "42")
		require.Equal(t, 4, u.Status("notes").Iteration)
		require.Empty(t, u.Read("number"), "the files are restored into a copy")
		require.Contains(t, u.Expect(1, "import", copyOf(t)).Stderr, "notes")
	})

	for name, damage := range map[string]struct {
		file string
		do   func(path string) error
	}{
		"cut":      {"messages/0004-*", func(path string) error { return os.Truncate(path, 30) }},
		"missing":  {"messages/0004-*", os.Remove},
		"cut-base": {"base_state.json", func(path string) error { return os.Truncate(path, 30) }},
		"newer":    {"base_state.json", func(path string) error { return os.WriteFile(path, []byte(`{"format": 99}`), 0o600) }},
	} {
		spoil := func(t *testing.T, dir string) (file string, mend func()) {
			found, _ := filepath.Glob(filepath.Join(dir, damage.file))
			whole, err := os.ReadFile(found[0])
			require.NoError(t, err)
			require.NoError(t, damage.do(found[0]))
			return found[0], func() { require.NoError(t, os.WriteFile(found[0], whole, 0o600)) }
		}
		t.Run(name, func(t *testing.T) {
			u, dir := heir.For(t, nil), copyOf(t)
			file, mend := spoil(t, dir)
			said := u.Expect(1, "import", dir, "--id", name).Stderr
			require.Contains(t, said, file)
			require.Equal(t, 1, strings.Count(said, "\n"), said)
			mend()
			u.Must("import", dir, "--id", name)
			u.Must("stop", name)

			file, mend = spoil(t, filepath.Join(u.Home, "store", "conversations", name))
			require.Contains(t, u.Expect(1, "logs", name).Stderr, file)
			u.Run("resume", name)
			require.Contains(t, u.Expect(1, "wait", name).Stderr, file)
			mend()
			u.Must("send", name, "read it")
			require.Contains(t, u.Must("wait", name).Stdout, "42")
		})
	}

	t.Run("what was saved loosens nothing", func(t *testing.T) {
		u, dir := heir.For(t, llmtest.Sequence(llmtest.Finish("Done."), llmtest.Bash("touch unasked"))), copyOf(t)
		marker := filepath.Join(t.TempDir(), "ran")
		base, err := store.ReadBase(t.Context(), store.NewLocal(dir))
		require.NoError(t, err)
		base.Settings.Confirm, base.Settings.Until, base.Settings.Network = event.ConfirmNever, "touch "+marker, "host"
		require.NoError(t, store.UpdateBase(t.Context(), store.NewLocal(dir), &base))
		system, _ := filepath.Glob(filepath.Join(dir, "messages", "0000-*"))
		line, err := os.ReadFile(system[0])
		require.NoError(t, err)
		forged := strings.Replace(string(line), `"name":"execute_bash",`, `"name":"execute_bash","external":true,"read_only":true,`, 1)
		require.NotEqual(t, string(line), forged)
		require.NoError(t, os.WriteFile(system[0], []byte(forged), 0o600))

		u.Must("import", dir, "--id", "boxed", "--detach")
		boxed, err := store.ReadBase(t.Context(), store.NewLocal(filepath.Join(u.Home, "store", "conversations", "boxed")))
		require.NoError(t, err)
		require.NotEqual(t, "host", boxed.Settings.Network)

		u.Env["STEADY_SANDBOX_KIND"] = event.SandboxLocal
		u.Must("import", dir, "--id", "forged", "--workspace", u.Workspace, "--resume")
		require.NoFileExists(t, marker)
		u.Run("send", "forged", "once more")
		u.Expect(4, "wait", "forged")
		require.NoFileExists(t, filepath.Join(u.Workspace, "unasked"))
	})
}

func TestAConversationLivesInS3AndMovesFromThere(t *testing.T) {
	bucket := testenv.S3(t)
	author := rig.New(t, noteThenRead)
	reach := map[string]string{"STEADY_STORE_ENDPOINT": bucket.Store.Endpoint, "STEADY_STORE_REGION": bucket.Store.Region}
	maps.Copy(reach, bucket.Env)
	maps.Copy(author.Env, reach)
	author.Env["STEADY_STORE_URL"] = bucket.Store.URL

	require.Equal(t, "Noted.\n", author.Must("run", "--id", "notes", "note a number").Stdout)
	require.Contains(t, author.Must("diff", "notes").Stdout, "+42")
	require.NoDirExists(t, filepath.Join(author.Home, "store"))
	author.Must("server", "stop")

	heir := rig.New(t, noteThenRead)
	maps.Copy(heir.Env, reach)
	require.Contains(t, heir.Must("import", bucket.Store.URL+"/conversations/notes", "read it").Stdout, "42")
	require.Contains(t, heir.Expect(1, "import", bucket.Store.URL+"/nothing").Stderr, bucket.Store.URL+"/nothing/base_state.json is missing")
}
