package stuck

import (
	"fmt"

	"github.com/steadyhands/steadyhands/config"
	"github.com/steadyhands/steadyhands/event"
)

// The types of loop, as OpenHands names them.
const (
	RepeatingResult = "repeating_action_observation"
	RepeatingError  = "repeating_action_error"
	Monologue       = "monologue"
	Cycle           = "repeating_action_observation_pattern"
	ContextWindow   = "context_window_error"
)

const longestCycle = 8

// Detector counts repeats as they come, so neither its size nor its cost depends on the thresholds or on the
// conversation's length. Its zero value is ready, and it is carried as JSON.
type Detector struct {
	// Recent holds the latest marks, the newest first.
	Recent []Mark `json:"recent,omitempty"`
	// Periods[i] is the run of marks that repeat with period i+1, its first round included.
	Periods       [longestCycle]Run `json:"periods,omitzero"`
	Errors        Run               `json:"errors,omitzero"`
	Condensations Run               `json:"condensations,omitzero"`
}

// Run is a stretch of marks that ends with the latest.
type Run struct {
	Start  int `json:"s,omitempty"`
	Length int `json:"n,omitempty"`
}

func (r *Run) extend(m Mark) {
	if r.Length == 0 {
		r.Start = m.Event
	}
	r.Length++
}

// Reset forgets everything. A user's message calls for it; a note of our own does not.
func (d *Detector) Reset() { *d = Detector{} }

// Observe takes the next mark.
func (d *Detector) Observe(m Mark) {
	switch m.Kind {
	case KindCondensation:
		d.Condensations.extend(m)
	case KindWait:
		d.Condensations = Run{}
		// Waiting right after a start belongs to that start, which may be one of many. Any other wait makes
		// it reasonable to look at the same thing again.
		if len(d.Recent) > 0 && d.Recent[0].Kind != KindStart {
			d.Reset()
		}
	case KindResult, KindStart, KindMessage:
		d.Condensations = Run{}
		d.countErrors(m)
		d.countPeriods(m)
	}
}

func (d *Detector) countErrors(m Mark) {
	if !m.Error || len(d.Recent) == 0 || d.Recent[0].Action != m.Action {
		d.Errors = Run{}
	}
	if m.Error {
		d.Errors.extend(m)
	}
}

func (d *Detector) countPeriods(m Mark) {
	recent := append([]Mark{m}, d.Recent...)
	for i := range d.Periods {
		if period := i + 1; period < len(recent) && !m.repeats(recent[period]) {
			d.Periods[i] = Run{Start: recent[i].Event, Length: period}
		} else {
			d.Periods[i].extend(m)
		}
	}
	d.Recent = recent[:min(len(recent), longestCycle)]
}

// Check returns the loop that the agent is in, or nil. A threshold below 2 switches its scenario off.
func (d *Detector) Check(limits config.Stuck) *event.Loop {
	same := d.Periods[0]
	kind, limit := RepeatingResult, limits.Repeats
	if len(d.Recent) > 0 && d.Recent[0].Kind == KindMessage {
		kind, limit = Monologue, limits.Monologue
	}
	if loop := same.loop(kind, 1, limit); loop != nil {
		return loop
	}
	if loop := d.Errors.loop(RepeatingError, 1, limits.Errors); loop != nil {
		return loop
	}
	// One mark over and over fits every period, and has a threshold of its own.
	for period := max(same.Length+1, 2); period <= longestCycle; period++ {
		if loop := d.Periods[period-1].loop(Cycle, period, limits.Cycles); loop != nil {
			return loop
		}
	}
	return d.Condensations.loop(ContextWindow, 1, limits.Condensations)
}

func (r Run) loop(kind string, period, limit int) *event.Loop {
	if limit < 2 || r.Length/period < limit {
		return nil
	}
	return &event.Loop{Type: kind, Repeats: r.Length / period, Start: r.Start}
}

var descriptions = map[string]string{
	RepeatingResult: "the same action gave the same result %d times in a row",
	RepeatingError:  "the same action ended in an error %d times in a row",
	Monologue:       "%d messages in a row came without any action",
	Cycle:           "the same sequence of actions gave the same results %d times in a row",
	ContextWindow:   "the history was condensed %d times in a row without a step getting through",
}

// Describe says what is being repeated, as a clause for the model and for people.
func Describe(loop event.Loop) string {
	format, ok := descriptions[loop.Type]
	if !ok {
		format = "the same thing happened %d times in a row"
	}
	return fmt.Sprintf(format, loop.Repeats)
}
