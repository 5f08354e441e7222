package trajectory

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steadyhands/steadyhands/agents/memory"
	"github.com/steadyhands/steadyhands/event"
	"github.com/steadyhands/steadyhands/internal/testenv"
	"github.com/steadyhands/steadyhands/store"
)

const (
	messageFile = "messages/%04d-20250830T101500.jsonl"
	eventFile   = "events/event-%05d-03d5b5c0.json"
)

// saved writes numbered files, leaving out those that are "-".
func saved(t *testing.T, pattern string, texts ...string) store.FileStore {
	files := store.NewLocal(t.TempDir())
	for i, text := range texts {
		if text != "-" {
			require.NoError(t, files.Create(t.Context(), fmt.Sprintf(pattern, i), []byte(text)))
		}
	}
	return files
}

// imported also checks that every call has exactly one result, and outlines the events.
func imported(t *testing.T, files store.FileStore) ([]event.Event, string) {
	events, err := Import(t.Context(), files)
	require.NoError(t, err)
	var m memory.Memory
	var outline []string
	for _, e := range events {
		_, open := m.Open()
		require.False(t, e.Reply != nil && len(open) > 0)
		m.Apply(e)
		if outline = append(outline, string(e.Kind)); e.Result != nil {
			outline[e.ID] = fmt.Sprint(e.Result.Action, ":", e.Result.Outcome)
		}
	}
	_, open := m.Open()
	require.Empty(t, open)
	require.Len(t, m.Events(), len(events))
	return events, strings.Join(outline, " ")
}

func TestImportMessages(t *testing.T) {
	const call = `{"id":"c1","type":"function","function":{"name":"execute_bash","arguments":"{\"command\":\"date\"}"}}`
	events, outline := imported(t, saved(t, messageFile,
		`{"role":"system","content":"Work."}`,
		"\uFEFF"+`{"role":"user","content":[{"type":"text","text":"Look."},{"type":"image_url","image_url":{"url":"data:image/png;base64,cG5n"}}]}`+"\r\n\r\n",
		`{"role":"assistant","content":null,"tool_calls":[`+call+`,`+call+`]}`,
		`{"role":"tool","tool_call_id":"c1","content":[{"type":"text","text":"Monday"}]}`,
		`{"role":"assistant","content":[],"tool_calls":[`+call+`]}`,
	))
	assert.Equal(t, "system message reply 1:ok 2:unknown reply 3:unknown", outline)
	assert.Equal(t, "Work.", events[0].Text)
	assert.Equal(t, []event.Image{{MediaType: "image/png", Data: []byte("png")}}, events[1].Images)
	assert.JSONEq(t, `{"command":"date"}`, string(events[2].Reply.Actions[0].Args))
	assert.Equal(t, "Monday", events[3].Text)
}

func TestImportEvents(t *testing.T) {
	action := func(id, tool, args string) string {
		return fmt.Sprintf(`{"kind":"ActionEvent","llm_response_id":"r","tool_call_id":%q,"tool_call":{"name":%q,"arguments":%q}}`, id, tool, args)
	}
	events, outline := imported(t, saved(t, eventFile,
		`{"kind":"SystemPromptEvent","system_prompt":{"type":"text","text":"Work."}}`,
		`{"kind":"MessageEvent","llm_message":{"role":"user","content":[{"text":"Go."}]}}`,
		action("a", "task_tracker", `{"command":"plan","task_list":[{"title":"A","status":"todo"}]}`),
		action("b", "browser_click", `{"index":1}`),
		action("c", "terminal", `{"command":"rm x"}`),
		`{"kind":"ObservationEvent","tool_call_id":"a","observation":{"content":[{"text":"Planned."}]}}`,
		`{"kind":"AgentErrorEvent","tool_call_id":"b","error":"No browser."}`,
		`{"kind":"UserRejectObservation","tool_call_id":"c","rejection_reason":"No."}`,
		`{"kind":"Condensation","summary":"Short."}`,
	))
	assert.Equal(t, "system message reply 1:ok 2:error 3:rejected", outline)
	assert.Equal(t, "Work.", events[0].Text)
	assert.Equal(t, []event.Task{{Title: "A", Status: "todo"}}, events[3].Result.Plan)
}

func TestImportTheRecordedEvents(t *testing.T) {
	events, outline := imported(t, store.NewLocal(testenv.Data(t, "sdk")))
	assert.Equal(t, "system message reply 1:failed note reply 2:failed", outline)
	assert.Equal(t, event.ToolBash, events[2].Reply.Actions[0].Tool)
	assert.Equal(t, 2026, events[2].Time.Year())
}

func TestImportErrorsNameTheFile(t *testing.T) {
	const user = `{"role":"user","content":"Go."}`
	for second, want := range map[string]string{
		user[:20]:          "messages/0001-20250830T101500.jsonl: line 1: not valid JSON",
		"":                 "messages/0001-20250830T101500.jsonl: the file is empty",
		`{"role":"robot"}`: `messages/0001-20250830T101500.jsonl: line 1: the role "robot"`,
		"-":                "the file numbered 0001 is missing from messages/",
	} {
		_, err := Import(t.Context(), saved(t, messageFile, user, second, user))
		assert.ErrorContains(t, err, want)
	}
	_, err := Import(t.Context(), saved(t, messageFile))
	assert.ErrorContains(t, err, "no saved messages")
}
