package memory

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steadyhands/steadyhands/event"
	"github.com/steadyhands/steadyhands/llm"
)

func TestOldResultsAndArgumentsAreTrimmedFirst(t *testing.T) {
	c := newConversation(t)
	c.answer(c.call(0, strings.Repeat("long argument ", 500))[0], output(1, 5000))
	for c.fit(32_000) == nil {
		c.step(5000)
	}
	prompt := promptText(c.memory)
	assert.Empty(t, c.model.questions)
	assert.Contains(t, prompt, "It is in /outputs/1.txt")
	assert.NotContains(t, prompt, "a line from action 1\n")
	assert.Less(t, strings.Count(prompt, "long argument"), 20)
	assert.Contains(t, prompt, output(c.memory.Ledger().LastAction, 5000))
	assert.Less(t, c.memory.Tokens(), 32_000/3)
}

func TestSummaryKeepsWhatMustSurvive(t *testing.T) {
	c := newConversation(t)
	setPlan(c, "Fix the parser")
	c.say("Leave the lexer alone.")
	c.append(event.Event{Kind: event.KindNote, Text: "A skill.", Pinned: true})
	c.append(event.Event{Kind: event.KindNote, Text: "A passing warning."})
	var last *event.Event
	for c.memory.Summary() == "" {
		for _, action := range c.call(0, "one", "two", "three") {
			c.answer(action, output(action.ID, 150))
		}
		last = c.fit(8000)
	}
	requireValid(t, c.memory.Messages())
	prompt := promptText(c.memory)
	for _, text := range []string{"Leave the lexer alone.", "A skill.", "[todo] Fix the parser", "What happened."} {
		assert.Contains(t, prompt, text)
	}
	assert.NotContains(t, prompt, "A passing warning.")
	assert.Equal(t, len(c.model.questions), last.Spend.Calls)
}

func TestTheProvidersCountDecidesUnlessAbsurd(t *testing.T) {
	for counted, condenses := range map[int]bool{0: false, 5: false, 9000: false, 27_000: true, 5_000_000: false} {
		c := newConversation(t)
		for range 6 {
			c.step(5000)
		}
		c.answer(c.call(counted, "ls")[0], "ok")
		assert.Equal(t, condenses, c.fit(32_000) != nil, "counted %d", counted)
	}
}

func TestOneResultLargerThanTheWindowIsClipped(t *testing.T) {
	c := newConversation(t)
	c.answer(c.call(0, "cat big")[0], "HEAD"+output(1, 1<<20)+"TAIL")
	require.NotNil(t, c.fit(8000))
	assert.Less(t, c.memory.Tokens(), 4000)
	assert.Regexp(t, `(?s)^HEAD.*left out. It is in /outputs/1.txt.*TAIL$`, c.memory.Messages()[3].Text)
}

func chatter(t *testing.T) *conversation {
	c := newConversation(t)
	for range 400 {
		c.step(150)
	}
	return c
}

func TestASummaryRequestThatOverflowsIsSplit(t *testing.T) {
	c := chatter(t)
	c.model.maxBytes = 20_000
	e := c.fit(16_000)
	assert.Greater(t, len(c.model.questions), 4)
	assert.Equal(t, len(c.model.questions), e.Spend.Calls)
	asked := strings.Join(c.model.questions, "")
	for action := 1; action < 300; action++ {
		require.Equal(t, 1, strings.Count(asked, fmt.Sprintf("CALL %d ", action)))
	}
}

func TestAFailedSummaryReportsWhatItSpent(t *testing.T) {
	c := chatter(t)
	c.model.failAfter = 1
	_, err := c.condense(Need{Window: 16_000})
	var failure *llm.Error
	require.ErrorAs(t, err, &failure)
	assert.Equal(t, llm.Throttled, failure.Class)
	assert.Equal(t, 1, failure.Spend.Calls)
}

func TestEndlessOverflowEndsAfterAFewTries(t *testing.T) {
	for _, window := range []int{0, 1_000_000} {
		c := chatter(t)
		c.model.maxBytes = 1
		c.step(20_000)
		for try := 0; ; try++ {
			before := c.memory.loose()
			if _, err := c.condense(Need{Window: window, Overflowed: true}); err != nil {
				require.ErrorIs(t, err, ErrCannotShrink)
				require.Positive(t, try)
				break
			}
			requireValid(t, c.memory.Messages())
			require.Less(t, c.memory.loose(), before*4/5)
			require.Less(t, try, 8)
		}
	}
}
