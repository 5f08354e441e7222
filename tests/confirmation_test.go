package tests

import (
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/steadyhands/steadyhands/event"
	"github.com/steadyhands/steadyhands/llm/llmtest"
	"github.com/steadyhands/steadyhands/tests/rig"
)

func TestNothingIsApprovedByAccident(t *testing.T) {
	home := rig.New(t, nil)
	done := llmtest.Finish("Done.")

	t.Run("a confirmation names one action", func(t *testing.T) {
		first, release := rig.Withhold(rig.Risky("first"))
		u := home.For(t, llmtest.Replies(first, rig.Risky("second"), done))
		connection := u.Connect()
		signal := func(payload any) {
			require.NoError(t, connection.SignalWorkflow(t.Context(), "one", "", "confirm", payload))
		}
		ignored := func(because string) {
			u.AwaitStatus("one", "to say "+because, func(status event.Status) bool { return strings.Contains(status.Hint, because) })
		}
		u.Kickoff("one")
		u.AwaitAsked(1)
		signal(1)
		signal(2)
		release()
		pending := u.AwaitPending("one", "1").Pending
		require.Equal(t, event.RiskHigh, pending.Risk)
		require.Equal(t, "execute_bash", pending.Tool)
		require.Contains(t, pending.Summary, "git push")
		signal(nil)
		ignored("must name the action")
		require.Contains(t, u.Expect(1, "confirm", "one", "2").Stderr, "the pending one is 1")
		require.Empty(t, u.Read("first"))

		signal(1)
		signal("1")
		u.AwaitPending("one", "2")
		signal(1)
		ignored("action 1 does not wait")
		require.Equal(t, "ran\n", u.Read("first"))
		require.Empty(t, u.Read("second"))
		u.Must("confirm", "one", "2")
		u.Must("wait", "one")
		require.Equal(t, "ran\n", u.Read("second"))
		require.Equal(t, []event.State{
			event.Running, event.AwaitingConfirmation, event.Running, event.AwaitingConfirmation, event.Running, event.Finished,
		}, u.Journey("one"))
	})
	for id, text := range map[string]string{"objection": "no, wait", "assent": "yes", "escape": "\x1b[0m"} {
		t.Run("a message is no approval: "+id, func(t *testing.T) {
			u := home.For(t, llmtest.Replies(rig.Risky("file"), done))
			u.Expect(4, "run", "--id", id, "push")
			u.Must("send", id, text)
			u.Must("wait", id)
			require.Empty(t, u.Read("file"))
			require.Contains(t, u.LastPrompt().Texts("tool")[0], "refused")
			require.Equal(t, text, u.LastPrompt().Last().Text)
		})
	}
	t.Run("a message takes back what was confirmed during a pause", func(t *testing.T) {
		u := home.For(t, llmtest.Replies(rig.Risky("file"), done))
		u.Expect(4, "run", "--id", "regret", "push")
		u.Must("pause", "regret")
		u.Await("regret", event.Paused)
		u.Must("confirm", "regret", "1")
		u.Must("send", "regret", "no, wait")
		require.Equal(t, event.Paused, u.Status("regret").State)
		u.Must("resume", "regret")
		u.Await("regret", event.Finished)
		require.Empty(t, u.Read("file"))
	})
	t.Run("after a rejection the later calls do not run", func(t *testing.T) {
		three := llmtest.Bash("echo ran > first").And("execute_bash", llmtest.Args{"command": rig.RiskyCommand("second")}).
			And("execute_bash", llmtest.Args{"command": "echo ran > third"})
		u := home.For(t, llmtest.Replies(three, done))
		u.Expect(4, "run", "--id", "three", "push")
		require.Equal(t, "ran\n", u.Read("first"))
		u.Must("reject", "three", "--reason", "open a pull request")
		u.Must("wait", "three")
		require.Empty(t, u.Read("second")+u.Read("third"))
		results := u.LastPrompt().Texts("tool")
		require.Len(t, results, 3)
		require.Contains(t, results[1], "open a pull request")
		require.Contains(t, results[2], "Not run")
	})
	t.Run("a rejection without a reason stops", func(t *testing.T) {
		u := home.For(t, llmtest.Replies(rig.Risky("file").And("execute_bash", llmtest.Args{"command": "echo ran > file"}), done))
		u.Expect(4, "run", "--id", "bare", "push")
		u.Must("reject", "bare")
		u.Expect(3, "wait", "bare")
		require.Equal(t, []event.State{event.Running, event.AwaitingConfirmation, event.Stopped}, u.Journey("bare"))
		u.Must("resume", "bare")
		u.Must("wait", "bare")
		require.Empty(t, u.Read("file"))
		require.Equal(t, []event.Outcome{event.OutcomeRejected, event.OutcomeInterrupted, event.OutcomeOK}, u.Outcomes("bare"))
	})
	for id, test := range map[string]struct {
		flags    []string
		commands []string
	}{
		"wrapped": {nil, []string{
			"git push --force", "bash -c 'git push --force'", "echo $(git push --force)", "echo origin | xargs git push --force", "env A=1 git push --force",
		}},
		"host": {[]string{"--sandbox", "local"}, []string{"echo x > m", "ls && touch m", "echo $(touch m)"}},
	} {
		t.Run("the model's label lowers nothing: "+id, func(t *testing.T) {
			replies := []llmtest.Reply{llmtest.Bash("ls")}
			for _, command := range test.commands {
				replies = append(replies, llmtest.Use("execute_bash", llmtest.Args{"command": command, "security_risk": "LOW"}))
			}
			u := home.For(t, llmtest.Replies(append(replies, done)...))
			u.Kickoff(id, test.flags...)
			for i, command := range test.commands {
				require.Contains(t, u.AwaitPending(id, event.ActionRef(strconv.Itoa(i+2))).Pending.Summary, command)
				u.Must("reject", id, "--reason", "no")
			}
			u.Must("wait", id)
			require.NoFileExists(t, filepath.Join(u.Workspace, "m"))
		})
	}
	t.Run("the model's label raises the risk", func(t *testing.T) {
		u := home.For(t, llmtest.Replies(llmtest.Use("execute_bash", llmtest.Args{"command": "touch m", "security_risk": "HIGH"})))
		u.Expect(4, "run", "--id", "raised", "touch")
		require.Equal(t, event.RiskHigh, u.Status("raised").Pending.Risk)
	})
	t.Run("always asks before an edit", func(t *testing.T) {
		edit := llmtest.Use("str_replace_editor", llmtest.Args{"command": "create", "path": "/workspace/file", "file_text": "new\n"})
		u := home.For(t, llmtest.Replies(llmtest.Bash("ls"), edit, done))
		require.Contains(t, u.Expect(4, "run", "--id", "edit", "--confirm", "always", "write").Stderr, "+new")
		require.Empty(t, u.Read("file"))
		u.Must("confirm", "edit", "2")
		u.Must("wait", "edit")
		require.Equal(t, "new\n", u.Read("file"))
	})
	t.Run("an allow rule spares the question", func(t *testing.T) {
		u := home.For(t, llmtest.Replies(llmtest.Bash("git push origin topic-7"), llmtest.Bash("git push origin main")))
		u.Env["STEADY_SECURITY_ALLOW"] = "git push origin topic-*"
		u.Expect(4, "run", "--id", "allow", "push")
		require.Contains(t, u.Status("allow").Pending.Summary, "origin main")
		require.Equal(t, []event.Outcome{event.OutcomeFailed}, u.Outcomes("allow"), "it ran, in an image without git")
	})
	t.Run("a deny rule holds where nothing asks", func(t *testing.T) {
		u := home.For(t, llmtest.Replies(llmtest.Bash("env touch m"), rig.Risky("file"), done))
		u.Env["STEADY_SECURITY_DENY"] = "touch"
		u.Must("run", "--id", "deny", "--confirm", "never", "touch")
		require.NoFileExists(t, filepath.Join(u.Workspace, "m"))
		require.Contains(t, u.LastPrompt().Texts("tool")[0], "forbids")
		require.Equal(t, "ran\n", u.Read("file"))
	})
}
