package llm

import (
	"sync"
	"time"
)

// probeWait is how long others are told to wait while a probe is under way.
const probeWait = time.Second

// gate makes all callers of one throttled key back off together. Once it has been closed for long enough, it
// lets one probe through, whose answer opens it or closes it for longer.
type gate struct {
	mu sync.Mutex
	// closings counts the throttles in a row. The gate is open at 0.
	closings int
	until    time.Time
	probe    *pass
}

// pass is one call's way through a gate.
type pass struct{ gate *gate }

// enter returns a pass, or else how long to wait.
func (g *gate) enter(now time.Time) (*pass, time.Duration) {
	g.mu.Lock()
	defer g.mu.Unlock()
	p := &pass{g}
	switch {
	case g.closings == 0:
		return p, 0
	case now.Before(g.until):
		return nil, g.until.Sub(now)
	case g.probe != nil:
		return nil, probeWait
	}
	g.probe = p
	return p, 0
}

// accepted says that the reply has begun, so nobody need wait for a probe's end.
func (p *pass) accepted() {
	g := p.gate
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.probe == p {
		g.closings, g.probe = 0, nil
	}
}

func (p *pass) leave(now time.Time, fault *Error) {
	g := p.gate
	g.mu.Lock()
	defer g.mu.Unlock()
	probing := g.probe == p
	if probing {
		g.probe = nil
	}
	// Calls that were under way when the gate closed tell nothing new.
	if fault != nil && fault.Class == Throttled && (probing || g.closings == 0) {
		g.closings++
		g.until = now.Add(Backoff(g.closings, fault.RetryAfter, 0))
	}
}
