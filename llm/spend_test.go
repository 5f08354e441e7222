package llm_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"

	"github.com/steadyhands/steadyhands/config"
	"github.com/steadyhands/steadyhands/event"
	"github.com/steadyhands/steadyhands/llm/llmtest"
)

func priced(m *config.Model) {
	m.InputPrice, m.OutputPrice, m.CachedPrice, m.CacheWritePrice = new(1000.0), new(5000.0), new(100.0), new(2000.0)
}

func TestEachKindOfTokenHasItsPrice(t *testing.T) {
	eachWire(t, func(t *testing.T, wire llmtest.Wire) {
		server := serve(t, wire, llmtest.Reply{Usage: &llmtest.Usage{Input: 1000, Cached: 600, CacheWrite: 300, Output: 50, Reasoning: 20}})
		want := event.Metrics{Calls: 1, InputTokens: 1000, CachedTokens: 600, OutputTokens: 50, ReasoningTokens: 20}
		for _, c := range []struct {
			prices   func(*config.Model)
			cost     float64
			unpriced int
		}{
			{priced, 0.1 + 0.06 + 0.6 + 0.25, 0},
			{func(m *config.Model) { m.InputPrice, m.OutputPrice = new(0.0), new(0.0) }, 0, 0},
			{func(m *config.Model) { m.InputPrice = new(1.0) }, 0, 1},
		} {
			model := open(t, server, c.prices)
			spend := complete(t, model, task()).Spend
			assert.InDelta(t, c.cost, spend.Cost, 1e-9)
			assert.Equal(t, c.unpriced == 0, model.Info().Priced)
			spend.Cost, spend.LatencyMS, want.Unpriced = 0, 0, c.unpriced
			assert.Equal(t, want, spend)
		}
	})
}

func TestWhatACutStreamBilledIsCounted(t *testing.T) {
	cut := llmtest.Reply{Cut: true, Usage: &llmtest.Usage{Input: 100}}
	server := serve(t, llmtest.Anthropic, cut, llmtest.Reply{Usage: cut.Usage}, cut)
	assert.Equal(t, 200, complete(t, open(t, server), task()).Spend.InputTokens)
	assert.Equal(t, 200, fail(t, open(t, server), task()).Spend.InputTokens)
}

func TestUsageInOtherShapes(t *testing.T) {
	ending := func(usage string) llmtest.Reply {
		return stream(`{"choices":[{"delta":{"content":"ok"},"finish_reason":"stop"}],"usage":` + usage + `}`)
	}
	server := serve(t, llmtest.Chat, ending("null"),
		ending(`{"prompt_tokens":10,"completion_tokens":5,"total_tokens":45,"prompt_cache_hit_tokens":4}`),
		ending(`{"prompt_tokens":10,"completion_tokens":5,"cost":0.25}`))
	assert.Positive(t, complete(t, open(t, server, priced), task()).Spend.Cost, "without counts, an estimate")

	spend := complete(t, open(t, server), task()).Spend
	assert.Equal(t, []int{35, 30, 4}, []int{spend.OutputTokens, spend.ReasoningTokens, spend.CachedTokens})

	spend = complete(t, open(t, server, func(m *config.Model) { m.Model = "openrouter/anthropic/claude-x" }), task()).Spend
	assert.InDelta(t, 0.25, spend.Cost, 1e-9)
	assert.Zero(t, spend.Unpriced)
}

func TestOneSpanForACall(t *testing.T) {
	spans, before := tracetest.NewSpanRecorder(), otel.GetTracerProvider()
	otel.SetTracerProvider(trace.NewTracerProvider(trace.WithSpanProcessor(spans)))
	t.Cleanup(func() { otel.SetTracerProvider(before) })
	eachWire(t, func(t *testing.T, wire llmtest.Wire) {
		spans.Reset()
		model := open(t, serve(t, wire, llmtest.Reply{Text: "files", Usage: &llmtest.Usage{Input: 7}}, llmtest.Fail(500, "List the files.")))
		complete(t, model, task())
		assert.Contains(t, fail(t, model, task()).Message, "files")
		ended := spans.Ended()
		require.Len(t, ended, 2)
		assert.Equal(t, "chat "+model.Info().Name, ended[0].Name())
		assert.Contains(t, ended[0].Attributes(), attribute.Int("gen_ai.usage.input_tokens", 7))
		assert.Contains(t, ended[1].Attributes(), attribute.String("error.type", "down"))
		assert.NotContains(t, fmt.Sprint(ended[0].Attributes(), ended[1].Attributes(), ended[1].Status()), "files")
	})
}
