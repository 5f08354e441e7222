package tests

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/steadyhands/steadyhands/event"
	"github.com/steadyhands/steadyhands/tests/rig"
)

func TestRewindingFilesAndConversation(t *testing.T) {
	user := rig.New(t, rig.Obey)

	t.Run("to a result, a reply and the task", func(t *testing.T) {
		u := user.For(t, rig.Obey)
		u.Must("run", "--id", "back", rig.Orders("$ echo $((10+1)) | tee file", "$ echo $((2000+222)) | tee file other"))
		replies, results := u.Numbers("back", event.KindReply), u.Numbers("back", event.KindResult)

		for _, to := range []int{results[0], replies[1]} {
			rewindTo(u, "back", to)
			require.Equal(t, fileTree{"file": "11\n"}, u.Tree())
			require.Empty(t, u.Await("back", event.AwaitingInput).Answer)
			seen := u.Model.Count()
			u.Order("back", 0, "$ echo again > new")
			request := u.Model.Requests()[seen]
			require.Contains(t, request.Texts("tool")[0], "11")
			require.False(t, request.Contains("2222\n"))
			require.True(t, request.Contains("back to this point"))
			require.Equal(t, fileTree{"file": "11\n", "new": "again\n"}, u.Tree())
		}

		rewindTo(u, "back", 1)
		require.Empty(t, u.Tree())
		require.Empty(t, u.Must("diff", "back").Stdout)
		seen := u.Model.Count()
		u.Order("back", 0, "$ true")
		require.Zero(t, u.Model.Requests()[seen].Turn)
		require.Empty(t, u.Model.Refusals())
	})

	t.Run("undone, with the user's later edits", func(t *testing.T) {
		u := user.For(t, rig.Obey)
		u.Must("run", "--id", "undo", "$ echo $((4000+321)) | tee file")
		for _, edit := range []string{"after the end", "while parked"} {
			u.Write("mine", edit)
			var rewound struct{ Undo int }
			require.NoError(t, json.Unmarshal([]byte(u.Must("rewind", "undo", "1", "--json").Stdout), &rewound))
			require.Empty(t, u.Tree())
			rewindTo(u, "undo", rewound.Undo)
			require.Equal(t, fileTree{"file": "4321\n", "mine": edit}, u.Tree())
		}
		seen := u.Model.Count()
		u.Order("undo", 0, "$ true")
		require.True(t, u.Model.Requests()[seen].Contains("4321"))
	})

	t.Run("while a command runs", func(t *testing.T) {
		u := user.For(t, rig.Obey)
		u.Must("run", "--detach", "--id", "busy", "$ while true; do touch busy; test -e begun || echo yes > begun; sleep 0.01; done")
		u.AwaitContent("begun", "yes\n")
		undo := rewindTo(u, "busy", 1)
		u.Order("busy", 0, "$ true")
		require.Empty(t, u.Tree())

		rewindTo(u, "busy", undo)
		require.Equal(t, fileTree{"begun": "yes\n", "busy": ""}, u.Tree())
		require.Empty(t, u.Model.Refusals())
	})

	t.Run("while an action waits for confirmation", func(t *testing.T) {
		u := user.For(t, rig.Obey)
		u.Expect(4, "run", "--id", "asking", "--confirm", "always", "$ touch file")
		rewindTo(u, "asking", u.Numbers("asking", event.KindReply)[0])
		require.Nil(t, u.Await("asking", event.AwaitingInput).Pending)
		require.NotZero(t, u.Run("confirm", "asking", "1").Code)
		u.Must("send", "asking", "leave it")
		u.Await("asking", event.Finished)
		require.Empty(t, u.Tree())
		require.Empty(t, u.Model.Refusals())
	})

	t.Run("to an event that there is not", func(t *testing.T) {
		result := user.For(t, nil).Run("rewind", "asking", "999")
		require.NotZero(t, result.Code)
		require.Contains(t, result.Stderr, "choose one from 1 to")
	})

	t.Run("through a crash in mid-restore", func(t *testing.T) {
		const count = 1500
		u := user.For(t, rig.Obey)
		for i := range count {
			u.Write("many/"+strconv.Itoa(i), strconv.Itoa(i))
		}
		before := u.Tree()
		u.Must("run", "--id", "cut", "--confirm", "never", "$ rm -r many; echo agent > file")
		u.Write("mine", "later")
		server := u.Server().PID

		rewinding := u.Start("rewind", "cut", "1")
		require.Eventually(t, func() bool {
			_, err := os.Stat(filepath.Join(u.Workspace, "many"))
			return err == nil
		}, rig.Patience, time.Millisecond)
		require.NoError(t, syscall.Kill(server, syscall.SIGKILL))
		result := rewinding.Wait()
		require.Zero(t, result.Code, result.Stderr)

		require.Equal(t, before, u.Tree())
		rewinds := u.Numbers("cut", event.KindRewind)
		require.Len(t, rewinds, 1)
		rewindTo(u, "cut", rewinds[0]-1)
		require.Equal(t, fileTree{"file": "agent\n", "mine": "later"}, u.Tree())
	})
}
