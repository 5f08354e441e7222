package tests

import (
	"maps"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steadyhands/steadyhands/event"
	"github.com/steadyhands/steadyhands/llm/llmtest"
	"github.com/steadyhands/steadyhands/tests/rig"
)

// till bills each reply, as a provider would.
type till struct {
	sync.Mutex
	billed event.Metrics
}

// charge prices a million tokens at $2 in, $0.20 from the cache and $10 out.
func (t *till) charge(r llmtest.Request, reply llmtest.Reply) llmtest.Reply {
	usage := llmtest.Usage{Input: r.Tokens, Cached: r.Repeated / 4, Output: 50, Reasoning: 7}
	t.Lock()
	defer t.Unlock()
	t.billed = t.billed.Plus(event.Metrics{
		Calls: 1, InputTokens: usage.Input, CachedTokens: usage.Cached, OutputTokens: usage.Output, ReasoningTokens: usage.Reasoning,
		Cost: (2*float64(usage.Input-usage.Cached) + 0.2*float64(usage.Cached) + 10*float64(usage.Output)) / 1e6,
	})
	reply.Usage = &usage
	return reply
}

func (t *till) agreesWith(tb testing.TB, total event.Metrics) {
	tb.Helper()
	t.Lock()
	defer t.Unlock()
	assert.InDelta(tb, t.billed.Cost, total.Cost, 1e-9)
	total.Steps, total.LatencyMS, total.Cost = 0, 0, t.billed.Cost
	assert.Equal(tb, t.billed, total)
}

func setPrices(u *rig.User) {
	maps.Copy(u.Env, map[string]string{"STEADY_LLM_INPUT_PRICE": "2", "STEADY_LLM_CACHED_PRICE": "0.2", "STEADY_LLM_OUTPUT_PRICE": "10"})
}

func TestTheTotalIsAllThatWasBilled(t *testing.T) {
	var bill till
	u := rig.New(t, func(r llmtest.Request) llmtest.Reply {
		switch {
		case len(r.Tools) > 0 && strings.Contains(r.Texts("user")[0], "a side job"):
			return bill.charge(r, printer(3, 100)(r))
		case r.Step == 2 || r.Step == 290:
			return bill.charge(r, llmtest.Use("delegate", llmtest.Args{"task": "a side job"}))
		}
		return bill.charge(r, printer(300, 600)(r))
	})
	setPrices(u)
	u.Env["STEADY_LLM_MAX_INPUT_TOKENS"] = "24000"

	assert.Contains(t, u.Expect(3, "run", "--id", "bill", "--max-budget", "0.04", "print").Stderr, "budget")
	bill.agreesWith(t, u.Status("bill").Total)
	u.Must("resume", "bill", "--max-budget", "100")
	summary := u.Must("wait", "bill").Stderr

	status := u.Status("bill")
	bill.agreesWith(t, status.Total)
	assert.Contains(t, summary, status.Total.Price())
	require.Len(t, status.Delegates, 2)
	assert.InDelta(t, status.Total.Cost, status.Local.Cost+status.Delegates[0].Total.Cost+status.Delegates[1].Total.Cost, 1e-9)
	assert.Greater(t, status.Total.Calls, status.Total.Steps, "no summary was written")
	assert.Greater(t, len(u.Runs("bill")), 1, "it has not continued as new")
}

func TestACallThatFailsAfterItWasBilledCounts(t *testing.T) {
	cut := llmtest.Reply{Text: "Half", Cut: true, Usage: &llmtest.Usage{Input: 1000}}
	u := rig.New(t, llmtest.Sequence(cut, cut, llmtest.Fail(402, "Out of credit.")), llmtest.Speak(llmtest.Anthropic))
	setPrices(u)

	u.Expect(1, "run", "--id", "cut", "work")

	assert.Equal(t, 2000, u.Status("cut").Total.InputTokens)
}
