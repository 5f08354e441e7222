package tests

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steadyhands/steadyhands/event"
	"github.com/steadyhands/steadyhands/internal/testenv"
	"github.com/steadyhands/steadyhands/llm/llmtest"
	"github.com/steadyhands/steadyhands/tests/rig"
)

func TestTheSandboxHasWhatRealWorkNeeds(t *testing.T) {
	u := rig.New(t, llmtest.Replies(
		llmtest.Bash(`cat /opt/installed /data/given > seen; echo "$COLOUR $SHAPE" >> seen; touch /data/new || echo read-only >> seen
			echo remembered > ~/note; git add seen && git commit -q -m "From the sandbox"`),
		llmtest.Finish("Committed."),
		llmtest.Bash("cp ~/note note"),
		llmtest.Finish("Recalled."),
	))
	data, setup := t.TempDir(), "echo set up > /opt/installed"
	require.NoError(t, os.WriteFile(filepath.Join(data, "given"), []byte("mounted\n"), 0o644))
	u.Env["SHAPE"], u.Env["GIT_CONFIG_GLOBAL"] = "round", filepath.Join(data, "gitconfig")
	git := func(args ...string) string {
		output, err := u.Command(testenv.Program(t, "git"), args...).CombinedOutput()
		require.NoError(t, err, "%s", output)
		return string(output)
	}
	git("config", "--global", "user.name", "The Caller")
	git("config", "--global", "user.email", "caller@example.com")
	git("init", "-q")
	git("commit", "-q", "--allow-empty", "-m", "Start")
	linked := filepath.Join(t.TempDir(), "linked")
	git("worktree", "add", "-q", "-b", "side", linked)
	u.Workspace = linked

	u.Must("run", "--id", "work", "--image", testenv.DebianImage, "--setup", setup, "--mount", data+":/data:ro",
		"--env", "COLOUR=dark blue", "--env", "SHAPE", "commit what you see")

	assert.Equal(t, "set up\nmounted\ndark blue round\nread-only\n", u.Read("seen"))
	assert.Equal(t, "The Caller caller@example.com From the sandbox\n", git("log", "-1", "--format=%an %ae %s", "side"))
	require.Empty(t, u.Containers())
	u.Must("send", "work", "what did you note?")
	rig.Until(t, "the note from $HOME, in a new container", func() bool { return u.Read("note") == "remembered\n" })
	u.Await("work", event.Finished)
}
