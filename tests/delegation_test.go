package tests

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/steadyhands/steadyhands/event"
	"github.com/steadyhands/steadyhands/llm/llmtest"
	"github.com/steadyhands/steadyhands/tests/rig"
)

// byTask gives each agent the replies that are listed under the first line of its task.
func byTask(scripts map[string][]llmtest.Reply) llmtest.Script {
	return func(r llmtest.Request) llmtest.Reply { return llmtest.Replies(scripts[taskLine(r)]...)(r) }
}

func taskLine(r llmtest.Request) string {
	line, _, _ := strings.Cut(r.Texts("user")[0], "\n")
	return line
}

func delegating(tasks ...string) (reply llmtest.Reply) {
	for _, task := range tasks {
		reply = reply.And("delegate", llmtest.Args{"task": task})
	}
	return reply
}

func promptsFor(u *rig.User, task string) []llmtest.Request {
	return slices.DeleteFunc(u.Model.Requests(), func(r llmtest.Request) bool { return taskLine(r) != task })
}

func TestDelegatesWork(t *testing.T) {
	home := rig.New(t, nil)
	done := llmtest.Finish("Done.")

	t.Run("side by side, in one workspace", func(t *testing.T) {
		meet := func(mine, theirs string) llmtest.Reply {
			return llmtest.Use("execute_bash", llmtest.Args{
				"command": fmt.Sprintf("touch %s; until [ -e %s ]; do sleep 0.1; done", mine, theirs), "wait": 900,
			})
		}
		u := home.For(t, byTask(map[string][]llmtest.Reply{
			"lead":  {delegating("left").And("delegate", llmtest.Args{"task": "right", "inputs": llmtest.Args{"depth": 41}}), llmtest.Bash("ls"), done},
			"left":  {meet("l", "r"), llmtest.Use("finish", llmtest.Args{"message": "Left is done.", "outputs": llmtest.Args{"found": 2}})},
			"right": {meet("r", "l"), llmtest.Use("decline", llmtest.Args{"reason": "Too deep."})},
		}))
		u.Must("run", "--id", "pair", "lead")

		results := u.LastPrompt().Texts("tool")
		require.Contains(t, results[0], "Left is done.")
		require.Contains(t, results[0], `{"found":2}`)
		require.Contains(t, results[1], "Too deep.")
		require.Contains(t, results[2], "l\nr")
		require.False(t, u.LastPrompt().Contains("touch l"), "a delegate's history is its own")
		require.Contains(t, promptsFor(u, "right")[0].Last().Text, "41")
		parent, child := u.Status("pair"), u.Status("pair-delegate-1")
		require.Equal(t, []int{3, 7, 7}, []int{parent.Local.Steps, parent.Total.Steps, parent.Iteration})
		require.Equal(t, "pair", child.Parent)
		require.Equal(t, []int{1, 2}, []int{child.Level, child.Local.Steps})
		require.Equal(t, parent.Total.InputTokens, parent.Local.InputTokens+child.Total.InputTokens+u.Status("pair-delegate-2").Total.InputTokens)
	})
	t.Run("to a limited depth, and are confirmed from the top", func(t *testing.T) {
		u := home.For(t, byTask(map[string][]llmtest.Reply{
			"lead":   {delegating("middle"), done},
			"middle": {llmtest.Bash("ls"), delegating("last"), done},
			"last":   {delegating("too deep"), rig.Risky("first"), rig.Risky("second"), done},
		}))
		require.Contains(t, u.Expect(4, "run", "--id", "deep", "lead").Stderr, "git push")
		require.Contains(t, u.Expect(1, "confirm", "deep", "2").Stderr, "the pending one is 1.2.2")
		u.Must("confirm", "deep", "1.2.2")
		u.AwaitPending("deep", "1.2.3")
		u.Must("reject", "deep", "--reason", "once is enough")
		u.Await("deep", event.Finished)

		require.Equal(t, "ran\n", u.Read("first")+u.Read("second"))
		last := promptsFor(u, "last")
		require.NotContains(t, last[0].Tools, "delegate")
		require.Contains(t, last[3].Last().Text, "once is enough")
		require.Empty(t, promptsFor(u, "too deep"))
		require.Equal(t, 9, u.Status("deep").Iteration)
	})
	t.Run("each with a question of its own", func(t *testing.T) {
		u := home.For(t, byTask(map[string][]llmtest.Reply{
			"lead": {delegating("left", "right"), done}, "left": {rig.Risky("left"), done}, "right": {rig.Risky("right"), done},
		}))
		u.Must("run", "--detach", "--id", "both", "lead")
		u.AwaitPending("both", "1.1")
		u.Workflow("signal", "both", "--name", "confirm", "--input", `"1.1"`)
		u.AwaitPending("both", "2.1")
		u.Must("send", "both", "no, wait")
		u.Await("both", event.Finished)
		require.Equal(t, "ran\n", u.Read("left"))
		require.Empty(t, u.Read("right"))
	})
	t.Run("until a rejection without a reason", func(t *testing.T) {
		u := home.For(t, byTask(map[string][]llmtest.Reply{"lead": {delegating("push")}, "push": {rig.Risky("file")}}))
		u.Expect(4, "run", "--id", "refused", "lead")
		u.Must("reject", "refused")
		u.Expect(3, "wait", "refused")
		require.Equal(t, event.Stopped, u.Status("refused-delegate-1").State)
		require.Empty(t, u.Read("file"))
	})
	t.Run("and pause and stop with their parent", func(t *testing.T) {
		long, release := rig.Withhold(llmtest.Use("execute_bash", llmtest.Args{"command": "touch begun; sleep 900", "wait": 1000}))
		u := home.For(t, byTask(map[string][]llmtest.Reply{"the task": {delegating("middle"), done}, "middle": {delegating("last")}, "last": {long}}))
		const last = "held-delegate-1-delegate-1"
		u.Kickoff("held")
		u.AwaitAsked(3)
		u.Must("pause", "held")
		u.AwaitStatus(last, "to hear of the pause", func(status event.Status) bool { return status.Reason != "" })
		release()
		u.Await(last, event.Paused)
		require.Equal(t, event.Paused, u.Status("held").State)
		require.NoFileExists(t, filepath.Join(u.Workspace, "begun"))
		u.Must("resume", "held")
		u.AwaitCreated("begun")
		u.Must("stop", "held")
		require.Equal(t, event.Stopped, u.Status(last).State)
		require.Empty(t, u.Containers()["held"])
		require.Equal(t, 3, u.Status("held").Iteration)
		u.Must("resume", "held")
		u.Must("wait", "held")
		require.Contains(t, u.LastPrompt().Last().Text, "STOPPED")
	})
	for id, limit := range map[string][]string{"steps": {"--max-iterations", "7"}, "money": {"--max-budget", "0.59"}} {
		t.Run("within their parent's limit on "+id, func(t *testing.T) {
			u := home.For(t, func(r llmtest.Request) llmtest.Reply {
				if taskLine(r) != "lead" {
					return endless(r)
				}
				reply := delegating("left", "right")
				reply.Usage = &llmtest.Usage{Input: 100}
				return reply
			})
			chargeForOutput(u)
			u.Expect(3, slices.Concat([]string{"run", "--id", id}, limit, []string{"lead"})...)
			require.Equal(t, 7, u.Model.Count())
			require.InDelta(t, 0.6, *u.Status(id).Cost, 1e-9)
		})
	}
	reset := func(t *testing.T, id, to string) *rig.User {
		u := home.For(t, byTask(map[string][]llmtest.Reply{
			"lead": {delegating("push"), done}, "push": {rig.Risky("file"), llmtest.Finish("Pushed.")},
		}))
		u.Expect(4, "run", "--id", id, "lead")
		u.Workflow("reset", id, "--type", to, "--reason", "test")
		return u
	}
	t.Run("through a reset of their parent", func(t *testing.T) {
		u := reset(t, "late", "LastWorkflowTask")
		u.AwaitPending("late", "1.1")
		u.Must("confirm", "late", "1.1")
		u.Must("wait", "late")
		require.Equal(t, "ran\n", u.Read("file"))
		require.Equal(t, "Pushed.", u.LastPrompt().Last().Text)
	})
	t.Run("unless the reset goes back to before their start", func(t *testing.T) {
		u := reset(t, "early", "FirstWorkflowTask")
		u.Await("early", event.Finished)
		u.Await("early-delegate-1", event.Stopped)
		require.Empty(t, u.Read("file"))
		require.Contains(t, u.LastPrompt().Last().Text, "cut off by a reset")
	})
	t.Run("but the explorer cannot write", func(t *testing.T) {
		editor := func(args llmtest.Args) llmtest.Reply { return llmtest.Use("str_replace_editor", args) }
		u := home.For(t, byTask(map[string][]llmtest.Reply{
			"lead": {llmtest.Use("delegate", llmtest.Args{"agent": "explorer", "task": "look"}), done},
			"look": {
				llmtest.Bash("echo changed > file"),
				editor(llmtest.Args{"command": "str_replace", "path": "/workspace/file", "old_str": "original", "new_str": "changed"}),
				llmtest.Use("apply_patch", llmtest.Args{"patch": "*** Begin Patch\n*** Delete File: file\n*** End Patch"}),
				delegating("write it for me"),
				editor(llmtest.Args{"command": "view", "path": "/workspace/file"}),
				llmtest.Use("grep", llmtest.Args{"pattern": "original"}),
				done,
			},
		}))
		u.Write("file", "original\n")
		u.Must("run", "--id", "explore", "--confirm", "never", "lead")
		require.Equal(t, "original\n", u.Read("file"))
		refused, ok := event.OutcomeError, event.OutcomeOK
		require.Equal(t, []event.Outcome{refused, refused, refused, refused, ok, ok, ok}, u.Outcomes("explore-delegate-1"))
	})
	t.Run("and an unknown agent is the model's mistake", func(t *testing.T) {
		u := home.For(t, llmtest.Replies(llmtest.Use("delegate", llmtest.Args{"agent": "wizard", "task": "conjure"}), done))
		u.Must("run", "--id", "unknown", "lead")
		require.Contains(t, u.LastPrompt().Last().Text, "explorer")
	})
}
