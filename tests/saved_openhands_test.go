package tests

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/steadyhands/steadyhands/internal/testenv"
	"github.com/steadyhands/steadyhands/llm/llmtest"
	"github.com/steadyhands/steadyhands/tests/rig"
)

type openHandsFolder struct{ dir, holds string }

func folderOf(t *testing.T, files map[string]string) string {
	dir := t.TempDir()
	for name, content := range files {
		(&rig.User{T: t, Workspace: dir}).Write(name, content)
	}
	return dir
}

// savedByOpenHands has a conversation in each layout. Each ends in a call that must not run again.
func savedByOpenHands(t *testing.T) map[string]openHandsFolder {
	const call = `{"id":"c1","type":"function","function":{"name":"execute_bash","arguments":"{\"command\":\"touch again\"}"}}`
	return map[string]openHandsFolder{
		"messages": {holds: "Rename the parser.", dir: folderOf(t, map[string]string{
			"base_state.json":                     `{"history":{"messages":[],"microagent_activations":[]},"agent_finished":false,"agent_initialized":true}`,
			"messages/0000-20250830T101400.jsonl": `{"role":"system","content":[{"type":"text","text":"You help."}]}`,
			"messages/0001-20250830T101400.jsonl": `{"role":"user","content":"Rename the parser."}`,
			"messages/0002-20250830T101500.jsonl": `{"content":[],"role":"assistant","tool_calls":[` + call + `]}`,
		})},
		"events": {holds: "Rename the lexer.", dir: folderOf(t, map[string]string{
			"base_state.json": `{"id":"5f0c","execution_status":"running","max_iterations":500}`,
			"events/event-00000-a.json": `{"kind":"MessageEvent","id":"a","source":"user",
				"llm_message":{"role":"user","content":[{"type":"text","text":"Rename the lexer."}]}}`,
			"events/event-00001-b.json": `{"kind":"ActionEvent","id":"b","source":"agent","thought":[],"tool_name":"terminal","tool_call_id":"c1",
				"action":{"command":"touch again"},"tool_call":{"id":"c1","name":"terminal","arguments":"{\"command\":\"touch again\"}"}}`,
		})},
		"recorded": {holds: "Let me chain these properly", dir: filepath.Dir(testenv.Data(t, "sdk/base_state.json"))},
	}
}

func TestImportingFromOpenHands(t *testing.T) {
	user := rig.New(t, nil)
	for name, saved := range savedByOpenHands(t) {
		t.Run(name, func(t *testing.T) {
			u := user.For(t, llmtest.Sequence(llmtest.Finish("Went on.")))

			require.Equal(t, "Went on.\n", u.Must("import", saved.dir, "go on").Stdout)

			require.True(t, u.Model.Requests()[0].Contains(saved.holds))
			require.Equal(t, "go on", u.Model.Requests()[0].Last().Text)
			require.Empty(t, u.Model.Refusals())
			require.NoFileExists(t, filepath.Join(u.Workspace, "again"))
		})
	}
	t.Run("a cut file is named, and nothing else is", func(t *testing.T) {
		u := user.For(t, llmtest.Sequence(llmtest.Finish("Went on.")))
		dir := savedByOpenHands(t)["messages"].dir
		require.NoError(t, os.Truncate(filepath.Join(dir, "messages/0001-20250830T101400.jsonl"), 20))

		said := u.Expect(1, "import", dir).Stderr

		require.Contains(t, said, dir)
		require.Contains(t, said, "messages/0001-20250830T101400.jsonl")
		require.Equal(t, 1, strings.Count(said, "\n"), said)
	})
	t.Run("a folder with no conversation", func(t *testing.T) {
		u := user.For(t, llmtest.Sequence(llmtest.Finish("Went on.")))
		require.Contains(t, u.Expect(1, "import", u.Workspace).Stderr, filepath.Join(u.Workspace, "base_state.json")+" is missing")
	})
}
