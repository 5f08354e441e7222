package memory

import "github.com/steadyhands/steadyhands/event"

const (
	// bytesPerToken suits code and command output.
	bytesPerToken = 3.5
	messageTokens = 8
	imageTokens   = 1500
	// A provider's count is believed within this factor of the estimate. Above it, it may also hold a preamble.
	plausibleFactor = 4
	preambleTokens  = 1000
)

// gauge keeps the size of the view in tokens.
type gauge struct {
	// size is the estimate for the whole view, and fixed for the part that survives every condensation.
	size, fixed int
	// counted is the provider's latest count, made when the estimate stood at countedAt.
	counted, countedAt int
}

func (g *gauge) add(weight int, fixed bool) {
	g.size += weight
	if fixed {
		g.fixed += weight
	}
}

// calibrate takes the provider's count of the view as it stands, unless that is missing or absurd.
func (g *gauge) calibrate(spend *event.Metrics) {
	if spend == nil || spend.Calls > 1 {
		return
	}
	if count := spend.InputTokens; count > g.size/plausibleFactor && count <= g.size*plausibleFactor+preambleTokens {
		g.counted, g.countedAt = count, g.size
	}
}

// Tokens is the size of the next prompt: the provider's latest count, plus an estimate for what came since.
func (m *Memory) Tokens() int {
	g := m.gauge
	since := g.size - g.countedAt
	if g.countedAt > 0 && g.counted > g.countedAt {
		since = since * min(g.counted, g.countedAt*plausibleFactor) / g.countedAt
	}
	return g.counted + since
}

func tokens(bytes int) int { return int(float64(bytes) / bytesPerToken) }

func bytesOf(tokens int) int { return int(float64(tokens) * bytesPerToken) }

// weigh estimates the tokens that an event takes in the prompt.
func weigh(e event.Event) int {
	bytes, parts := len(e.Text), 1
	switch {
	case e.Result != nil:
		bytes = min(bytes, maxResultBytes)
	case e.System != nil:
		for _, tool := range e.System.Tools {
			bytes += len(tool.Name) + len(tool.Description) + len(tool.Schema)
		}
		parts += len(e.System.Tools)
	case e.Reply != nil:
		for _, action := range e.Reply.Actions {
			bytes += len(action.CallID) + len(action.Tool) + len(action.Args)
		}
		parts += len(e.Reply.Actions)
		if e.Reply.Opaque != nil {
			bytes += len(e.Reply.Opaque.Data)
		}
	}
	return tokens(bytes) + parts*messageTokens + len(e.Images)*imageTokens
}
