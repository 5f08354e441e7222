package memory

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"sync/atomic"

	"github.com/stretchr/testify/require"

	"github.com/steadyhands/steadyhands/event"
	"github.com/steadyhands/steadyhands/llm"
)

const task = "Make the tests pass."

// conversation is a log and its memory, kept as the activities keep them.
type conversation struct {
	t      require.TestingT
	events []event.Event
	reads  atomic.Int64
	memory *Memory
	model  *summaryModel
}

func newConversation(t require.TestingT) *conversation {
	c := &conversation{t: t, memory: &Memory{}, model: &summaryModel{}}
	c.append(event.Event{Kind: event.KindSystem, Text: strings.Repeat("Be careful. ", 500), System: &event.System{Outputs: "/outputs"}})
	c.say(task)
	return c
}

func (c *conversation) Read(_ context.Context, from, to int) ([]event.Event, error) {
	c.reads.Add(int64(to - from))
	return c.events[from:to:to], nil
}

func (c *conversation) append(e event.Event) {
	e.ID = len(c.events)
	c.events = append(c.events, e)
	c.memory.Apply(e)
}

func (c *conversation) load() *Memory {
	m, err := Load(context.Background(), c, len(c.events))
	require.NoError(c.t, err)
	return m
}

func (c *conversation) say(text string) { c.append(event.Event{Kind: event.KindMessage, Text: text}) }

// call appends a reply with an action for each command. counted is what the provider says of the prompt.
func (c *conversation) call(counted int, commands ...string) []event.Action {
	var actions []event.Action
	for i, command := range commands {
		id := c.memory.Ledger().LastAction + 1 + i
		args, _ := json.Marshal(map[string]string{"command": command})
		actions = append(actions, event.Action{ID: id, CallID: fmt.Sprint("call", id), Tool: event.ToolBash, Args: args})
	}
	c.append(event.Event{Kind: event.KindReply, Reply: &event.Reply{Actions: actions}, Spend: &event.Metrics{Steps: 1, Calls: 1, InputTokens: counted}})
	return actions
}

func (c *conversation) answer(action event.Action, text string) {
	c.append(event.Event{Kind: event.KindResult, Text: text, Result: &event.Result{Action: action.ID, Outcome: event.OutcomeOK}})
}

func (c *conversation) step(outputBytes int) {
	action := c.call(0, "go test ./... -run TestSomething -count 1")[0]
	c.answer(action, output(action.ID, outputBytes))
}

func output(action, bytes int) string {
	line := fmt.Sprintf("a line from action %d\n", action)
	return strings.Repeat(line, bytes/len(line)+1)[:bytes]
}

func (c *conversation) condense(need Need) (*event.Event, error) {
	need.Model = c.model
	e, err := NewCondenser().Condense(context.Background(), c.memory, need)
	if e != nil {
		c.append(*e)
	}
	return e, err
}

func (c *conversation) fit(window int) *event.Event {
	e, err := c.condense(Need{Window: window})
	require.NoError(c.t, err)
	return e
}

func (c *conversation) rewind(to int, note string) {
	e, err := Rewind(context.Background(), c, c.memory, to, note)
	require.NoError(c.t, err)
	c.append(e)
	c.memory = c.load()
}

// summaryModel writes summaries that are longer than any limit allows.
type summaryModel struct {
	maxBytes  int // of a prompt, if not 0
	failAfter int // answers, if not 0
	questions []string
}

func (s *summaryModel) Info() llm.Info { return llm.Info{} }

func (s *summaryModel) Complete(_ context.Context, r llm.Request) (llm.Response, error) {
	size := promptBytes(r.Messages)
	switch {
	case s.maxBytes > 0 && size > s.maxBytes:
		return llm.Response{}, &llm.Error{Class: llm.Overflow}
	case s.failAfter > 0 && len(s.questions) >= s.failAfter:
		return llm.Response{}, &llm.Error{Class: llm.Throttled}
	}
	s.questions = append(s.questions, r.Messages[1].Text)
	text := strings.Repeat("What happened. ", 1000)
	return llm.Response{Text: text, Spend: event.Metrics{Calls: 1, InputTokens: size / 4, OutputTokens: len(text) / 4}}, nil
}

// wire is a message as a provider would compare it.
func wire(m *llm.Message) string {
	text := fmt.Sprint(m.Role, m.CallID, m.Failed, len(m.Images), ":") + m.Text
	for _, call := range m.Calls {
		text += call.CallID + call.Tool + string(call.Args)
	}
	return text
}

func wires(messages []*llm.Message) []string {
	texts := make([]string, len(messages))
	for i, m := range messages {
		texts[i] = wire(m)
	}
	return texts
}

func promptBytes(messages []*llm.Message) int {
	const framing = 30
	size := 0
	for _, m := range messages {
		size += framing + len(m.Text)
		for _, call := range m.Calls {
			size += framing + len(call.Args)
		}
	}
	return size
}

func promptText(m *Memory) string { return strings.Join(wires(m.Messages()), "\n") }

// requireValid is as strict as any provider.
func requireValid(t require.TestingT, messages []*llm.Message) {
	require.Equal(t, llm.System, messages[0].Role)
	require.Equal(t, task, messages[1].Text)
	var due []event.Action
	seen := map[string]bool{}
	for i, m := range messages[1:] {
		require.NotEqual(t, llm.System, m.Role)
		require.True(t, strings.TrimSpace(m.Text) != "" || len(m.Calls) > 0, "message %d is empty", i)
		if m.Role != llm.Tool {
			require.Empty(t, due, "message %d comes between a call and its result", i)
			due = m.Calls
			continue
		}
		require.NotEmpty(t, due, "message %d answers no call", i)
		require.Equal(t, due[0].CallID, m.CallID)
		require.False(t, seen[m.CallID], "the call id %s is used twice", m.CallID)
		seen[m.CallID], due = true, due[1:]
	}
	require.Empty(t, due)
}
