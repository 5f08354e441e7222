package event

import "fmt"

// Metrics counts what a call, a delegate or a conversation has used.
type Metrics struct {
	// Steps counts the agent's replies. Calls also counts the model calls that made summaries.
	Steps int `json:"steps,omitempty"`
	Calls int `json:"calls,omitempty"`
	// InputTokens is the whole prompt, of which CachedTokens were read from the provider's cache.
	InputTokens  int `json:"input_tokens,omitempty"`
	CachedTokens int `json:"cached_tokens,omitempty"`
	// OutputTokens includes ReasoningTokens.
	OutputTokens    int `json:"output_tokens,omitempty"`
	ReasoningTokens int `json:"reasoning_tokens,omitempty"`
	// Cost is in US dollars. It leaves out the calls counted in Unpriced, whose cost is unknown.
	Cost      float64 `json:"cost,omitempty"`
	Unpriced  int     `json:"unpriced,omitempty"`
	LatencyMS int64   `json:"latency_ms,omitempty"`
}

// Plus returns the sum of m and other.
func (m Metrics) Plus(other Metrics) Metrics {
	m.Steps += other.Steps
	m.Calls += other.Calls
	m.InputTokens += other.InputTokens
	m.CachedTokens += other.CachedTokens
	m.OutputTokens += other.OutputTokens
	m.ReasoningTokens += other.ReasoningTokens
	m.Cost += other.Cost
	m.Unpriced += other.Unpriced
	m.LatencyMS += other.LatencyMS
	return m
}

// Price words the cost. One that is unknown is never shown as $0.
func (m Metrics) Price() string {
	dollars := fmt.Sprintf("$%.2f", m.Cost)
	if m.Cost > 0 && m.Cost < 0.1 {
		dollars = fmt.Sprintf("$%.4f", m.Cost)
	}
	switch {
	case m.Unpriced == 0:
		return dollars
	case m.Cost == 0:
		return "cost unknown"
	}
	return "more than " + dollars
}
