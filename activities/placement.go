package activities

import (
	"context"
	"fmt"
	"slices"

	"github.com/steadyhands/steadyhands/agents/memory"
	"github.com/steadyhands/steadyhands/event"
	"github.com/steadyhands/steadyhands/host"
	"github.com/steadyhands/steadyhands/store"
)

func wrongHost(owner string) error {
	return faultError{fault: WrongHost, details: Details{Queue: QueueOf(owner)}, error: fmt.Errorf("the sandbox is on host %s", owner)}
}

// ownerOf reads from the store which host has a conversation's sandbox.
func (a *Activities) ownerOf(ctx context.Context, id string) (string, error) {
	log, err := store.OpenLog(ctx, store.Conversation(a.Store, id))
	if err != nil {
		return "", err
	}
	view, err := memory.Load(ctx, log, log.Len())
	if err != nil {
		return "", err
	}
	return view.Ledger().Host, nil
}

// place describes where a conversation works. A delegate that has no host yet gets that of its root.
func (a *Activities) place(ctx context.Context, s *session) (host.Place, error) {
	if s.ref.Root != "" && s.memory.Ledger().Host == "" {
		owner, err := a.ownerOf(ctx, s.ref.Root)
		if err != nil {
			return host.Place{}, err
		}
		if owner != a.Host.ID() {
			return host.Place{}, wrongHost(owner)
		}
	}
	root := s.ref.root()
	return host.Place{
		ID: root, Settings: s.base.Settings, Commit: s.base.Commit, Config: s.config, Files: store.Conversation(a.Store, root),
	}, nil
}

// moment says where the log stands.
func (s *session) moment() host.Moment {
	at := host.Moment{Latest: s.memory.Len() - 1}
	for _, e := range slices.Backward(s.memory.Events()) {
		if e.Kind == event.KindResult {
			at.LastResult = e.ID
			break
		}
	}
	return at
}

// site returns a conversation's place on this host, or says which host has it. The caller calls Done.
func (a *Activities) site(ctx context.Context, s *session) (*host.Site, error) {
	if owner := s.memory.Ledger().Host; owner != a.Host.ID() {
		return nil, wrongHost(owner)
	}
	place, err := a.place(ctx, s)
	if err != nil {
		return nil, err
	}
	return a.Host.Enter(place)
}
