package activities

import (
	"context"
	"slices"

	"github.com/steadyhands/steadyhands/agents/memory"
	"github.com/steadyhands/steadyhands/event"
	"github.com/steadyhands/steadyhands/host"
)

// moment says where the log stands.
func (s *session) moment() host.Moment { return momentOf(s.memory) }

func momentOf(view *memory.Memory) host.Moment {
	at := host.Moment{Latest: view.Len() - 1}
	for _, e := range slices.Backward(view.Events()) {
		if e.Kind == event.KindResult {
			at.LastResult = e.ID
			break
		}
	}
	return at
}

// wakingMoment dates what a user edited before sending a message to that message, so that a rewind to it keeps both.
func (s *session) wakingMoment() host.Moment {
	at := s.moment()
	if s.unread() {
		at.Latest = s.memory.LastMessage()
	}
	return at
}

// wakeSite lets the checkpoints catch up during a step, if this host has the sandbox. Otherwise the next write does.
func (a *Activities) wakeSite(ctx context.Context, s *session) {
	if s.ref.Root != "" || s.memory.Ledger().Host != a.Host.ID() {
		return
	}
	if place, err := a.place(ctx, s); err == nil {
		a.Host.Wake(place, s.wakingMoment())
	}
}

// snapshotAtStart keeps the files as a conversation finds them. A delegate's go to its root's checkpoints.
func (a *Activities) snapshotAtStart(ctx context.Context, s *session, site *host.Site) error {
	if s.ref.Root == "" {
		site.WarmUp(s.wakingMoment())
		return nil
	}
	root, err := a.memoryOf(ctx, s.ref.Root)
	if err != nil {
		return err
	}
	if owner := root.Ledger().Host; owner != a.Host.ID() {
		return wrongHost(owner)
	}
	reply, _ := root.Open()
	return site.BeforeDelegates(ctx, reply, momentOf(root))
}
