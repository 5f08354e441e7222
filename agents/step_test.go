package agents

import (
	"context"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steadyhands/steadyhands/agents/memory"
	"github.com/steadyhands/steadyhands/config"
	"github.com/steadyhands/steadyhands/event"
	"github.com/steadyhands/steadyhands/llm"
	"github.com/steadyhands/steadyhands/llm/llmtest"
)

// watchedModel is a model behind the strict scripted server. Its abilities can change between steps.
type watchedModel struct {
	llm.Model
	info llm.Info
	last llm.Request
}

func (w *watchedModel) Info() llm.Info { return w.info }

func (w *watchedModel) Complete(ctx context.Context, r llm.Request) (llm.Response, error) {
	w.last = r
	return w.Model.Complete(ctx, r)
}

func scripted(t *testing.T, replies ...llmtest.Reply) (*watchedModel, *memory.Memory) {
	cfg, err := config.Load(config.Source{Env: llmtest.New(t, llmtest.Sequence(replies...)).Env()})
	require.NoError(t, err)
	model, err := llm.Open(cfg, "")
	require.NoError(t, err)
	return &watchedModel{Model: model}, remember(&memory.Memory{}, open(t, "", Setup{}), said("Go."))
}

// step takes one step with an agent that was never set up, as any worker may, and answers its calls.
func step(t *testing.T, model llm.Model, m *memory.Memory) event.Event {
	t.Helper()
	reply, err := (&Base{}).Step(t.Context(), Turn{Conversation: "c1", Settings: event.Settings{UserID: "u1"}, Memory: m, Model: model})
	require.NoError(t, err)
	Number(&reply, m)
	remember(m, reply)
	for _, action := range reply.Reply.Actions {
		remember(m, event.Event{Kind: event.KindResult, Text: "done", Result: &event.Result{Action: action.ID, Outcome: event.OutcomeOK}})
	}
	return reply
}

func TestTheCallFormatCanChangeBetweenSteps(t *testing.T) {
	written := llmtest.Say("Next.\n<function=execute_bash>\n<parameter=command>pwd</parameter>\n<parameter=timeout>5</parameter>\n")
	model, m := scripted(t, llmtest.Bash("ls"), written, llmtest.Bash("id"), llmtest.Finish("Done."))

	assert.Equal(t, 1, step(t, model, m).Spend.Steps)
	assert.Equal(t, llm.Metadata{Conversation: "c1", User: "u1", Agent: Coder}, model.last.Metadata)

	model.info.TextTools = true
	reply := step(t, model, m)
	assert.Equal(t, "Next.", reply.Text)
	assert.JSONEq(t, `{"command":"pwd","timeout":5}`, string(reply.Reply.Actions[0].Args))
	asText := model.last
	assert.Empty(t, asText.Tools)
	assert.Equal(t, []string{"</function"}, asText.Stop)
	assert.Contains(t, asText.Messages[0].Text, "## execute_bash")
	assert.Equal(t, "<function=execute_bash>\n<parameter=command>ls</parameter>\n</function>", asText.Messages[2].Text)
	assert.Equal(t, "EXECUTION RESULT of [execute_bash]:\ndone", asText.Messages[3].Text)

	assert.JSONEq(t, `{"command":"id"}`, string(step(t, model, m).Reply.Actions[0].Args), "a native call in text mode")
	assert.True(t, slices.Equal(asText.Messages, model.last.Messages[:4]))

	model.info.TextTools = false
	assert.Equal(t, event.ToolFinish, step(t, model, m).Reply.Actions[0].Tool)
}

func TestAnEmptyReplyLeavesTheNextRequestValid(t *testing.T) {
	model, m := scripted(t, llmtest.Say(""), llmtest.Finish("Done."))
	assert.Empty(t, step(t, model, m).Reply.Actions)
	assert.Len(t, step(t, model, m).Reply.Actions, 1)
	assert.Equal(t, llm.User, model.last.Messages[3].Role)
}

func TestOnlyAModelThatSeesGetsImages(t *testing.T) {
	picture := event.Event{Kind: event.KindMessage, Text: "Look.", Images: []event.Image{{MediaType: "image/png", Data: []byte("png")}}}
	m := remember(&memory.Memory{}, open(t, "", Setup{}), picture)
	for _, text := range []bool{false, true} {
		assert.Len(t, prompt(m, llm.Info{TextTools: text, Vision: true})[1].Images, 1)
		blind := prompt(m, llm.Info{TextTools: text})[1]
		assert.Empty(t, blind.Images)
		assert.Contains(t, blind.Text, "cannot see")
	}
}
