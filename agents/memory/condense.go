package memory

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/steadyhands/steadyhands/event"
	"github.com/steadyhands/steadyhands/llm"
)

// ErrCannotShrink says that the provider finds the prompt too long although there is nothing left to take out.
var ErrCannotShrink = errors.New("the prompt is too long for the model, and only the system prompt, the user's messages " +
	"and a short summary are left: choose a model with a larger window, or check the server's context size")

// Condenser makes the model's view smaller.
type Condenser interface {
	// Condense returns a condensation for the caller to append, or nil where none is needed.
	Condense(ctx context.Context, m *Memory, need Need) (*event.Event, error)
}

// Need says what the view must fit.
type Need struct {
	// Window is the most tokens that the model takes, or 0 if that is unknown.
	Window int
	// Overflowed is set when the provider has refused the view as too long.
	Overflowed bool
	// Model writes the summaries. Without one, an excerpt stands in.
	Model llm.Model
	// Metadata goes with each request for a summary.
	Metadata llm.Metadata
}

// NewCondenser returns the condenser that first trims old results and then, if that is not enough, summarises.
// Each change of the view costs the provider's cache, so it acts rarely and frees much.
func NewCondenser() Condenser { return condenser{} }

type condenser struct{}

const (
	// fullPercent of the window is where condensing starts. The rest allows for the reply and for a wrong estimate.
	fullPercent                        = 80
	minSummaryTokens, maxSummaryTokens = 128, 4000
	// minGainTokens keeps a provider that refuses every prompt from being asked for ever.
	minGainTokens = 32
)

// shares divides the room beside the fixed part of the view, in estimated tokens.
type shares struct {
	recent  int // the latest steps, which stay whole
	latest  int // what the latest step alone may take before it is clipped
	old     int // what the trimmed steps may take before they are summarised
	summary int
}

func (condenser) Condense(ctx context.Context, m *Memory, need Need) (*event.Event, error) {
	room, needed := roomFor(m, need)
	if !needed || m.group.missing > 0 {
		return nil, nil
	}
	share := shares{recent: room / 5, latest: room * 2 / 3, old: room / 3, summary: min(max(room/8, minSummaryTokens), maxSummaryTokens)}
	if need.Overflowed {
		share.latest, share.old = room/2, room/4
	}
	view, trimmed, cut := trimOld(m, share)
	size := trimmed.loose()
	recent := trimmed.looseFrom(cut)
	summarySize := share.summary + tokens(len(summaryText("", m.ledger.Plan))) + messageTokens
	summarise := size-recent > max(share.old, summarySize)
	if summarise {
		size = recent + summarySize
	}
	if gain := m.loose() - size; gain < max(m.loose()/5, minGainTokens) {
		if need.Overflowed {
			return nil, ErrCannotShrink
		}
		return nil, nil
	}
	condensation := &event.Event{Kind: event.KindCondensation, View: &view}
	verb := "Trimmed old results"
	if summarise {
		writer := summariser{Need: need, limit: bytesOf(share.summary)}
		summary, err := writer.summarise(ctx, m, cut)
		if err != nil {
			return nil, err
		}
		view.Keep, view.Summary = m.spansFrom(cut), summary
		condensation.Spend, verb = writer.spent(), "Summarised earlier steps"
	}
	after := m.Tokens() * m.under(view).gauge.size / m.gauge.size
	condensation.Text = fmt.Sprintf("%s: the prompt went from about %d to %d tokens", verb, m.Tokens(), after)
	return condensation, nil
}

// roomFor returns how many estimated tokens the view may hold beside its fixed part, and whether it holds more.
func roomFor(m *Memory, need Need) (room int, needed bool) {
	room = m.loose()
	if need.Window > 0 && m.Tokens() > 0 {
		budget := need.Window * fullPercent / 100 * m.gauge.size / m.Tokens()
		room = min(room, max(budget-m.gauge.fixed, budget/8))
	}
	return room, need.Overflowed || room < m.loose()
}

// trimOld returns the view with old results trimmed, what that looks like, and the event where its recent steps start.
func trimOld(m *Memory, share shares) (view event.View, trimmed *Memory, cut int) {
	cut = m.recentStart(share.recent)
	view = m.current()
	view.TrimBefore = max(cut, view.TrimBefore)
	if m.looseFrom(cut) > share.latest {
		view.TrimBefore = m.length
	}
	trimmed = m.under(view)
	if trimmed.looseFrom(cut) > share.latest {
		cut = m.length
	}
	return view, trimmed, cut
}

// recentStart returns the earliest reply from which on the view takes at most limit tokens, or else the latest reply.
// A cut at a reply parts no call from its result.
func (m *Memory) recentStart(limit int) int {
	start, size := m.length, 0
	for _, e := range slices.Backward(m.events) {
		if !survives(e) {
			size += weigh(e)
		}
		if e.Kind != event.KindReply {
			continue
		}
		if size > limit && start < m.length {
			break
		}
		start = e.ID
	}
	return start
}

// under returns what m would be after a condensation to view.
func (m *Memory) under(view event.View) *Memory {
	next := &Memory{}
	next.rebuild(view, m.length, m.events, m.details)
	return next
}

// loose estimates the tokens that a condensation could take out.
func (m *Memory) loose() int { return m.gauge.size - m.gauge.fixed }

func (m *Memory) looseFrom(cut int) int {
	size := 0
	for _, e := range m.events {
		if e.ID >= cut && !survives(e) {
			size += weigh(e)
		}
	}
	return size
}
