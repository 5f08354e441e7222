package activities

import (
	"context"
	"slices"

	"github.com/steadyhands/steadyhands/agents/memory"
	"github.com/steadyhands/steadyhands/event"
)

// RewindInput takes the model's view, and with Files the workspace too, back to just after an event.
type RewindInput struct {
	Call
	To    int    `json:"to"`
	Note  string `json:"note"`
	Files bool   `json:"files,omitempty"`
}

func (a *Activities) rewind(ctx context.Context, in RewindInput) (out Progress, err error) {
	err = a.within(ctx, in.Call, &out, func(ctx context.Context, s *session) error {
		written, err := s.since(ctx, in.From)
		if err == nil && !slices.ContainsFunc(written, func(e event.Event) bool { return e.Kind == event.KindRewind }) {
			err = a.goBack(ctx, s, in)
		}
		if err == nil {
			out.Plan = s.plan()
		}
		return err
	})
	return out, err
}

func (a *Activities) goBack(ctx context.Context, s *session, in RewindInput) error {
	if !in.Files {
		in.To = max(in.To, s.memory.LastMessage()) // only a user may take back what a user said
	}
	if in.To >= s.memory.Len() {
		return fatalf("there is no event %d to rewind to; the last is %d", in.To, s.memory.Len()-1)
	}
	rewind, err := memory.Rewind(ctx, s.log, s.memory, in.To, in.Note)
	if err != nil {
		return err
	}
	if rewind.View.Files = in.Files; in.Files {
		site, err := a.site(ctx, s)
		if err != nil {
			return err
		}
		defer site.Done()
		if err := site.Restore(ctx, in.To, s.moment()); err != nil {
			return err
		}
	}
	_, err = s.append(ctx, rewind)
	return err
}
