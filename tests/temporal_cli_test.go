package tests

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/client"

	"github.com/steadyhands/steadyhands/event"
	"github.com/steadyhands/steadyhands/llm/llmtest"
	"github.com/steadyhands/steadyhands/tests/rig"
	"github.com/steadyhands/steadyhands/workflows"
)

// startArguments make the stock CLI start a conversation.
var startArguments = []string{"--type", "Conversation", "--task-queue", "steady"}

func startWithInput(u *rig.User, id, input string) {
	u.T.Helper()
	u.Workflow("start", id, append([]string{"--input", input}, startArguments...)...)
}

func taskInWorkspace(u *rig.User, more string) string {
	return fmt.Sprintf(`{"task": "the task", "workspace": %q%s}`, u.Workspace, more)
}

func TestTheStockCLISteers(t *testing.T) {
	home := rig.New(t, nil)
	done := llmtest.Finish("Done.")

	for id, verb := range map[string]string{"signals": "signal", "updates": "update execute"} {
		t.Run("by "+id, func(t *testing.T) {
			u := home.For(t, llmtest.Replies(llmtest.Say("Which?"), rig.Risky("first"), rig.Risky("second"), llmtest.Say("And now?")))
			startWithInput(u, id, taskInWorkspace(u, `, "headless": false, "inputs": {"ticket": 41}`))
			u.Await(id, event.AwaitingInput)
			require.Contains(t, u.LastPrompt().Last().Text, "ticket")
			u.Workflow(verb, id, "--name", "message", "--input", `"that one"`)
			u.AwaitPending(id, "1")
			u.Workflow(verb, id, "--name", "pause")
			u.Await(id, event.Paused)
			u.Workflow(verb, id, "--name", "resume", "--input", `{"max_iterations": 9}`)
			require.Equal(t, 9, u.AwaitPending(id, "1").MaxIterations)
			u.Workflow(verb, id, "--name", "confirm", "--input", "1")
			u.AwaitPending(id, "2")
			u.Workflow(verb, id, "--name", "reject", "--input", `{"action": 2, "reason": "not that"}`)
			u.Await(id, event.AwaitingInput)
			require.Contains(t, u.LastPrompt().Last().Text, "not that")
			require.Equal(t, "ran\n", u.Read("first")+u.Read("second"))

			var answer struct{ QueryResult []json.RawMessage }
			require.NoError(t, json.Unmarshal([]byte(u.Workflow("query", id, "--name", "status", "--output", "json")), &answer))
			require.JSONEq(t, u.Must("status", id, "--json").Stdout, string(answer.QueryResult[0]))

			u.Workflow(verb, id, "--name", "stop")
			require.Contains(t, u.Workflow("result", id), `"state":"STOPPED"`)
		})
	}
	t.Run("malformed payloads change nothing", func(t *testing.T) {
		u := home.For(t, llmtest.Replies(rig.Risky("file"), done))
		u.Expect(4, "run", "--id", "malformed", "push")
		connection := u.Connect()
		for name, payloads := range map[string][]any{
			"message": {nil, 7, " ", []string{"a"}, []byte{0xff}, strings.Repeat("x", workflows.MaxTextBytes+1)},
			"confirm": {nil, true, -1, "all", 1.5, []int{1}, map[string]int{"action": 1}},
			"reject":  {"because", 2, map[string]string{"why": "no"}, map[string]int{"reason": 1}},
			"resume":  {7, map[string]int{"max_iteration": 1}, map[string]int{"max_budget": -1}, map[string]string{"max_iterations": "5"}},
			"recover": {nil, "undo", "rewind", 1},
			"rewind":  {nil, 0, 999, "last"},
		} {
			for _, payload := range payloads {
				require.NoError(t, connection.SignalWorkflow(t.Context(), "malformed", "", name, payload))
				handle, err := connection.UpdateWorkflow(t.Context(), client.UpdateWorkflowOptions{
					WorkflowID: "malformed", UpdateName: name, Args: []any{payload}, WaitForStage: client.WorkflowUpdateStageCompleted,
				})
				require.NoError(t, err)
				require.Error(t, handle.Get(t.Context(), nil), "%s %.40v", name, payload)
			}
		}
		u.Workflow("signal", "malformed", "--name", "approve", "--input", "1")
		u.Workflow("signal", "malformed", "--name", "confirm")
		require.Contains(t, u.AwaitPending("malformed", "1").Hint, "The signal confirm was ignored")
		refused := u.Temporal("workflow", "update", "execute", "--workflow-id", "malformed", "--name", "confirm", "--input", "2")
		require.NotZero(t, refused.Code)
		require.Contains(t, refused.Stderr, "the pending one is 1")
		require.Empty(t, u.Read("file"))
		u.Workflow("signal", "malformed", "--name", "confirm", "--input", `"1"`)
		u.Await("malformed", event.Finished)
		require.Equal(t, "ran\n", u.Read("file"))
	})
	t.Run("bad input fails at once and says why", func(t *testing.T) {
		u := home.For(t, llmtest.Replies(done))
		for input, want := range map[string]string{
			`{"task": "x", "max_iteration": 3}`:  "max_iteration",
			`{"task": "x", "headless": "no"}`:    "headless",
			`{"task": "x", "confirm": "seldom"}`: "always, risky or never",
			`{"_carried": {}}`:                   "_carried",
			`{}`:                                 "there is no task",
		} {
			result := u.Temporal(append([]string{"workflow", "execute", "--workflow-id", "bad", "--input", input}, startArguments...)...)
			require.NotZero(t, result.Code)
			require.Contains(t, u.Status("bad").Reason, want)
		}
		require.Zero(t, u.Model.Count())
	})
	t.Run("signal-with-start makes an ended conversation go on", func(t *testing.T) {
		u := home.For(t, llmtest.Replies(llmtest.Bash("echo kept > file"), done, llmtest.Bash("cat file"), done, done))
		original := taskInWorkspace(u, `, "max_iterations": 1`)
		wake := func(args ...string) string {
			u.Workflow("signal-with-start", "again", append(args, startArguments...)...)
			return u.Workflow("result", "again")
		}
		startWithInput(u, "again", original)
		require.Contains(t, u.Workflow("result", "again"), "iteration limit")
		require.Contains(t, wake("--signal-name", "resume", "--signal-input", `{"max_iterations": 9}`, "--input", original), "FINISHED")
		require.Contains(t, wake("--signal-name", "message", "--signal-input", `"show it"`), "FINISHED")
		require.Contains(t, u.LastPrompt().Last().Text, "kept")
		require.Contains(t, wake("--signal-name", "message", "--signal-input", `"thanks"`, "--input", original), "FINISHED")
		require.Equal(t, []string{"the task", "show it", "thanks"}, u.LastPrompt().Texts("user"))

		another := u.Temporal(append([]string{"workflow", "execute", "--workflow-id", "again", "--input", `"another task"`}, startArguments...)...)
		require.Contains(t, another.Stdout+another.Stderr, "is taken")
		require.Equal(t, 5, u.Model.Count())
	})
	t.Run("a reset goes on from the store's tail", func(t *testing.T) {
		u := home.For(t, llmtest.Replies(llmtest.Bash("echo ran >> first"), rig.Risky("second"), rig.Risky("third"), done))
		u.Expect(4, "run", "--id", "reset", "push")
		u.Must("confirm", "reset", "2")
		u.AwaitPending("reset", "3")
		for _, to := range []string{"LastWorkflowTask", "FirstWorkflowTask"} {
			u.Workflow("reset", "reset", "--type", to, "--reason", "test")
			u.AwaitPending("reset", "3")
		}
		require.Empty(t, u.Read("third"))
		u.Must("confirm", "reset", "3")
		u.Must("wait", "reset")
		require.Equal(t, "ran\nran\nran\n", u.Read("first")+u.Read("second")+u.Read("third"))
		require.Equal(t, 4, u.Model.Count())
	})
	t.Run("any id stays inside the store", func(t *testing.T) {
		u := home.For(t, llmtest.Replies(llmtest.Bash("echo ran"), done))
		for _, id := range []string{"../x", "a/b", strings.Repeat("é", 450), strings.Repeat("i", 900)} {
			startWithInput(u, id, `"the task"`)
			require.Equal(t, id, u.Await(id, event.Finished).ID)
			require.Contains(t, u.LastPrompt().Last().Text, "ran")
			require.FileExists(t, filepath.Join(u.Home, "store", "conversations", event.SafeName(id), "base_state.json"))
		}
		require.NoDirExists(t, filepath.Join(u.Home, "store", "x"))
		require.NoDirExists(t, filepath.Join(u.Home, "store", "conversations", "a"))
	})
}

func TestSearchAttributesFindWhoWaits(t *testing.T) {
	home := rig.New(t, nil)
	home.For(t, llmtest.Replies(rig.Risky("file"))).Expect(4, "run", "--id", "confirming", "push")
	home.For(t, llmtest.Replies(llmtest.Say("Which?"))).Expect(4, "run", "--id", "asking", "--headless=false", "paint")
	home.For(t, llmtest.Replies(llmtest.Finish("Done."))).Must("run", "--id", "over", "nothing")
	home.For(t, byTask(map[string][]llmtest.Reply{"lead": {delegating("push")}, "push": {rig.Risky("file")}})).
		Expect(4, "run", "--id", "delegating", "lead")

	const query = `SteadyState IN ("AWAITING_USER_CONFIRMATION", "AWAITING_USER_INPUT", "PAUSED") AND SteadyParent IS NULL AND ExecutionStatus = "Running"`
	rig.Until(t, "the list to have exactly those that wait", func() bool {
		var listed []struct{ Execution struct{ WorkflowID string } }
		result := home.Temporal("workflow", "list", "--query", query, "--output", "json")
		require.NoError(t, json.Unmarshal([]byte(result.Stdout), &listed), result.Stderr)
		var ids []string
		for _, workflow := range listed {
			ids = append(ids, workflow.Execution.WorkflowID)
		}
		slices.Sort(ids)
		return slices.Equal(ids, []string{"asking", "confirming", "delegating"})
	})
}

func TestAServiceWithoutTheSearchAttributesWorks(t *testing.T) {
	u := rig.New(t, llmtest.Replies(rig.Risky("file"), llmtest.Finish("Done.")))
	u.GoOutside(rig.OutsideTemporal(t))
	u.StartWorker(nil)

	startWithInput(u, "plain", taskInWorkspace(u, ""))
	u.AwaitPending("plain", "1")
	u.Workflow("signal", "plain", "--name", "confirm", "--input", "1")

	require.Contains(t, u.Workflow("result", "plain"), "FINISHED")
	require.Equal(t, "ran\n", u.Read("file"))
	require.NotContains(t, u.Workflow("describe", "plain"), "SteadyState")
}
