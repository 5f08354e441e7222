package parse

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steadyhands/steadyhands/event"
	"github.com/steadyhands/steadyhands/internal/testenv"
	"github.com/steadyhands/steadyhands/llm"
	"github.com/steadyhands/steadyhands/tools"
)

func read(parser ResponseParser, response llm.Response) (string, []event.Action) {
	var specs []event.ToolSpec
	for _, tool := range tools.Builtin() {
		specs = append(specs, tool.Spec())
	}
	text, calls := parser.Parse(response)
	var actions []event.Action
	for _, call := range calls {
		actions = append(actions, Resolver{}.Action(specs, call))
	}
	return text, actions
}

type completion struct {
	Choices []struct {
		Message struct {
			Content string
			Calls   []struct {
				ID       string
				Function struct{ Name, Arguments string }
			} `json:"tool_calls"`
		}
	}
}

func (c completion) response() llm.Response {
	response := llm.Response{Text: c.Choices[0].Message.Content}
	for _, call := range c.Choices[0].Message.Calls {
		response.Calls = append(response.Calls, llm.Call{ID: call.ID, Name: call.Function.Name, Arguments: call.Function.Arguments})
	}
	return response
}

func TestRecordedRepliesGiveTheRecordedActions(t *testing.T) {
	files, err := filepath.Glob(filepath.Join(testenv.Data(t, "replies"), "*", "*.json"))
	require.NoError(t, err)
	require.Len(t, files, 7)
	for _, file := range files {
		var recording struct {
			Response completion
			Raw      completion `json:"raw_response"`
		}
		data, err := os.ReadFile(file)
		require.NoError(t, err)
		require.NoError(t, json.Unmarshal(data, &recording))
		want := recording.Response.response()
		sent, parser := want, ResponseParser(Native{})
		if recording.Raw.Choices != nil {
			// One model made a native call in text mode, and only the parsed response kept it.
			if parser = (Text{}); len(recording.Raw.response().Calls) == 0 {
				sent = recording.Raw.response()
			}
		}
		text, actions := read(parser, sent)
		require.Len(t, actions, 1, file)
		assert.Equal(t, want.Text, text)
		assert.Empty(t, actions[0].Fault)
		assert.Equal(t, strings.Replace(want.Calls[0].Name, "terminal", event.ToolBash, 1), actions[0].Tool)
		assert.JSONEq(t, want.Calls[0].Arguments, string(actions[0].Args))
	}
}

func TestTextCalls(t *testing.T) {
	const think = "<function=think>\n<parameter=thought>"
	for name, c := range map[string]struct{ reply, args, fault string }{
		"closed":           {reply: think + "a</parameter>\n</function>", args: `{"thought":"a"}`},
		"stopped":          {reply: think + "a</parameter>\n", args: `{"thought":"a"}`},
		"literal":          {reply: think + "\n a &amp; \\n\n</parameter>", args: `{"thought":"\n a &amp; \\n\n"}`},
		"tag in value":     {reply: think + "a </parameter> b</parameter></function>", args: `{"thought":"a </parameter> b"}`},
		"wrapped":          {reply: "<tool_call>\n" + think + "a</parameter></function></tool_call>", args: `{"thought":"a"}`},
		"repaired":         {reply: "<function=think><parameter=thought=a</parameter>", args: `{"thought":"a"}`},
		"second call":      {reply: think + "a</parameter></function>" + think + "b</parameter></function>", args: `{"thought":"a"}`},
		"unclosed value":   {reply: think + "a", fault: "no closing"},
		"twice":            {reply: think + "a</parameter><parameter=thought>b</parameter>", fault: "twice"},
		"another spelling": {reply: `<function=think><parameter name="thought">a</parameter>`, fault: "<parameter=NAME>"},
		"unknown tool":     {reply: "<function=fly></function>", fault: "fly"},
		"missing argument": {reply: "<function=think></function>", fault: "thought"},
		"typed": {
			reply: "<function=file_editor><parameter=command>view</parameter><parameter=path>5</parameter><parameter=view_range>[1, 9]</parameter>",
			args:  `{"command":"view","path":"5","view_range":[1,9]}`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			text, actions := read(Text{}, llm.Response{Text: "Let me see.\n" + c.reply})
			assert.Equal(t, "Let me see.", text)
			require.Len(t, actions, 1)
			if c.fault != "" {
				assert.Contains(t, actions[0].Fault, c.fault)
				return
			}
			assert.Empty(t, actions[0].Fault)
			assert.JSONEq(t, c.args, string(actions[0].Args))
		})
	}
}

func TestTheCutCallOfATruncatedReplyDoesNotRun(t *testing.T) {
	calls := []llm.Call{{Name: event.ToolBash, Arguments: `{"command":"ls"}`}, {Name: event.ToolBash, Arguments: `{"command":"rm -r /work"}`}}
	_, actions := read(Native{}, llm.Response{Calls: calls, Truncated: true})
	assert.Empty(t, actions[0].Fault)
	assert.Contains(t, actions[1].Fault, "output tokens")
	assert.JSONEq(t, "{}", string(actions[1].Args))

	const call = "<function=execute_bash><parameter=command>ls</parameter>"
	_, actions = read(Text{}, llm.Response{Text: call, Truncated: true})
	assert.Contains(t, actions[0].Fault, "output tokens")
	_, actions = read(Text{}, llm.Response{Text: call + "</function> and then", Truncated: true})
	assert.Empty(t, actions[0].Fault)
}

func FuzzText(f *testing.F) {
	f.Add("Why.\n<function=execute_bash>\n<parameter=command>ls</parameter>\n</function>", false)
	f.Add("<tool_call><function=think><parameter=thought=a</parameter></parameter>", true)
	f.Fuzz(func(t *testing.T, reply string, truncated bool) {
		_, actions := read(Text{}, llm.Response{Text: reply, Truncated: truncated})
		for _, action := range actions {
			require.True(t, json.Valid(action.Args) && action.Args[0] == '{')
		}
		if !utf8.ValidString(reply) || strings.Contains(reply, closeParameter) {
			return
		}
		args, _ := json.Marshal(map[string]string{"value": reply})
		_, calls := Text{}.Parse(llm.Response{Text: writeCall(event.Action{Tool: "any", Args: args})})
		require.Equal(t, []Call{{Call: llm.Call{Name: "any", Arguments: string(args)}}}, calls)
	})
}
