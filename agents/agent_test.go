package agents

import (
	"context"
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steadyhands/steadyhands/agents/memory"
	"github.com/steadyhands/steadyhands/event"
	"github.com/steadyhands/steadyhands/tools"
)

func open(t *testing.T, name string, setup Setup, mcp ...tools.Tool) event.Event {
	t.Helper()
	setup.Workspace = "/workspace"
	system, _, err := Open(t.Context(), name, setup, mcp)
	require.NoError(t, err)
	return system
}

func toolsOf(system event.Event) []string {
	var names []string
	for _, spec := range system.System.Tools {
		names = append(names, spec.Name)
	}
	return names
}

func external(name string, traits tools.Traits) tools.Tool {
	return tools.Func(name, "A tool.", traits, func(context.Context, struct{}) (string, error) { return "", nil })
}

func remember(m *memory.Memory, events ...event.Event) *memory.Memory {
	for _, e := range events {
		e.ID = m.Len()
		m.Apply(e)
	}
	return m
}

func said(text string) event.Event { return event.Event{Kind: event.KindMessage, Text: text} }

func TestAnUnknownNameListsTheKnownOnes(t *testing.T) {
	_, err := New("codr")
	require.EqualError(t, err, `unknown agent "codr": choose one of coder, explorer`)
	assert.Panics(t, func() { Register("Coder", "", newExplorer) })
}

func TestThePromptAndToolsFollowTheConversation(t *testing.T) {
	plain := open(t, "", Setup{})
	assert.Equal(t, Coder, plain.System.Agent)
	assert.Contains(t, plain.Text, "The workspace is /workspace.")
	assert.Contains(t, plain.Text, "Nobody is there")
	for _, absent := range []string{event.ToolPatch, event.ToolDelegate, ToolSkill} {
		assert.NotContains(t, toolsOf(plain), absent)
		assert.NotContains(t, plain.Text, absent)
	}

	setup := Setup{CanDelegate: true, Extra: []tools.Tool{external("mine", tools.Traits{})}}
	setup.Model.Patches = true
	setup.Settings = event.Settings{Headless: new(false), Until: "go test ./...", OutputSchema: json.RawMessage(`{"type":"object"}`)}
	full := open(t, Coder, setup, external("served", tools.Traits{}))
	assert.Subset(t, toolsOf(full), []string{event.ToolPatch, event.ToolDelegate, event.ToolFinish, "mine", "served"})
	for _, text := range []string{"The user is there", "go test ./...", "- explorer: Reads", "apply_patch", "must carry outputs"} {
		assert.Contains(t, full.Text, text)
	}
}

func TestTwoToolsCannotShareAName(t *testing.T) {
	_, _, err := Open(t.Context(), "", Setup{Extra: []tools.Tool{external(event.ToolGrep, tools.Traits{})}}, nil)
	require.ErrorContains(t, err, `two tools are named "grep"`)
}

func TestTheExplorerCannotWrite(t *testing.T) {
	setup := Setup{CanDelegate: true}
	setup.Model.Patches = true
	system := open(t, Explorer, setup, external("deploy", tools.Traits{}), external("look", tools.Traits{ReadOnly: true}))
	assert.ElementsMatch(t, append([]string{event.ToolEditor, event.ToolGlob, event.ToolGrep, event.ToolPlan, "look"}, essential...), toolsOf(system))

	specs := system.System.Tools
	assert.Empty(t, tools.Resolve(specs, event.ToolEditor, `{"command":"view","path":"a","view_range":[1,2]}`).Fault)
	for _, args := range []string{
		`{"command":"create","path":"a","file_text":""}`, `{"command":"undo_edit","path":"a"}`, `{"command":"view","Command":"undo_edit","path":"a"}`,
	} {
		assert.NotEmpty(t, tools.Resolve(specs, "file_editor", args).Fault, args)
		editor, _ := tools.Lookup(event.ToolEditor)
		output, err := viewer{editor}.Run(t.Context(), tools.Call{Action: event.Action{Tool: event.ToolEditor, Args: json.RawMessage(args)}})
		require.NoError(t, err)
		assert.Equal(t, event.OutcomeError, output.Result.Outcome)
	}
	assert.NotEmpty(t, tools.Resolve(specs, "bash", `{"command":"ls"}`).Fault)
}

func TestNumberMendsMissingAndRepeatedCallIDs(t *testing.T) {
	m := remember(&memory.Memory{}, open(t, "", Setup{}), said("Go."))
	var got []event.Action
	for _, ids := range [][]string{{"act000002", "", "x"}, {"x", "y", "y"}} {
		reply := event.Event{Kind: event.KindReply, Reply: &event.Reply{Actions: []event.Action{{CallID: ids[0]}, {CallID: ids[1]}, {CallID: ids[2]}}}}
		Number(&reply, m)
		remember(m, reply)
		got = append(got, reply.Reply.Actions...)
	}
	for i, want := range []string{"act000002", "act000003", "x", "act000004", "y", "act000006"} {
		assert.Equal(t, event.Action{ID: i + 1, CallID: want}, got[i])
	}
}

func TestTaskMessage(t *testing.T) {
	assert.Equal(t, "Go.", TaskMessage("Go.", nil))
	assert.Equal(t, "Go.\n\nInputs, as JSON:\n- a: 1\n- b: \"x\"", TaskMessage("Go.", map[string]json.RawMessage{"b": []byte(`"x"`), "a": []byte("1")}))
}
