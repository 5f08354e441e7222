package tests

import (
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/gofrs/flock"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steadyhands/steadyhands/activities"
	"github.com/steadyhands/steadyhands/event"
	"github.com/steadyhands/steadyhands/llm/llmtest"
	"github.com/steadyhands/steadyhands/tests/rig"
)

const (
	// format1 is a home as the first release left it. Every later build must open it; see testdata/format-1/README.md.
	format1 = "testdata/format-1"
	// format1Root is where that home was. An upgrade moves no folder, and conversations name theirs.
	format1Root = "/tmp/steady-format-1"
	format1Task = "Write a greeting, and have it checked."
	format1Sum  = "SUMMARY: greeting.txt is written and checked."
)

// atFormat1Root gives a user an empty home and workspace at the recorded place.
func atFormat1Root(t *testing.T) *rig.User {
	u := rig.New(t, nil)
	lock := flock.New(format1Root+".lock", flock.SetPermissions(0o444))
	require.NoError(t, lock.Lock())
	require.NoError(t, os.RemoveAll(format1Root))
	u.Home, u.Workspace = filepath.Join(format1Root, "home"), filepath.Join(format1Root, "work")
	u.Env["STEADY_HOME"] = u.Home
	require.NoError(t, os.MkdirAll(u.Workspace, 0o755))
	t.Cleanup(func() {
		u.Run("server", "stop")
		rig.RemoveContainers(t, u.Home)
		assert.NoError(t, os.RemoveAll(format1Root))
		assert.NoError(t, lock.Close())
	})
	return u
}

func TestFormat1Opens(t *testing.T) {
	u := atFormat1Root(t)
	require.NoError(t, os.CopyFS(filepath.Join(u.Home, "store"), os.DirFS(filepath.Join(format1, "store"))))
	output, err := exec.Command("tar", "-xzf", filepath.Join(format1, "home.tar.gz"), "--no-same-owner", "-C", u.Home).CombinedOutput()
	require.NoError(t, err, "%s", output)

	t.Run("every kind of event is read", func(t *testing.T) {
		u := u.For(t, nil)
		requireEveryKind(t, u.Events("whole"))
		require.Equal(t, event.Finished, u.Status("whole").State)
		logs := u.Must("logs", "whole").Stdout
		require.Contains(t, logs, format1Task)
		require.Contains(t, logs, "Greeted again.")
		require.Contains(t, u.Must("export", "whole").Stdout, `echo again`)
	})
	t.Run("the delegate is read", func(t *testing.T) {
		u := u.For(t, nil)
		folders, err := os.ReadDir(filepath.Join(format1, "store", "conversations"))
		require.NoError(t, err)
		require.Len(t, folders, 3)
		require.Contains(t, u.Must("logs", activities.DelegateID("whole", 2)).Stdout, "The greeting is fine.")
	})
	t.Run("checkpoints give the diff", func(t *testing.T) {
		diff := u.For(t, nil).Must("diff", "whole").Stdout
		require.Contains(t, diff, "+++ b/greeting.txt\n@@ -0,0 +1,2 @@\n+hello\n+again\n")
		require.NotContains(t, diff, "mistake")
	})
	t.Run("an import goes on with its files and its memory", func(t *testing.T) {
		u := u.For(t, llmtest.Sequence(llmtest.Bash("cat greeting.txt"), llmtest.Finish("Read it.")))
		saved, err := filepath.Abs(filepath.Join(format1, "store", "conversations", "whole"))
		require.NoError(t, err)

		require.Equal(t, "Read it.\n", u.Must("import", saved, "--id", "imported", "Read the greeting.").Stdout)

		requests := u.Model.Requests()
		require.True(t, requests[0].Contains(format1Task))
		require.True(t, requests[0].Contains(format1Sum))
		require.Contains(t, requests[1].Last().Text, "hello\nagain")
	})
	t.Run("the parked workflow goes on in its own run", func(t *testing.T) {
		u := u.For(t, llmtest.Sequence(llmtest.Finish("Confirmed.")))
		pending := u.Await("parked", event.AwaitingConfirmation).Pending
		require.Contains(t, u.Temporal("workflow", "describe", "--workflow-id", "parked", "--output", "json").Stdout, "WORKFLOW_EXECUTION_STATUS_RUNNING")

		u.Must("pause", "parked")
		u.Must("resume", "parked") // hands over the model, which is at another URL by now
		u.Must("confirm", "parked", string(pending.Action))

		require.Equal(t, "Confirmed.\n", u.Must("wait", "parked").Stdout)
		require.Contains(t, u.Model.Requests()[0].Last().Text, "confirmed-42")
	})
}

func requireEveryKind(t *testing.T, events []event.Event) {
	t.Helper()
	var kinds []event.Kind
	for _, e := range events {
		kinds = append(kinds, e.Kind)
	}
	require.Subset(t, kinds, []event.Kind{
		event.KindSystem, event.KindMessage, event.KindReply, event.KindResult, event.KindNote, event.KindCondensation,
		event.KindRewind, event.KindState, event.KindCharge, event.KindPlacement,
	})
}

func TestRecordFormat1(t *testing.T) {
	if os.Getenv("STEADY_TEST_RECORD") == "" {
		t.Skip("records the fixture anew; see testdata/format-1/README.md")
	}
	u := atFormat1Root(t)
	recordWholeConversation(u)
	requireEveryKind(t, u.Events("whole"))
	// The first conversation is kept by the store alone, as it is once Temporal's retention has passed.
	u.Must("server", "stop")
	require.NoError(t, os.RemoveAll(filepath.Join(u.Home, "server")))
	u.UseModel(llmtest.New(t, llmtest.Replies(llmtest.Bash("echo confirmed-$((6 * 7)) | tee word.txt"))))
	u.Expect(4, "run", "--id", "parked", "--confirm", "always", "Wait for my word.")
	u.Must("server", "stop")

	stored := filepath.Join(format1, "store")
	require.NoError(t, os.RemoveAll(stored))
	require.NoError(t, os.CopyFS(filepath.Join(stored, "conversations"), os.DirFS(filepath.Join(u.Home, "store", "conversations"))))
	output, err := exec.Command("sh", "-ec", `(cd "$0" && tar -cz --owner=0 --group=0 --numeric-owner host-id server/*.db*) >"$1"`,
		u.Home, filepath.Join(format1, "home.tar.gz")).CombinedOutput()
	require.NoError(t, err, "%s", output)
}

// recordWholeConversation delegates, is billed for a failed call, condenses, is rewound and goes on.
func recordWholeConversation(u *rig.User) {
	cut := llmtest.Reply{Text: "I will count", Cut: true}
	steps := llmtest.Sequence(
		llmtest.Use("str_replace_editor", llmtest.Args{"command": "create", "path": "greeting.txt", "file_text": "hello\n"}),
		llmtest.Use("delegate", llmtest.Args{"agent": "explorer", "task": "Check greeting.txt."}),
		llmtest.Use("grep", llmtest.Args{"pattern": "hello"}),
		llmtest.Finish("The greeting is fine."),
		cut, cut, cut,
		llmtest.Reply{Text: "I will count.", Reasoning: "Numbers fill the window."}.And("execute_bash", llmtest.Args{"command": "seq 1500"}),
		llmtest.Use("task_tracker", llmtest.Args{"command": "plan", "task_list": []llmtest.Args{{"title": "Greet", "status": "done"}}}),
		llmtest.Use("str_replace_editor", llmtest.Args{"command": "view", "path": "notes"}),
		llmtest.Finish("Greeted."),
		llmtest.Bash("echo mistake > mistake.txt"),
		llmtest.Finish("Made a mistake."),
		llmtest.Bash("echo again >> greeting.txt"),
		llmtest.Finish("Greeted again."),
	)
	overflowed := false
	u.UseModel(llmtest.New(u.T, func(r llmtest.Request) llmtest.Reply {
		switch {
		case len(r.Tools) == 0:
			return llmtest.Say(format1Sum)
		case !overflowed && r.Turn == 5:
			overflowed = true
			return llmtest.Overflow(r, 4000)
		}
		return steps(r)
	}, llmtest.Speak(llmtest.Anthropic))) // on this wire a stream that is cut has already been billed
	u.Write("notes/AGENTS.md", "Keep notes short.\n")
	require.Equal(u.T, "Greeted.\n", u.Must("run", "--id", "whole", format1Task).Stdout)
	greeted := len(u.Events("whole")) - 1
	u.Must("send", "whole", "Now make a mistake.")
	u.Must("wait", "whole")
	u.Must("rewind", "whole", strconv.Itoa(greeted))
	u.Must("send", "whole", "Greet again instead.")
	require.Equal(u.T, "Greeted again.\n", u.Must("wait", "whole").Stdout)
}
