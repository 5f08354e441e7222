package tests

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steadyhands/steadyhands/event"
	"github.com/steadyhands/steadyhands/internal/testenv"
	"github.com/steadyhands/steadyhands/llm/llmtest"
	"github.com/steadyhands/steadyhands/tests/rig"
)

func TestRecordingsReplayWithoutAKey(t *testing.T) {
	home := rig.New(t, nil)

	t.Run("the shipped example", func(t *testing.T) {
		u := home.For(t, nil)
		result := u.Must("replay", "--id", "example", filepath.Join(testenv.Root(), "examples", "replay", "fix-a-bug.json"))
		assert.Contains(t, result.Stdout, "all three checks")
		assert.Contains(t, u.Read("steady-demo/sum.sh"), "-le")
		for _, e := range u.EventsOfKind("example", event.KindResult) {
			assert.Empty(t, e.Result.Differs)
		}
	})
	t.Run("the older editor encoding", func(t *testing.T) {
		u := home.For(t, nil)
		assert.Contains(t, u.Must("replay", testenv.Data(t, "trajectories/basic.json")).Stdout, "2048")
		assert.Contains(t, u.Read("game_2048.py"), "def ")
	})
	t.Run("messages between steps", func(t *testing.T) {
		u := home.For(t, nil)
		u.Must("replay", "--id", "talk", testenv.Data(t, "trajectories/basic_interactions.json"))
		var said []string
		for _, e := range u.Events("talk") {
			if e.Kind == event.KindMessage || e.Kind == event.KindReply {
				said = append(said, e.Text[:min(len(e.Text), 10)])
			}
		}
		assert.Equal(t, []string{"what's 1+1", "1 + 1 equa", "No, I mean", "Goldbach's", "Finish ple", ""}, said)
	})
	t.Run("an evaluation's run, whose repository is missing", func(t *testing.T) {
		u := home.For(t, nil)
		u.Must("replay", "--id", "pony", "--image", testenv.DebianImage, testenv.Data(t, "eval/ponylang__ponyc-4595.jsonl"))
		results := u.EventsOfKind("pony", event.KindResult)
		require.Len(t, results, 23)
		assert.NotEmpty(t, results[0].Result.Differs)
		assert.Equal(t, "int main() { return 0; }\n", u.Read("test.c"))
	})
}

func TestRecordedNativeRepliesRunThroughTheModelsWire(t *testing.T) {
	paths, err := filepath.Glob(filepath.Join(testenv.Data(t, "replies/native"), "*.json"))
	require.NoError(t, err)
	var replies []llmtest.Reply
	for _, path := range paths {
		var recorded struct{ Response json.RawMessage }
		data, err := os.ReadFile(path)
		require.NoError(t, err)
		require.NoError(t, json.Unmarshal(data, &recorded))
		replies = append(replies, llmtest.Reply{Status: 200, Body: string(recorded.Response)})
	}
	u := rig.New(t, llmtest.Replies(append(replies, llmtest.Finish("Done."))...))

	u.Must("run", "--id", "native", "do as recorded")

	var used []string
	for _, e := range u.EventsOfKind("native", event.KindResult) {
		assert.NotEqual(t, event.OutcomeError, e.Result.Outcome, e.Text)
		used = append(used, e.Result.Tool)
	}
	assert.Equal(t, []string{event.ToolEditor, event.ToolBash, event.ToolEditor, event.ToolEditor, event.ToolFinish}, used)
	assert.Empty(t, u.Model.Refusals())
}
