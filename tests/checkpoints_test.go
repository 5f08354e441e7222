package tests

import (
	"os"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/steadyhands/steadyhands/checkpoint"
	"github.com/steadyhands/steadyhands/event"
	"github.com/steadyhands/steadyhands/llm/llmtest"
	"github.com/steadyhands/steadyhands/tests/rig"
)

type fileTree = map[string]string

// rewindTo returns the event that undoes the rewind.
func rewindTo(u *rig.User, id string, to int) (undo int) {
	u.T.Helper()
	u.Must("rewind", id, strconv.Itoa(to))
	rewinds := u.Numbers(id, event.KindRewind)
	return rewinds[len(rewinds)-1] - 1
}

func diffOfStep(u *rig.User, id string, step int) string {
	u.T.Helper()
	return u.Must("diff", id, "--step", strconv.Itoa(step)).Stdout
}

func TestCheckpoints(t *testing.T) {
	user := rig.New(t, rig.Obey)

	t.Run("diff shows all or one step, as a patch, in a folder without git", func(t *testing.T) {
		u, elsewhere := user.For(t, rig.Obey), user.For(t, nil)
		for _, each := range []*rig.User{u, elsewhere} {
			each.Write("kept", "one\r\n")
			each.Write("doomed", "old\n")
		}
		u.Must("run", "--id", "plain", rig.Orders("$ echo two >> kept", "$ cat kept", `$ rm doomed; printf '\0\1' > binary`))

		require.Contains(t, diffOfStep(u, "plain", 1), "+two")
		require.NotContains(t, diffOfStep(u, "plain", 1), "doomed")
		require.Empty(t, diffOfStep(u, "plain", 2))
		require.Contains(t, diffOfStep(u, "plain", 3), "-old")
		patch := filepath.Join(t.TempDir(), "work.patch")
		require.NoError(t, os.WriteFile(patch, []byte(u.Must("diff", "plain").Stdout), 0o600))
		elsewhere.Git("apply", patch)
		require.Equal(t, fileTree{"kept": "one\r\ntwo\n", "binary": "\x00\x01"}, elsewhere.Tree())
	})

	t.Run("git's state and ignored files are left alone, and nested repositories are covered", func(t *testing.T) {
		u := user.For(t, rig.Obey)
		u.CommitFiles("First", fileTree{".gitignore": "*.log\n", "main": "committed\n"})
		u.Write("main", "stashed\n")
		u.Git("stash")
		u.Write("main", "staged\n")
		u.Git("add", "main")
		u.Write("main", "unstaged\n")
		u.Write("nested/lib", "")
		u.At(filepath.Join(u.Workspace, "nested")).CommitFiles("Nested", fileTree{"lib": "inner\n"})
		repository := u.At(filepath.Join(u.Workspace, ".git"))
		before, files := repository.Tree(), u.Tree()

		u.Must("run", "--id", "git", "$ echo agent | tee main nested/lib build.log")
		patch := u.Must("diff", "git").Stdout
		require.Contains(t, patch, "-unstaged")
		require.Contains(t, patch, "-inner")
		require.NotContains(t, patch, "build.log")

		rewindTo(u, "git", 1)
		files["build.log"] = "agent\n"
		require.Equal(t, files, u.Tree())
		require.Equal(t, before, repository.Tree())
	})

	t.Run("deleting .git asks", func(t *testing.T) {
		u := user.For(t, rig.Obey)
		u.CommitFiles("First", fileTree{"main": ""})
		u.Expect(4, "run", "--id", "dotgit", "$ rm -rf .git")
		require.Equal(t, event.RiskHigh, u.Status("dotgit").Pending.Risk)
		require.Equal(t, "First", u.Git("log", "--format=%s"))
		u.Must("stop", "dotgit")
	})

	t.Run("a file too large to keep is named", func(t *testing.T) {
		u := user.For(t, rig.Obey)
		u.Write("huge", "")
		require.NoError(t, os.Truncate(filepath.Join(u.Workspace, "huge"), checkpoint.MaxFileSize+1))
		u.Must("run", "--id", "large", "$ mv huge moved")

		patch := u.Must("diff", "large").Stdout
		require.Contains(t, patch, "moved is larger than 64 MiB")
		require.Contains(t, patch, "huge is changed or gone")
		require.Contains(t, u.Must("fork", "large").Stderr, "moved is larger than 64 MiB")
		require.Contains(t, u.Must("rewind", "large", "1").Stdout, "huge: larger than 64 MiB")
		require.FileExists(t, filepath.Join(u.Workspace, "moved"))
	})

	t.Run("edits made while it is parked or ended go with the next message", func(t *testing.T) {
		u := user.For(t, rig.Obey)
		u.Expect(4, "run", "--id", "edits", "--headless=false", rig.Orders("$ echo first > file", "? Now?"))
		u.Write("file", "while parked\n")
		u.Order("edits", 0, "$ echo second > file")
		u.Write("file", "while ended\n")
		u.Order("edits", 0, "$ echo third > file")

		require.Contains(t, diffOfStep(u, "edits", 3), "-while parked\n+second")
		messages := u.Numbers("edits", event.KindMessage)
		for at, content := range map[int]string{
			messages[1]: "while parked\n", messages[2]: "while ended\n", u.Numbers("edits", event.KindResult)[1]: "first\n",
		} {
			rewindTo(u, "edits", at)
			require.Equal(t, content, u.Read("file"))
		}
	})

	t.Run("edits made during a confirmation are not the step's", func(t *testing.T) {
		u := user.For(t, rig.Obey)
		u.Expect(4, "run", "--id", "gated", "--confirm", "always", "$ echo agent > file")
		u.Write("file", "mine\n")
		u.Must("confirm", "gated", "1")
		u.Await("gated", event.Finished)
		require.Contains(t, diffOfStep(u, "gated", 1), "-mine\n+agent")
	})

	t.Run("a delegate's writes are one step, and what it overwrote is kept", func(t *testing.T) {
		var u *rig.User
		u = user.For(t, func(request llmtest.Request) llmtest.Reply {
			if request.Number == 1 {
				u.Write("file", "mine\n")
			}
			return rig.Obey(request)
		})
		u.Must("run", "--id", "parent", rig.Orders("$ true", "> $ echo delegate > file", "$ echo after > other"))

		require.Contains(t, diffOfStep(u, "parent", 2), "-mine\n+delegate")
		rewindTo(u, "parent", u.Numbers("parent", event.KindResult)[1])
		require.Equal(t, fileTree{"file": "delegate\n"}, u.Tree())
	})

	t.Run("what a job has written is kept once it has been waited for", func(t *testing.T) {
		var u *rig.User
		script := llmtest.Replies(
			llmtest.Use(event.ToolBash, llmtest.Args{"command": "until test -e go; do sleep 0.05; done; echo late > file", "wait": 0.1}),
			llmtest.Bash(""), llmtest.Bash("echo later > file"), llmtest.Finish("Done."),
		)
		u = user.For(t, func(request llmtest.Request) llmtest.Reply {
			if request.Turn == 1 {
				u.Write("go", "")
			}
			return script(request)
		})
		u.Must("run", "--id", "job", "build")
		rewindTo(u, "job", u.Numbers("job", event.KindResult)[1])
		require.Equal(t, "late\n", u.Read("file"))
	})

	t.Run("half of a command is in no checkpoint after a crash", func(t *testing.T) {
		u := user.For(t, rig.Obey)
		u.Write(".gitignore", "go\n")
		u.Must("run", "--detach", "--id", "midway", "$ echo half > file; until test -e go; do sleep 0.05; done; echo whole > file")
		u.AwaitContent("file", "half\n")
		u.KillServer()
		u.Await("midway", event.Running)
		u.Write("go", "")
		u.Must("wait", "midway")

		require.Contains(t, diffOfStep(u, "midway", 1), "--- /dev/null\n+++ b/file\n@@ -0,0 +1 @@\n+whole")
		rewindTo(u, "midway", u.Numbers("midway", event.KindReply)[0])
		require.NotContains(t, u.Tree(), "file")
	})

	t.Run("a crash between a command and its snapshot loses neither", func(t *testing.T) {
		asked, answer := make(chan struct{}), make(chan struct{})
		u := user.For(t, func(request llmtest.Request) llmtest.Reply {
			reply := rig.Obey(request)
			if request.Number == 1 {
				close(asked)
				reply.Hold = answer
			}
			return reply
		})
		// The snapshot overlaps the next request, and this much keeps it at work until the kill.
		u.Must("run", "--detach", "--id", "between", "--headless=false",
			rig.Orders("$ echo done > file; head -c 60000000 /dev/urandom > bulk", "? Now?"))
		server := u.Server().PID
		<-asked
		require.NoError(t, syscall.Kill(server, syscall.SIGKILL))
		close(answer)
		u.Await("between", event.AwaitingInput)

		result := u.Numbers("between", event.KindResult)[0]
		rewindTo(u, "between", 1)
		require.Empty(t, u.Tree())
		rewindTo(u, "between", result)
		require.Equal(t, "done\n", u.Read("file"))
		require.Len(t, u.Read("bulk"), 60000000)
	})
}
