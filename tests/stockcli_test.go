package tests

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steadyhands/steadyhands/event"
	"github.com/steadyhands/steadyhands/llm/llmtest"
	"github.com/steadyhands/steadyhands/tests/rig"
)

func TestTheStockCLIExecutesATask(t *testing.T) {
	u := rig.New(t, llmtest.Replies(llmtest.Bash("echo hello | tee greeting"), llmtest.Finish("Greeted.")))

	t.Run("with a readable line for each step", func(t *testing.T) {
		u := u.For(t, nil)
		status := u.Execute("plain", `"a task"`)
		assert.Equal(t, event.Finished, status.State)
		assert.Equal(t, "Greeted.", status.Answer)
		var lines []string
		for _, e := range u.Runs("plain")[0].Events {
			if scheduled := e.GetActivityTaskScheduledEventAttributes(); scheduled != nil && !strings.HasPrefix(scheduled.ActivityType.Name, "Steady") {
				lines = append(lines, string(e.UserMetadata.GetSummary().GetData()))
			}
		}
		require.Len(t, lines, 4)
		for i, want := range []string{"Step 1", "echo hello | tee greeting", "Step 2", "Greeted."} {
			assert.Contains(t, lines[i], want)
		}
	})
	for _, id := range []string{"../x", "a/b", "Ünï code:*?", strings.Repeat("long", 225)} {
		t.Run("under the id "+event.Line(id, 16), func(t *testing.T) {
			u := u.For(t, nil)
			status := u.Execute(id, `"a task"`)
			assert.Equal(t, "Greeted.", status.Answer)
			assert.Equal(t, filepath.Join(u.Home, "workspaces", event.SafeName(id)), status.Workspace)
			assert.FileExists(t, filepath.Join(status.Workspace, "greeting"))
			assert.FileExists(t, filepath.Join(u.Home, "store", "conversations", event.SafeName(id), "base_state.json"))
			assert.Equal(t, id, u.Status(id).ID)
		})
	}
	for input, says := range map[string]string{`{"task": "x", "max_iteration": 5}`: "max_iteration", `"another task"`: "is taken"} {
		result := u.Temporal("workflow", "execute", "--type", "Conversation", "--task-queue", "steady", "--workflow-id", "plain", "--input", input)
		assert.NotZero(t, result.Code)
		assert.Contains(t, result.Stdout, says)
	}
	assert.Empty(t, u.Containers())
}
