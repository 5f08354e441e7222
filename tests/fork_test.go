package tests

import (
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/steadyhands/steadyhands/event"
	"github.com/steadyhands/steadyhands/tests/rig"
)

func TestForking(t *testing.T) {
	u := rig.New(t, rig.Obey)
	u.CommitFiles("The first commit", fileTree{"file": "committed\n"})
	u.Write("untracked", "mine\n")
	u.Must("run", "--id", "original", rig.Orders("$ echo one > file", "$ echo $((2000+222)) | tee file"))
	u.Write("later", "after the end\n")
	files, events := u.Tree(), u.Events("original")
	copyOf := func(id string) *rig.User { return u.At(u.Status(id).Workspace) }
	fork := func(id string, at int, more ...string) {
		u.Must(append([]string{"fork", "original", "--id", id, "--at", strconv.Itoa(at)}, more...)...)
	}

	seen := u.Model.Count()
	fork("result", u.Numbers("original", event.KindResult)[0], "$ echo forked >> file")
	require.Equal(t, fileTree{"file": "one\nforked\n", "untracked": "mine\n"}, copyOf("result").Tree())
	require.Equal(t, "The first commit", copyOf("result").Git("log", "--format=%s"))
	require.Equal(t, 1, u.Model.Requests()[seen].Turn)
	require.False(t, u.Model.Requests()[seen].Contains("2222\n"))

	fork("reply", u.Numbers("original", event.KindReply)[1], "$ touch new")
	require.Equal(t, fileTree{"file": "one\n", "untracked": "mine\n", "new": ""}, copyOf("reply").Tree(), "the reply's call does not run")

	seen = u.Model.Count()
	fork("task", 1, "--model", "another", "--resume")
	require.Equal(t, "another", u.Model.Requests()[seen].Model)
	require.Zero(t, u.Model.Requests()[seen].Turn)
	require.Equal(t, "2222\n", copyOf("task").Read("file"))

	u.Must("fork", "original", "--id", "now")
	u.Await("now", event.AwaitingInput)
	require.Equal(t, files, copyOf("now").Tree())

	require.Contains(t, u.Run("fork", "original", "--id", "now").Stderr, "taken")
	require.Contains(t, u.Run("fork", "original", "--at", "999").Stderr, "choose one from 1 to")
	require.Equal(t, files, u.Tree())
	require.Equal(t, events, u.Events("original"))
	require.NotContains(t, u.Must("diff", "original").Stdout, "after the end")
	require.Empty(t, u.Model.Refusals())
	require.Contains(t, u.Status("task").AnsweredBy, "another")
	require.NotEmpty(t, u.Status("original").AnsweredBy, "the default model has no name in the settings")

	u.Must("rm", "original")
	rewindTo(u, "result", 1)
	require.Equal(t, fileTree{"file": "committed\n", "untracked": "mine\n"}, copyOf("result").Tree(), "a fork outlives its original")
}

func TestALocalForkIsToldItsOwnFolders(t *testing.T) {
	u := rig.New(t, rig.Obey)
	u.Must("run", "--id", "original", "--sandbox", "local", "--confirm", "never", rig.Orders("$ echo one > file"))
	seen := u.Model.Count()
	u.Must("fork", "original", "--id", "copy", "$ seq 1000 1200")

	var ledger event.Ledger
	for _, e := range u.Events("copy") {
		ledger.Apply(e)
	}
	workspace := u.Status("copy").Workspace
	require.Equal(t, workspace, ledger.Folders.Workspace)
	require.True(t, u.Model.Requests()[seen].Contains("The workspace is now "+workspace))

	u.Must("rm", "original")
	require.Contains(t, u.At(ledger.Folders.Outputs).Read(strconv.Itoa(ledger.LastAction-1)+".txt"), "1200")
}
