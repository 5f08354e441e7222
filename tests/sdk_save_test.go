package tests

import (
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/steadyhands/steadyhands"
	"github.com/steadyhands/steadyhands/event"
	"github.com/steadyhands/steadyhands/llm/llmtest"
	"github.com/steadyhands/steadyhands/store"
	"github.com/steadyhands/steadyhands/tests/rig"
)

func sdkLoad(t *testing.T, location string, options steadyhands.Options) *steadyhands.Conversation {
	t.Helper()
	conversation, err := steadyhands.Load(t.Context(), location, options)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, conversation.Close()) })
	return conversation
}

func sdkSaveAndLoad(t *testing.T, user *rig.User) {
	here := user.For(t, func(r llmtest.Request) llmtest.Reply {
		if r.Turn%2 == 0 {
			return llmtest.Bash("printf x >> tally; cat tally")
		}
		return llmtest.Finish(r.Last().Text)
	})
	there := here.For(t, nil)
	there.Home = t.TempDir()
	there.Env["STEADY_HOME"] = there.Home
	removeSDKContainers(there)
	folder := filepath.Join(t.TempDir(), "saved")
	onCopy := func(u *rig.User, id string) steadyhands.Options {
		return steadyhands.Options{Config: sdkOptions(u).Config, ID: id}
	}
	count := func(c *steadyhands.Conversation, want string) {
		t.Helper()
		require.NoError(t, c.SendMessage(t.Context(), "count"))
		require.Regexp(t, `^`+want+`\b`, sdkRun(t, c, event.Finished).Answer)
	}

	c := sdkOpen(t, onCopy(here, "tally"))
	count(c, "x")
	require.NoError(t, c.Save(t.Context(), folder))
	task, _ := filepath.Glob(filepath.Join(folder, "messages", "0001-*"))
	before, err := os.Stat(task[0])
	require.NoError(t, err)
	count(c, "xx")
	require.NoError(t, c.Save(t.Context(), folder))
	after, err := os.Stat(task[0])
	require.NoError(t, err)
	require.True(t, os.SameFile(before, after), "a message is written once")
	require.NoError(t, c.Close())

	c = sdkLoad(t, folder, onCopy(there, ""))
	count(c, "xxx")
	require.NoError(t, c.Save(t.Context(), folder))
	require.NoError(t, c.Close())

	c = sdkLoad(t, folder, onCopy(here, ""))
	count(c, "xxxx")
	require.NoError(t, c.Save(t.Context(), folder))

	branch := sdkLoad(t, folder, onCopy(here, "branch"))
	count(branch, "xxxxx")
	require.ErrorIs(t, branch.Save(t.Context(), folder), store.ErrOccupied)

	_, err = steadyhands.Load(t.Context(), t.TempDir(), onCopy(here, ""))
	require.ErrorIs(t, err, fs.ErrNotExist)
}

func sdkLoadOpenHands(t *testing.T, user *rig.User) {
	for name, saved := range savedByOpenHands(t) {
		u := user.For(t, llmtest.Sequence(llmtest.Finish("Went on.")))
		c := sdkLoad(t, saved.dir, sdkOptions(u))
		require.NoError(t, c.SendMessage(t.Context(), "go on"))

		sdkRun(t, c, event.Finished)

		require.True(t, u.Model.Requests()[0].Contains(saved.holds), name)
		require.Empty(t, u.Model.Refusals(), name)
		require.ErrorIs(t, c.Save(t.Context(), saved.dir), store.ErrOccupied, name)
	}
}
