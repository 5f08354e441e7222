package event

import "cmp"

// View says what the model sees from here on. It is complete in itself: a worker that takes a conversation
// over reads the latest View, the events that it keeps, and those after it.
type View struct {
	// Keep lists the earlier events that are still shown, in order.
	Keep []Span `json:"keep"`
	// Summary stands in for the events left out.
	Summary string `json:"summary,omitempty"`
	// TrimBefore is the event before which results are shown without their bodies.
	TrimBefore int `json:"trim_before,omitempty"`
	// Refused lists the events whose images are left out, because a provider would not take them.
	Refused []int `json:"refused,omitempty"`
	// To is the event that a rewind went back to.
	To int `json:"to,omitempty"`
	// Files is set where a rewind took the workspace back too.
	Files bool `json:"files,omitempty"`
	// Ledger is the ledger just before this event.
	Ledger Ledger `json:"ledger"`
}

// Span is the events from From up to, but not including, To.
type Span struct {
	From int `json:"from"`
	To   int `json:"to"`
}

// Ledger is what a log adds up to.
type Ledger struct {
	// Local is what this conversation's own agent has used. Total adds its delegates.
	Local      Metrics `json:"local"`
	Total      Metrics `json:"total"`
	LastAction int     `json:"last_action,omitempty"`
	Plan       []Task  `json:"plan,omitempty"`
	Host       string  `json:"host,omitempty"`
	// Folders is set once a placement has replaced those of the System event.
	Folders Folders `json:"folders,omitzero"`
}

// Apply adds the next event to the ledger.
func (l *Ledger) Apply(e Event) {
	if e.View != nil {
		*l = e.View.Ledger
	}
	if e.Spend != nil {
		l.Total = l.Total.Plus(*e.Spend)
		if e.Kind != KindResult {
			l.Local = l.Local.Plus(*e.Spend)
		}
	}
	switch {
	case e.Reply != nil && len(e.Reply.Actions) > 0:
		l.LastAction = e.Reply.Actions[len(e.Reply.Actions)-1].ID
	case e.Result != nil && e.Result.Plan != nil:
		l.Plan = e.Result.Plan
	case e.Placement != nil:
		l.Host, l.Folders = e.Placement.Host, cmp.Or(e.Placement.Folders, l.Folders)
	}
}
