package tools

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steadyhands/steadyhands/event"
)

func useTool(t *testing.T, tool Tool, call Call, args string) Output {
	t.Helper()
	call.Action = Resolve([]event.ToolSpec{tool.Spec()}, tool.Spec().Name, args)
	require.Empty(t, call.Action.Fault)
	out, err := tool.Run(t.Context(), call)
	require.NoError(t, err)
	return out
}

func TestBuiltinSpecs(t *testing.T) {
	require.Len(t, Builtin(), 12)
	for _, tool := range Builtin() {
		spec := tool.Spec()
		found, _ := Lookup(spec.Name)
		assert.Same(t, tool, found)
		assert.NotEmpty(t, spec.Description)
		assert.True(t, spec.Repeatable, spec.Name)
		assert.NoError(t, parseSchema(spec.Schema).err)
		assert.NotContains(t, string(spec.Schema), `"null"`)
		assert.Equal(t, !spec.ReadOnly, strings.Contains(string(spec.Schema), RiskArgument), spec.Name)
	}
}

func TestPlan(t *testing.T) {
	out := useTool(t, planTool(), Call{}, `{"command": "plan", "task_list": [{"title": "a", "status": "done"}, {"title": "b", "notes": "n"}]}`)
	call := Call{Plan: out.Result.Plan}
	view := useTool(t, planTool(), call, `{"command": "view"}`)
	assert.Equal(t, "1. [done] a\n2. [todo] b\n   n\n", view.Text)
	assert.Nil(t, view.Result.Plan)
	assert.Equal(t, []event.Task{}, useTool(t, planTool(), call, `{"task_list": []}`).Result.Plan)
	assert.Equal(t, event.OutcomeError, useTool(t, planTool(), call, `{"command": "plan"}`).Result.Outcome)
}

func TestEndings(t *testing.T) {
	assert.Equal(t, succeeded(Unattended), useTool(t, askTool(), Call{}, `{"question": "q"}`))
	attended := Call{Settings: event.Settings{Headless: new(false)}}
	assert.Equal(t, &event.Ending{State: event.AwaitingInput, Message: "q"}, useTool(t, askTool(), attended, `{"question": "q"}`).Result.Ending)
	assert.Equal(t, &event.Ending{State: event.Rejected, Message: "r"}, useTool(t, declineTool(), Call{}, `{"reason": "r"}`).Result.Ending)
	assert.Equal(t, &event.Ending{State: event.Finished, Message: "m"}, useTool(t, finishTool(), Call{}, `{"message": "m"}`).Result.Ending)
}

func TestWaitFor(t *testing.T) {
	assert.Equal(t, 1500*time.Millisecond, WaitFor(Resolve(allSpecs(), "wait", `{"seconds": "1.5"}`)))
}

func TestOutputSchema(t *testing.T) {
	schema := []byte(`{"$id": "https://example.com/s", "type": "object", "required": ["n"], "$defs": {"count": {"type": "integer"}},
		"properties": {"n": {"$ref": "#/$defs/count"}, "next": {"$ref": "#"}}}`)
	finish, err := Finish(schema)
	require.NoError(t, err)
	call := Call{Settings: event.Settings{OutputSchema: schema}}
	out := useTool(t, finish, call, `{"message": "m", "outputs": {"n": "1", "next": {"n": 2}}}`)
	assert.JSONEq(t, `{"n": 1, "next": {"n": 2}}`, string(out.Result.Ending.Outputs))
	for _, wrong := range []string{`{"message": "m"}`, `{"message": "m", "outputs": {"n": 1, "next": {}}}`} {
		assert.Contains(t, Resolve([]event.ToolSpec{finish.Spec()}, "finish", wrong).Fault, "missing")
		out := useTool(t, finishTool(), call, wrong)
		assert.Nil(t, out.Result.Ending)
		assert.Contains(t, out.Text, "missing")
	}
	for _, bad := range []string{`{`, `{"$ref": "#"}`, `{"$ref": "other.json"}`, `{"type": "strng"}`, "{}" + strings.Repeat(" ", MaxOutputSchemaBytes)} {
		_, err := Finish([]byte(bad))
		assert.ErrorContains(t, err, "output schema", bad)
	}
}

func TestFunc(t *testing.T) {
	type repeatArgs struct {
		Text  string `json:"text" jsonschema:"What to repeat."`
		Times int    `json:"times,omitempty"`
	}
	repeat := Func("repeat", "Repeats.", Traits{Destructive: true}, func(_ context.Context, a repeatArgs) (string, error) {
		if a.Times == 0 {
			return "", errors.New("no times")
		}
		return strings.Repeat(a.Text, a.Times), nil
	})
	spec := repeat.Spec()
	assert.True(t, spec.External && spec.Destructive && !spec.Repeatable)
	assert.Contains(t, string(spec.Schema), "What to repeat.")
	assert.Equal(t, succeeded("aa"), useTool(t, repeat, Call{}, `{"text": "a", "times": "2", "security_risk": "LOW"}`))
	assert.Equal(t, failedWith("no times"), useTool(t, repeat, Call{}, `{"text": "a"}`))
	assert.Contains(t, useTool(t, repeat, Call{}, `{"text": "a", "times": -1}`).Text, "crashed")
	long := useTool(t, repeat, Call{Secrets: map[string]string{"S": "zebra-7"}}, `{"text": "zebra-7 ", "times": 10000}`).Text
	assert.Contains(t, long, "bytes left out")
	assert.NotContains(t, long, "z")
	assert.Panics(t, func() { Func[repeatArgs]("two words", "", Traits{}, nil) })
	assert.Panics(t, func() { Func[string]("text", "", Traits{}, nil) })
}
