package tests

import (
	"io/fs"
	"maps"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/steadyhands/steadyhands"
	"github.com/steadyhands/steadyhands/config"
	"github.com/steadyhands/steadyhands/event"
	"github.com/steadyhands/steadyhands/internal/testenv"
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
	saveAndLoad(t, user, "tally", filepath.Join(t.TempDir(), "saved"), t.TempDir())
}

func sdkSaveAndLoadOnS3(t *testing.T, user *rig.User) {
	s3, u := testenv.S3(t), user.For(t, nil)
	maps.Copy(u.Env, s3.Env)
	u.Env["STEADY_STORE_ENDPOINT"] = s3.Store.Endpoint
	saveAndLoad(t, u, "bucket", s3.Store.URL+"/saved", s3.Store.URL+"/save")
}

// saveAndLoad hands a conversation to and fro between two homes, through a location. Nothing is saved at vacant.
func saveAndLoad(t *testing.T, user *rig.User, id, location, vacant string) {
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
	onCopy := func(u *rig.User, id string) steadyhands.Options {
		return steadyhands.Options{Config: sdkOptions(u).Config, ID: id}
	}
	count := func(c *steadyhands.Conversation, want string) {
		t.Helper()
		require.NoError(t, c.SendMessage(t.Context(), "count"))
		require.Regexp(t, `^`+want+`\b`, sdkRun(t, c, event.Finished).Answer)
	}

	c := sdkOpen(t, onCopy(here, id))
	count(c, "x")
	require.NoError(t, c.Save(t.Context(), location))
	saved, err := store.Open(t.Context(), &config.Config{Store: config.Store{URL: location, Endpoint: here.Env["STEADY_STORE_ENDPOINT"]}, Env: here.Env})
	require.NoError(t, err)
	messages, err := saved.List(t.Context(), "messages")
	require.NoError(t, err)
	task, err := saved.Read(t.Context(), messages[1].Key)
	require.NoError(t, err)
	marked := append([]byte(" "), task...)
	require.NoError(t, saved.Replace(t.Context(), messages[1].Key, marked))
	count(c, "xx")
	require.NoError(t, c.Save(t.Context(), location))
	task, err = saved.Read(t.Context(), messages[1].Key)
	require.NoError(t, err)
	require.Equal(t, marked, task, "a message is written once")
	require.NoError(t, saved.Replace(t.Context(), messages[1].Key, marked[1:]))
	require.NoError(t, c.Close())

	c = sdkLoad(t, location, onCopy(there, ""))
	count(c, "xxx")
	require.NoError(t, c.Save(t.Context(), location))
	require.NoError(t, c.Close())

	c = sdkLoad(t, location, onCopy(here, ""))
	count(c, "xxxx")
	require.NoError(t, c.Save(t.Context(), location))

	branch := sdkLoad(t, location, onCopy(here, id+"-branch"))
	count(branch, "xxxxx")
	require.ErrorIs(t, branch.Save(t.Context(), location), store.ErrOccupied)

	_, err = steadyhands.Load(t.Context(), vacant, onCopy(here, ""))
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
