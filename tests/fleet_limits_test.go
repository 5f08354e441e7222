package tests

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steadyhands/steadyhands/event"
	"github.com/steadyhands/steadyhands/llm/llmtest"
	"github.com/steadyhands/steadyhands/tests/rig"
)

func TestWhatIsPastASizeLimitIsRefused(t *testing.T) {
	const textLimit = 256 << 10
	u := fleetUser(t, func(r llmtest.Request) llmtest.Reply {
		switch task := r.Texts("user")[0]; {
		case task == "Ramble.":
			return llmtest.Say(strings.Repeat("x", 17<<20))
		case task == "Edit." && r.Turn == 0:
			return llmtest.Bash("truncate -s 33554433 /tmp/huge").And("str_replace_editor",
				llmtest.Args{"command": "insert", "path": "/tmp/huge", "insert_line": 0, "new_str": "x"})
		case task == "Ask.":
			return llmtest.Use("ask_user", llmtest.Args{"question": "What now?"})
		}
		return llmtest.Finish("Done.")
	})
	fleetHost(u, "a").StartWorker(map[string]string{"STEADY_LLM_MAX_INPUT_TOKENS": "1000000"})
	piped := func(t *testing.T, size int, args ...string) rig.Result {
		command := u.Command(rig.Binary(t, "starter"), append(args, "-")...)
		command.Stdin = strings.NewReader(strings.Repeat("x", size))
		return rig.Launch(t, command).Wait()
	}
	u.Write("long.json", strconv.Quote(strings.Repeat("x", textLimit+1)))

	t.Run("a task", func(t *testing.T) {
		assert.Equal(t, "Done.\n", piped(t, textLimit, "run", "--empty").Stdout)
		refusal := piped(t, textLimit+1, "run", "--empty")
		assert.Equal(t, 2, refusal.Code)
		assert.Contains(t, refusal.Stderr, "limit")
		assert.Contains(t, u.For(t, nil).Temporal("workflow", "execute", "--type", "Conversation", "--task-queue", "steady",
			"--input-file", filepath.Join(u.Workspace, "long.json")).Stdout, "the limit is 262144")
	})

	t.Run("a message", func(t *testing.T) {
		long, u := filepath.Join(u.Workspace, "long.json"), u.For(t, nil)
		require.Zero(t, u.Temporal("workflow", "start", "--type", "Conversation", "--task-queue", "steady", "--workflow-id", "asking",
			"--input", `{"task": "Ask.", "headless": false}`).Code)
		u.Await("asking", event.AwaitingInput)
		refusal := piped(t, textLimit+1, "send", "asking")
		assert.Equal(t, 2, refusal.Code)
		assert.Contains(t, refusal.Stderr, "limit")
		require.Zero(t, u.Temporal("workflow", "signal", "--workflow-id", "asking", "--name", "message", "--input-file", long).Code)
		status := u.Status("asking")
		assert.Equal(t, event.AwaitingInput, status.State)
		assert.Contains(t, status.Hint, "the limit is 262144")
	})

	t.Run("a reply", func(t *testing.T) {
		assert.Contains(t, u.For(t, nil).Expect(1, "run", "--empty", "Ramble.").Stderr, "16 MB")
	})

	t.Run("a file to edit", func(t *testing.T) {
		u := u.For(t, nil)
		u.Must("run", "--empty", "--id", "editing", "--confirm", "never", "Edit.")
		assert.Contains(t, fleetResults(u, "editing")[1].Text, "over the limit of 32 MiB")
	})

	t.Run("a trajectory", func(t *testing.T) {
		u := u.For(t, nil)
		u.Write("huge.json", "")
		require.NoError(t, os.Truncate(filepath.Join(u.Workspace, "huge.json"), 512<<20+1))
		assert.Contains(t, u.Expect(1, "replay", "huge.json").Stderr, "512")
	})
}
