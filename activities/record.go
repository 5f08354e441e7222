package activities

import (
	"context"

	"github.com/steadyhands/steadyhands/event"
	"github.com/steadyhands/steadyhands/store"
)

// RecordInput stores a call's entries and status, and does no other work.
type RecordInput struct {
	Call
	// Abandon, if set, is why the work in hand ends and the open actions get no proper result.
	Abandon string `json:"abandon,omitempty"`
	// Running is the first of the actions that a tool may have begun.
	Running int `json:"running,omitempty"`
	// Opening, in one part or several, comes where the conversation has ended before it began.
	Opening *Opening `json:"opening,omitempty"`
}

func (a *Activities) record(ctx context.Context, in RecordInput) (out Progress, err error) {
	if in.Abandon == "" && in.Opening == nil {
		if in.Status != nil && (in.Status.State.NeedsPerson() || !in.Status.NextTry.IsZero()) {
			defer a.Host.Park(in.ID)
		}
		err = a.within(ctx, in.Call, &out, func(context.Context, *session) error { return nil })
		return out, err
	}
	live, _ := store.ReadLive(ctx, a.Store, in.ID)
	a.interrupt(in.ID)
	// The open actions get their results first, so that the log ends with the state.
	entries, status := in.Entries, in.Status
	in.Status = nil
	if last := len(entries) - 1; last >= 0 && entries[last].State != nil {
		in.Entries = entries[:last]
	}
	err = a.within(ctx, in.Call, &out, func(ctx context.Context, s *session) error {
		err := s.settleOpen(ctx, func(action event.Action) (event.Outcome, string) {
			if action.ID != in.Running {
				return event.OutcomeInterrupted, "Not run, because " + in.Abandon + "."
			}
			text := "Interrupted, because " + in.Abandon + ". It may have run wholly or in part."
			if live.Action == action.ID && live.Text != "" {
				text += " The end of its output:\n" + event.Plain(live.Text[max(len(live.Text)-4000, 0):])
			}
			return event.OutcomeInterrupted, text
		})
		if err == nil && in.Opening != nil {
			err = s.postpone(ctx, *in.Opening)
		}
		if err != nil {
			return err
		}
		out.Ledger = s.totals()
		return s.takeIn(ctx, Call{From: in.From, Entries: entries[len(in.Entries):], Status: status})
	})
	return out, err
}
