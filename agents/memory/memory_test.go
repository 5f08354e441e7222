package memory

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steadyhands/steadyhands/event"
	"github.com/steadyhands/steadyhands/llm"
)

func TestResultsFollowTheirReplyInCallOrder(t *testing.T) {
	c := newConversation(t)
	actions := c.call(0, "one", "two")
	c.say("no, wait")
	c.answer(actions[1], "")
	c.append(event.Event{Kind: event.KindNote, Text: "The sandbox restarted."})
	reply, open := c.memory.Open()
	assert.Equal(t, 2, reply)
	assert.Equal(t, actions[:1], open)
	c.answer(actions[0], "first")
	c.append(event.Event{Kind: event.KindState, State: &event.Transition{To: event.Paused}})

	var texts []string
	for _, m := range c.memory.Messages()[3:] {
		texts = append(texts, m.Text)
	}
	assert.Equal(t, []string{"first", "(no output)", "no, wait", "<system-note>\nThe sandbox restarted.\n</system-note>"}, texts)
	assert.Equal(t, 6, c.memory.Last().ID)
	assert.Equal(t, 3, c.memory.LastMessage())
}

func TestRenderedRendersEachMessageOnce(t *testing.T) {
	c, renders := newConversation(t), 0
	render := func(m *llm.Message) *llm.Message { renders++; return &llm.Message{Text: m.Text} }
	first := c.memory.Rendered("copy", render)
	c.step(10)
	assert.Same(t, first[1], c.memory.Rendered("copy", render)[1])
	assert.Equal(t, 4, renders)
}

func setPlan(c *conversation, title string) {
	action := c.call(0, "plan")[0]
	plan := []event.Task{{Title: title, Status: "todo"}}
	c.append(event.Event{Kind: event.KindResult, Result: &event.Result{Action: action.ID, Plan: plan}})
}

func TestRewindCrossesCondensationsAndCanBeUndone(t *testing.T) {
	c := newConversation(t)
	setPlan(c, "early")
	c.step(5000)
	early, earlyPrompt := len(c.events)-1, wires(c.memory.Messages())
	setPlan(c, "late")
	c.append(event.Event{Kind: event.KindPlacement, Placement: &event.Placement{Host: "second"}})
	for c.memory.Summary() == "" {
		c.step(5000)
		c.fit(8000)
	}
	late, latePrompt, ledger := len(c.events)-1, wires(c.memory.Messages()), c.memory.Ledger()

	c.rewind(early, "Try another way.")
	assert.Equal(t, append(earlyPrompt, wire(Note("Try another way."))), wires(c.memory.Messages()))
	back := ledger
	back.Plan = []event.Task{{Title: "early", Status: "todo"}}
	assert.Equal(t, back, c.memory.Ledger())

	c.rewind(late, "")
	assert.Equal(t, latePrompt, wires(c.memory.Messages()))
	assert.Equal(t, ledger, c.memory.Ledger())
}

func TestRewindRefusesAnEventThatIsNotThere(t *testing.T) {
	c := newConversation(t)
	for _, to := range []int{-1, 0, 2} {
		_, err := Rewind(t.Context(), c, c.memory, to, "")
		require.ErrorContains(t, err, "from 1 (the task) to 1")
	}
}

func TestTenThousandStepsStayFlat(t *testing.T) {
	const window = 32_000
	c := newConversation(t)
	condensations := 0
	for step := range 10_000 {
		if e := c.fit(window); e != nil {
			condensations++
			require.LessOrEqual(t, len(e.View.Keep), 2)
		}
		require.Less(t, c.memory.Tokens(), window)
		c.step(1000)
		c.append(event.Event{Kind: event.KindState})
		require.Less(t, len(c.memory.events)+len(c.memory.settled)+len(c.memory.tools), 1500)
		if step%1000 == 999 {
			c.reads.Store(0)
			require.Equal(t, wires(c.memory.Messages()), wires(c.load().Messages()))
			inView := 0
			for _, span := range c.memory.spans() {
				inView += span.To - span.From
			}
			require.LessOrEqual(t, int(c.reads.Load()), inView+largestBatch)
			require.Less(t, inView, 1000)
		}
	}
	assert.Less(t, condensations, 300)
}
