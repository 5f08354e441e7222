package memory

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steadyhands/steadyhands/llm"
)

// The model of a bill: a token is 4 bytes. The whole messages with which a request repeats the one before cost a
// tenth, and all other input costs one. A summary's input costs one, and its output five.
const (
	billSteps     = 500
	billWindow    = 128_000
	billTokenSize = 4
	cachedPrice   = 0.1
	outputPrice   = 5
)

type bill struct {
	previous      []*llm.Message
	sent, cached  int
	summaryTokens int
}

func (b *bill) request(messages []*llm.Message) {
	same := 0
	for same < min(len(messages), len(b.previous)) && (messages[same] == b.previous[same] || wire(messages[same]) == wire(b.previous[same])) {
		same++
	}
	b.sent += promptBytes(messages)
	b.cached += promptBytes(messages[:same])
	b.previous = messages
}

func (b *bill) total() float64 {
	return (float64(b.sent-b.cached)+cachedPrice*float64(b.cached))/billTokenSize + float64(b.summaryTokens)
}

// lastThatFit keeps the system message, the task and as many whole steps as the window takes.
func lastThatFit(messages []*llm.Message) []*llm.Message {
	from, size := len(messages), promptBytes(messages[:2])
	for ; from > 2; from -= 2 {
		if size += promptBytes(messages[from-2 : from]); size > billWindow*billTokenSize {
			break
		}
	}
	return slices.Concat(messages[:2], messages[from:])
}

// measureCache returns the share of prompt bytes that repeat, and our bill as a share of that of lastThatFit.
func measureCache(t require.TestingT) (repeated, relativeBill float64) {
	random := rand.New(rand.NewPCG(4, 500))
	condensed, uncondensed := newConversation(t), newConversation(t)
	var ours, theirs bill
	for range billSteps {
		if e := condensed.fit(billWindow); e != nil && e.Spend != nil {
			ours.summaryTokens += e.Spend.InputTokens + outputPrice*e.Spend.OutputTokens
		}
		counted := promptBytes(condensed.memory.Messages()) / billTokenSize
		require.LessOrEqual(t, counted, billWindow)
		ours.request(condensed.memory.Messages())
		theirs.request(lastThatFit(uncondensed.memory.Messages()))

		size := 1000 + random.IntN(19_001)
		for _, c := range []*conversation{condensed, uncondensed} {
			action := c.call(counted, output(0, 300))[0]
			c.answer(action, output(action.ID, size))
		}
	}
	return float64(ours.cached) / float64(ours.sent), ours.total() / theirs.total()
}

func TestPromptCacheHitsAndHalvesTheBill(t *testing.T) {
	repeated, relativeBill := measureCache(t)
	assert.GreaterOrEqual(t, repeated, 0.9)
	assert.LessOrEqual(t, relativeBill, 0.5)
}

func BenchmarkPromptCache(b *testing.B) {
	var repeated, relativeBill float64
	for b.Loop() {
		repeated, relativeBill = measureCache(b)
	}
	b.ReportMetric(100*repeated, "%-prefix-repeated")
	b.ReportMetric(100*relativeBill, "%-of-sliding-window-bill")
}
