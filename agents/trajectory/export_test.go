package trajectory

import (
	"cmp"
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steadyhands/steadyhands/event"
	"github.com/steadyhands/steadyhands/tools"
)

type log struct{ events []event.Event }

func newLog() *log {
	l := &log{}
	l.add(event.Event{Kind: event.KindSystem, Text: "Work.", System: &event.System{}})
	l.add(event.Event{Kind: event.KindMessage, Text: "The task."})
	return l
}

func (l *log) add(e event.Event) int {
	e.ID = len(l.events)
	l.events = append(l.events, e)
	return e.ID
}

// act adds a reply and its result, and returns the action.
func (l *log) act(tool, args string, result event.Result) event.Action {
	action := tools.Resolve(builtinSpecs(), tool, args)
	action.ID = len(l.events)
	l.add(event.Event{Kind: event.KindReply, Text: "Because.", Reply: &event.Reply{Actions: []event.Action{action}}})
	result.Action, result.Outcome = action.ID, cmp.Or(result.Outcome, event.OutcomeOK)
	l.add(event.Event{Kind: event.KindResult, Text: "output", Result: &result})
	return action
}

func (l *log) run(command string) int {
	l.act(event.ToolBash, `{"command":"`+command+`"}`, event.Result{ExitCode: new(0)})
	return len(l.events) - 1
}

func (l *log) rewind(to int, files bool) {
	l.add(event.Event{Kind: event.KindRewind, View: &event.View{To: to, Files: files}})
}

func (l *log) export(t *testing.T, x Exporter) string {
	var text strings.Builder
	require.NoError(t, x.Export(&text, l.events))
	return text.String()
}

func (l *log) replayed(t *testing.T, x Exporter) string {
	script, err := parse(l.export(t, x), "")
	require.NoError(t, err)
	assert.Equal(t, "The task.", script.Task)
	var names []string
	for _, action := range actionsOf(t, script) {
		var args fields
		require.NoError(t, piece{data: action.Args}.decode(&args))
		names = append(names, cmp.Or(get[string](args, "command"), action.Tool))
	}
	return strings.Join(names, " ")
}

func TestEveryToolSurvivesTheRoundTrip(t *testing.T) {
	l := newLog()
	var want []event.Action
	for _, call := range [][2]string{
		{event.ToolBash, `{"command":"echo '<é>' > a","timeout":30,"wait":2.5,"security_risk":"HIGH"}`},
		{event.ToolBash, `{"command":"C-c","is_input":true}`},
		{event.ToolEditor, `{"command":"create","path":"a","file_text":""}`},
		{event.ToolEditor, `{"command":"insert","path":"a","insert_line":0,"new_str":"x\r\n"}`},
		{event.ToolEditor, `{"command":"undo_edit","path":"a"}`},
		{event.ToolEditor, `{"command":"view","path":"a","view_range":[1,-1]}`},
		{event.ToolPatch, `{"patch":"*** Begin Patch\n*** Delete File: a\n*** End Patch"}`},
		{event.ToolGlob, `{"pattern":"*.go"}`},
		{event.ToolGrep, `{"pattern":"x","include":"*.go"}`},
		{event.ToolThink, `{"thought":"Hm."}`},
		{event.ToolPlan, `{"command":"plan","task_list":[{"title":"A","status":"done"}]}`},
		{event.ToolDecline, `{"reason":"No."}`},
		{event.ToolFinish, `{"message":"Yes.","outputs":{"n":1}}`},
	} {
		want = append(want, l.act(call[0], call[1], event.Result{Ending: &event.Ending{}}))
		l.add(event.Event{Kind: event.KindState, State: &event.Transition{To: event.Running}})
	}
	l.add(event.Event{Kind: event.KindMessage, Text: "More."})
	script, err := parse(l.export(t, Exporter{}), "")
	require.NoError(t, err)
	got := actionsOf(t, script)
	require.Len(t, got, len(want))
	for i := range want {
		assert.Equal(t, want[i].Tool, got[i].Tool)
		assert.JSONEq(t, string(want[i].Args), string(got[i].Args))
	}
	assert.Equal(t, []string{"More."}, script.Unanswered)
}

func TestWhatNeverRanIsNotReplayed(t *testing.T) {
	l := newLog()
	l.act(event.ToolBash, `{"command":"rejected"}`, event.Result{Outcome: event.OutcomeRejected})
	l.act(event.ToolBash, `{"command":"unstarted"}`, event.Result{Outcome: event.OutcomeInterrupted})
	l.act(event.ToolBash, `{"command":"failed"}`, event.Result{Outcome: event.OutcomeFailed, ExitCode: new(1)})
	l.act("no_such_tool", `{}`, event.Result{Outcome: event.OutcomeError})
	l.act(event.ToolFinish, `{"message":"The check refused this."}`, event.Result{Outcome: event.OutcomeFailed})
	l.act(event.ToolWait, `{"seconds":86400}`, event.Result{})
	l.run("ran")
	l.events = l.events[:l.run("pending")]
	assert.Equal(t, "failed ran", l.replayed(t, Exporter{}))
	assert.Contains(t, l.export(t, Exporter{}), `"confirmation_state":"rejected"`)
}

func TestOnlyARewindOfTheFilesTakesActionsOut(t *testing.T) {
	l := newLog()
	a := l.run("a")
	b := l.run("b")
	l.rewind(a, false)
	l.run("c")
	assert.Equal(t, "a b c", l.replayed(t, Exporter{}))
	l.rewind(a, true)
	l.run("d")
	assert.Equal(t, "a d", l.replayed(t, Exporter{}))
	l.rewind(b, true)
	assert.Equal(t, "a b", l.replayed(t, Exporter{}))
}

func TestADelegatesWorkIsInlinedOrRefused(t *testing.T) {
	child := newLog()
	child.run("inner")
	child.act(event.ToolFinish, `{"message":"Done."}`, event.Result{Ending: &event.Ending{}})
	l := newLog()
	l.act(event.ToolDelegate, `{"task":"Help."}`, event.Result{Delegate: "child"})
	l.run("outer")
	withChild := Exporter{Delegate: func(string) ([]event.Event, error) { return child.events, nil }}
	assert.Equal(t, "inner outer", l.replayed(t, withChild))

	_, err := parse(l.export(t, Exporter{}), "")
	assert.ErrorContains(t, err, "no tool for delegate")

	l.rewind(1, true)
	l.run("afresh")
	assert.Equal(t, "afresh", l.replayed(t, withChild))
}

func TestImagesAreExportedOnRequest(t *testing.T) {
	l := newLog()
	l.events[1].Images = []event.Image{{MediaType: "image/png", Data: []byte("png")}}
	assert.NotContains(t, l.export(t, Exporter{}), "base64")
	assert.Contains(t, l.export(t, Exporter{Images: true}), `"image_urls":["data:image/png;base64,cG5n"]`)
}

func BenchmarkExport10000Events(b *testing.B) {
	l := newLog()
	for len(l.events) < 10_000 {
		result := l.run("go test")
		l.events[result].Text = strings.Repeat("a line of output\n", 100)
	}
	for b.Loop() {
		require.NoError(b, Exporter{}.Export(io.Discard, l.events))
	}
}
