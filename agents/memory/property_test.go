package memory

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/steadyhands/steadyhands/event"
	"github.com/steadyhands/steadyhands/llm"
)

// TestMain fixes the seed, which -rapid.seed overrides.
func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "4")
	_ = flag.Set("rapid.steps", "60")
	os.Exit(m.Run())
}

// machine takes random steps, and knows without asking Memory what must be in view.
type machine struct {
	*conversation
	// surviving has, for each event, the texts that must be in view just after it.
	surviving [][]string
	previous  []*llm.Message
	spent     event.Metrics
	actions   int
}

func TestAnyLogGivesAValidPrompt(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		m := &machine{conversation: newConversation(t)}
		t.Repeat(map[string]func(*rapid.T){
			"reply": m.reply, "result": m.result, "results": m.results, "aside": m.aside,
			"condense": m.shrink, "rewind": m.goBack, "": m.check,
		})
	})
}

func (m *machine) reply(t *rapid.T) {
	commands := make([]string, rapid.IntRange(0, 3).Draw(t, "calls"))
	for i := range commands {
		commands[i] = strings.Repeat("é", rapid.SampledFrom([]int{5, 900}).Draw(t, "argument"))
	}
	m.call(rapid.SampledFrom([]int{0, 3, m.memory.Tokens(), 1 << 30}).Draw(t, "counted"), commands...)
}

// result answers an open action, or any action at all: a late or repeated result must do no harm.
func (m *machine) result(t *rapid.T) {
	action := event.Action{ID: rapid.IntRange(0, m.actions).Draw(t, "action")}
	if _, open := m.memory.Open(); len(open) > 0 {
		action = rapid.SampledFrom(open).Draw(t, "open")
	}
	e := event.Event{Kind: event.KindResult, Result: &event.Result{Action: action.ID}}
	e.Text = output(action.ID, rapid.SampledFrom([]int{0, 200, 201, 3000, 9000, 70_000}).Draw(t, "bytes"))
	e.Images = make([]event.Image, rapid.SampledFrom([]int{0, 0, 0, 1}).Draw(t, "images"))
	m.append(e)
}

func (m *machine) results(t *rapid.T) {
	m.reply(t)
	_, open := m.memory.Open()
	for range open {
		m.result(t)
	}
}

func (m *machine) aside(t *rapid.T) {
	kind := rapid.SampledFrom([]event.Kind{event.KindMessage, event.KindNote, event.KindState, event.KindPlacement}).Draw(t, "kind")
	m.append(event.Event{Kind: kind, Text: fmt.Sprintf("%s %d.", kind, len(m.events)), Pinned: kind == event.KindNote && rapid.Bool().Draw(t, "pinned")})
}

func (m *machine) shrink(t *rapid.T) {
	before := m.memory.gauge.size
	e, err := m.condense(Need{Window: rapid.SampledFrom([]int{0, 4000, 16_000}).Draw(t, "window"), Overflowed: rapid.Bool().Draw(t, "overflowed")})
	if !errors.Is(err, ErrCannotShrink) {
		require.NoError(t, err)
	}
	if e != nil {
		require.Less(t, m.memory.gauge.size, before)
		m.previous = nil
	}
}

func (m *machine) goBack(t *rapid.T) {
	m.rewind(rapid.IntRange(1, len(m.events)-1).Draw(t, "to"), rapid.SampledFrom([]string{"", "Try again."}).Draw(t, "note"))
	_, open := m.memory.Open()
	require.Empty(t, open)
	m.previous = nil
}

func (m *machine) catchUp() {
	for _, e := range m.events[len(m.surviving):] {
		var texts []string
		switch {
		case e.Kind == event.KindRewind:
			texts = m.surviving[e.View.To]
		case e.ID > 0:
			texts = m.surviving[e.ID-1]
		}
		if e.Kind == event.KindMessage || e.Pinned {
			texts = append(slices.Clip(texts), e.Text)
		}
		m.surviving = append(m.surviving, texts)
		if e.Spend != nil {
			m.spent = m.spent.Plus(*e.Spend)
		}
		if e.Reply != nil {
			m.actions += len(e.Reply.Actions)
		}
	}
}

func (m *machine) check(t *rapid.T) {
	m.catchUp()
	messages := m.memory.Messages()
	requireValid(t, messages)

	var shown []string
	for _, e := range m.memory.Events() {
		if e.Kind == event.KindMessage || e.Pinned {
			shown = append(shown, e.Text)
			require.True(t, slices.ContainsFunc(messages, func(m *llm.Message) bool { return m.Role == llm.User && strings.Contains(m.Text, e.Text) }))
		}
		require.NotContains(t, []event.Kind{event.KindState, event.KindPlacement, event.KindCondensation}, e.Kind)
	}
	require.Equal(t, m.surviving[len(m.events)-1], shown)
	require.Equal(t, event.Ledger{Local: m.spent, Total: m.spent, LastAction: m.actions}, m.memory.Ledger())

	require.True(t, slices.Equal(m.previous, messages[:len(m.previous)]), "the prompt changed before its end")
	reply, open := m.memory.Open()
	if len(open) == 0 {
		m.previous = messages
	}

	loaded := m.load()
	loadedReply, loadedOpen := loaded.Open()
	require.Equal(t, wires(messages), wires(loaded.Messages()), "another worker would send another prompt")
	require.Equal(t, []any{reply, open, m.memory.Ledger(), m.memory.Tokens(), m.memory.Len()},
		[]any{loadedReply, loadedOpen, loaded.Ledger(), loaded.Tokens(), loaded.Len()})
}
