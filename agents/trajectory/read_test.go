package trajectory

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steadyhands/steadyhands/event"
	"github.com/steadyhands/steadyhands/internal/testenv"
)

func actionsOf(t *testing.T, script *Script) []event.Action {
	t.Helper()
	var actions []event.Action
	for _, step := range script.Steps {
		require.Len(t, step.Expect, len(step.Reply.Reply.Actions))
		for _, action := range step.Reply.Reply.Actions {
			require.Empty(t, action.Fault)
			actions = append(actions, action)
		}
	}
	return actions
}

func recording(t *testing.T, name, run string) *Script {
	script, err := Read(testenv.Data(t, name), run)
	require.NoError(t, err)
	return script
}

func TestTheOlderEditorEncoding(t *testing.T) {
	actions := actionsOf(t, recording(t, "trajectories/basic.json", ""))
	require.Len(t, actions, 2)
	assert.Equal(t, event.ToolFinish, actions[1].Tool)

	// The recording also has the file as its editor wrote it.
	var records []record
	data, err := os.ReadFile(testenv.Data(t, "trajectories/basic.json"))
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(data, &records))
	want := fields{"command": encode("create"), "path": records[2].Extras["path"], "file_text": records[2].Extras["new_content"]}
	assert.JSONEq(t, string(encode(want)), string(actions[0].Args))
}

func TestMessagesBetweenSteps(t *testing.T) {
	script := recording(t, "trajectories/basic_interactions.json", "")
	assert.Equal(t, "what's 1+1?", script.Task)
	require.Len(t, script.Steps, 3)
	assert.Equal(t, "1 + 1 equals 2.", script.Steps[0].Reply.Text)
	assert.Empty(t, script.Steps[0].Reply.Reply.Actions)
	assert.Equal(t, []string{"Finish please"}, script.Steps[2].Messages)
	assert.Len(t, actionsOf(t, script), 1)
}

func TestAnEvaluationRun(t *testing.T) {
	for _, run := range []string{"", "1", "ponylang__ponyc-4595"} {
		script := recording(t, "eval/ponylang__ponyc-4595.jsonl", run)
		actions := actionsOf(t, script)
		require.Len(t, actions, 23)
		assert.Contains(t, string(actions[0].Args), "ls -l /workspace/ponylang__ponyc__0.1")
		assert.Equal(t, new(0), script.Steps[0].Expect[0].ExitCode)
		var again Script
		require.NoError(t, json.Unmarshal(encode(script), &again))
		assert.JSONEq(t, string(encode(script)), string(encode(again)))
	}
}

func TestResolverRunsAreRefusedByName(t *testing.T) {
	for run, want := range map[string]string{
		"": "it holds 2 runs: choose one", "3": `no run "3"`, "1": "no tool for run_ipython (line 1);", "2": "no tool for run_ipython (line 2);",
	} {
		_, err := Read(testenv.Data(t, "resolver/output.jsonl"), run)
		assert.ErrorContains(t, err, want)
	}
}

var encodings = map[string]struct{ text, tool, args string }{
	"pairs": {
		`{"history": [[{"action":"run","args":{"command":"ls","is_input":"false"},"timeout":9},{"observation":"run","content":"a","extras":{"exit_code":0}}]]}`,
		event.ToolBash, `{"command":"ls","is_input":false,"wait":9}`,
	},
	"flat": {
		`[{"action":"message","content":"Go."},{"action":"run","command":"ls","keep_prompt":true,"is_confirmed":"confirmed"}]`,
		event.ToolBash, `{"command":"ls"}`,
	},
	"rejected and bookkeeping": {
		`[{"action":"recall","args":{}},{"action":"run","args":{"command":"a","confirmation_state":"awaiting_confirmation"}},
		{"id":4,"action":"run","args":{"command":"b"}},{"action":"think","args":{"thought":"c"}},{"observation":"user_rejected","cause":4}]`,
		event.ToolThink, `{"thought":"c"}`,
	},
	"write": {
		`[{"action":"write","args":{"path":"d/a","content":"it's %s\n","start":0,"end":-1}}]`,
		event.ToolBash, `{"command":"mkdir -p -- 'd' && printf %s 'it'\\''s %s\n' > 'd/a'"}`,
	},
	"plan": {
		`[{"action":"task_tracking","args":{"command":"plan","task_list":[{"id":"1","title":"A"}]}}]`,
		event.ToolPlan, `{"command":"plan","task_list":[{"title":"A","status":"todo"}]}`,
	},
	"python": {
		`[{"action":"run_ipython","args":{"code":"print(file_editor(**{'command': 'insert', 'path': \"it's\", 'old_str': None, 'insert_line': 0, 'new_str': 'None\\xa0\\'\"\\\\n\\n'}))"}}]`,
		event.ToolEditor, `{"command":"insert","path":"it's","insert_line":0,"new_str":"None\u00a0'\"\\n\n"}`,
	},
	"reject": {`[{"action":"reject","args":{"outputs":{"reason":"No."}}}]`, event.ToolDecline, `{"reason":"No."}`},
}

func TestEncodings(t *testing.T) {
	for name, c := range encodings {
		t.Run(name, func(t *testing.T) {
			script, err := parse(c.text, "")
			require.NoError(t, err)
			actions := actionsOf(t, script)
			require.Len(t, actions, 1)
			assert.Equal(t, c.tool, actions[0].Tool)
			assert.JSONEq(t, c.args, string(actions[0].Args))
		})
	}
}

func TestErrorsNameFileAndLine(t *testing.T) {
	const ok = `{"action":"think","args":{"thought":"a"}}`
	for text, want := range map[string]string{
		" \n":                                            "the file is empty",
		"[]":                                             "it has no actions",
		"[\n" + ok + ",\n{\"action\":":                   "line 3: not valid JSON",
		"[\n" + ok + "\n" + ok + "]":                     "line 3: not valid JSON",
		"[\n" + ok + ",\n7]":                             "line 3: expected a JSON object",
		"[\n" + ok + ",\n{}]":                            "line 3: the event has neither",
		"[\n{\"action\":\"run\",\n\"args\":[]}]":         "line 3: args cannot be a JSON array",
		"[\n{\"action\":\"run\",\"args\":{}}]":           "line 2: the run action has no command",
		"{\"history\":[]}\n\n{\"history\":[{\"a\n{}":     "line 3: not valid JSON",
		`{"name":"package"}`:                             "line 1: expected a list of events",
		"[{\"action\":\"browse\"},\n{\"action\":\"x\"}]": "it cannot be replayed, because there is no tool for browse (line 1), x (line 2)",
	} {
		path := filepath.Join(t.TempDir(), "t.json")
		require.NoError(t, os.WriteFile(path, []byte("\uFEFF"+strings.ReplaceAll(text, "\n", "\r\n")), 0o644))
		_, err := Read(path, "")
		assert.ErrorContains(t, err, path+": "+want)
	}
}

func TestAFilePastTheLimitIsRefused(t *testing.T) {
	path := filepath.Join(t.TempDir(), "huge.json")
	require.NoError(t, os.WriteFile(path, nil, 0o644))
	require.NoError(t, os.Truncate(path, MaxBytes+1))
	_, err := Read(path, "")
	assert.ErrorContains(t, err, "512")
}

func TestDiffers(t *testing.T) {
	want := Expected{ExitCode: new(0), Output: new("a\t b\r\nc\r\nroot@box:/workspace # ")}
	result := func(text string, code int) event.Event {
		return event.Event{Text: text, Result: &event.Result{Outcome: event.OutcomeOK, ExitCode: &code}}
	}
	assert.Empty(t, Differs(want, result("a b\nc\n[exit code 0]", 0)))
	assert.Equal(t, "exit code 2, recorded 0", Differs(want, result("", 2)))
	assert.Equal(t, `the output has "d", recorded "c"`, Differs(want, result("a b\nd", 0)))
	assert.Equal(t, `the output has nothing more, recorded "c"`, Differs(want, result("a b", 0)))
	assert.Equal(t, "failed in the recording, but now succeeds", Differs(Expected{Failed: new(true)}, result("", 0)))
	assert.Empty(t, Differs(Expected{}, result("anything", 1)))
}

func FuzzRead(f *testing.F) {
	for _, c := range encodings {
		f.Add(c.text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		script, err := parse(text, "")
		if err != nil {
			return
		}
		require.NotEmpty(t, script.Task)
		_, err = json.Marshal(script)
		require.NoError(t, err)
	})
}
