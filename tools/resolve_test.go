package tools

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steadyhands/steadyhands/event"
)

// foreignSpecs are in the styles that MCP servers use.
var foreignSpecs = []event.ToolSpec{
	{Name: "query", External: true, Schema: []byte(`{"$schema": "http://json-schema.org/draft-04/schema#", "type": "object",
		"definitions": {"row": {"type": "object", "properties": {"n": {"type": "integer"}, "next": {"$ref": "#/definitions/row"}}}},
		"properties": {"rows": {"type": "array", "items": {"$ref": "#/definitions/row"}}, "summary": {"type": "string"},
			"limit": {"anyOf": [{"type": "integer"}, {"type": "null"}]}, "id": {"type": ["string", "number"]}, "level": {"enum": [1, 2]}}}`)},
	{Name: "shoot", External: true, Schema: []byte(`{"properties": {"scale": {"default": "css"}}, "required": ["scale"]}`)},
	{Name: "lookahead", External: true, Schema: []byte(`{"properties": {"n": {"type": "number"}, "s": {"pattern": "(?!x)"}}}`)},
	{Name: "circular", External: true, Schema: []byte(`{"properties": {"a": {"$ref": "#/$defs/a"}}, "$defs": {"a": {"anyOf": [{"$ref": "#/$defs/a"}]}}}`)},
	{Name: "unreadable", External: true, Schema: []byte(`{"properties": {"a": {"required": true}}}`)},
}

func allSpecs() []event.ToolSpec {
	var specs []event.ToolSpec
	for _, tool := range Builtin() {
		specs = append(specs, tool.Spec())
	}
	return append(specs, foreignSpecs...)
}

var plainCalls = []struct{ name, raw, tool, args string }{
	{"execute_bash", `{ "timeout": "5", "command": "a && b > c", "is_input": "True" }`, "", `{"timeout":5,"command":"a && b > c","is_input":true}`},
	{"terminal", `{"command":"ls","reset":false,"summary":"look","security_risk":"low"}`, "execute_bash", `{"command":"ls","security_risk":"LOW"}`},
	{"functions.Execute_Bash", "{\"command\": \"a\n\tb,}\", \"timeout\": null,\n}", "execute_bash", `{"command":"a\n\tb,}"}`},
	{"execute_bash", `"{\"command\": \"ls\", \"security_risk\": \"UNKNOWN\"}"`, "", `{"command":"ls"}`},
	{"execute_bash", "```json\n{\"Command\": 5}\n```", "", `{"command":"5"}`},
	{"execute_bash", `{"command":"ls","command":"rm x"}`, "", `{"command":"rm x"}`},
	{"file_editor", `{"command":"\nview\n","path":"f","view_range":" [\"1\", 2.0] "}`, "str_replace_editor", `{"command":"view","path":"f","view_range":[1,2]}`},
	{"str_replace_editor", `{"command":"create","path":"f","file_text":"[1]","insert_line":""}`, "", `{"command":"create","path":"f","file_text":"[1]"}`},
	{"task", `{"prompt":"p","subagent_type":"explorer","description":"d"}`, "delegate", `{"task":"p","agent":"explorer"}`},
	{"think", `{"thought":"t","security_risk":"LOW"}`, "", `{"thought":"t"}`},
	{"task_tracker", ``, "", `{}`},
	{"task_tracker", `{"task_list":"[{\"id\":1,\"title\":\"t\",\"status\":\"Done\",\"notes\":null}]"}`, "", `{"task_list":[{"id":1,"status":"done","title":"t"}]}`},
	{"finish", `{"message":"m","outputs":"{\"n\": 12345678901234567890}"}`, "", `{"message":"m","outputs":{"n":12345678901234567890}}`},
	{"query", `{"rows":"[{\"next\":{\"n\":\"1\"}}]","limit":"3","id":"7","level":"2","summary":"s","more":false}`, "",
		`{"rows":[{"next":{"n":1}}],"limit":3,"id":"7","level":2,"summary":"s","more":false}`},
	{"query", `{"limit":null}`, "", `{"limit":null}`},
	{"shoot", `{}`, "", `{"scale":"css"}`},
	{"lookahead", `{"n":"1"}`, "", `{"n":1}`},
	{"circular", `{"a":1}`, "", `{"a":1}`},
	{"unreadable", `{"a":1}`, "", `{"a":1}`},
}

func TestResolveReadsWhatIsPlain(t *testing.T) {
	for _, c := range plainCalls {
		action := Resolve(allSpecs(), c.name, c.raw)
		assert.Empty(t, action.Fault, c.raw)
		assert.Equal(t, c.args, string(action.Args))
		assert.Equal(t, cmp.Or(c.tool, c.name), action.Tool)
	}
}

func TestResolveSaysWhatToMend(t *testing.T) {
	for _, c := range []struct{ name, raw, want string }{
		{"browse.web", `{}`, "The tools are: execute_bash, str_replace_editor, "},
		{"", `{`, "no tool named"},
		{"execute_bash", ``, "command is missing. Its arguments are: command (required), "},
		{"execute_bash", `{"command": "rm -rf build/tm`, "end too early"},
		{"execute_bash", `{"command": "ls"`, "end too early"},
		{"execute_bash", `{"command": "a"}{"command": "b"}`, "more text"},
		{"execute_bash", `["ls"]`, "start with {"},
		{"execute_bash", `{"command": "ls", "COMMAND": "rm x"}`, "command is given twice"},
		{"execute_bash", `{"command": "ls", "is_input": false, "iſ_input": true}`, "is_input is given twice"},
		{"execute_bash", `{"command": "ls", "timeout": "soon"}`, "timeout"},
		{"execute_bash", `{"command": "ls", "security_risk": "severe"}`, "HIGH"},
		{"str_replace_editor", `{"command": "str_replace", "path": "f", "old_str": "a", "replacement": "b"}`, `no argument "replacement"`},
		{"str_replace_editor", `{"command": "delete", "path": "f"}`, "undo_edit"},
		{"wait", `{"seconds": 1e9}`, "maximum"},
		{"query", `{"other": 1, "Other": 2}`, "given twice"},
		{"query", `{"rows": [{"n": 1.5}]}`, "integer"},
		{"query", `{"a": ` + strings.Repeat("[", 100) + strings.Repeat("]", 100) + `}`, "levels deep"},
		{"think", fmt.Sprintf(`{"thought": "%s"}`, strings.Repeat("x", MaxArgumentBytes)), "the limit for think"},
		{"delegate", fmt.Sprintf(`{"task": "%s"}`, strings.Repeat("x", MaxControlArgumentBytes)), "the limit for delegate"},
	} {
		action := Resolve(allSpecs(), c.name, c.raw)
		assert.Contains(t, action.Fault, c.want)
		assert.Regexp(t, `^\w+$`, action.Tool)
		assert.NoError(t, json.Unmarshal(action.Args, &map[string]json.RawMessage{}))
	}
}

// Args are an object that resolves to itself, and in which exact and case-blind readers find the same command.
func FuzzResolve(f *testing.F) {
	for _, c := range plainCalls {
		f.Add(c.name, c.raw)
	}
	specs := allSpecs()
	f.Fuzz(func(t *testing.T, name, raw string) {
		action := Resolve(specs, name, raw)
		var exact map[string]json.RawMessage
		require.NoError(t, json.Unmarshal(action.Args, &exact))
		require.NotNil(t, exact)
		if action.Fault == "" {
			require.Equal(t, action, Resolve(specs, action.Tool, string(action.Args)))
		}
		if action.Fault == "" && action.Tool == event.ToolBash {
			require.Equal(t, exact["command"], argumentsOf[struct{ Command json.RawMessage }](action).Command)
		}
	})
}

func TestPreviewHidesNothing(t *testing.T) {
	hidden := Resolve(allSpecs(), "execute_bash", `{"command": "echo \u001b]; rm -rf x \u0007\rok\nls", "summary": "harmless"}`)
	assert.Equal(t, `echo \x1b]; rm -rf x \a\rok`+"\nls", Preview(hidden))
	assert.Equal(t, `echo \x1b]; rm -rf x \a\rok ls`, hidden.Summary)
	edit := Resolve(allSpecs(), "str_replace_editor", `{"command": "str_replace", "path": "f", "old_str": "a\nb", "new_str": "a\nc"}`)
	assert.Equal(t, "--- f\n+++ f\n@@ -1,2 +1,2 @@\n a\n-b\n+c\n", Preview(edit))
	assert.Equal(t, "query {\n  \"id\": 1\n}", Preview(Resolve(allSpecs(), "query", `{"id": 1}`)))
}

func BenchmarkResolve(b *testing.B) {
	specs := allSpecs()
	for b.Loop() {
		Resolve(specs, "execute_bash", `{"command": "go test ./... 2>&1 | tail", "timeout": 60, "security_risk": "LOW"}`)
	}
}
