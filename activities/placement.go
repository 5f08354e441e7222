package activities

import (
	"context"
	"fmt"

	"github.com/steadyhands/steadyhands/agents/memory"
	"github.com/steadyhands/steadyhands/host"
	"github.com/steadyhands/steadyhands/store"
)

func wrongHost(owner string) error {
	return faultError{fault: WrongHost, details: Details{Queue: QueueOf(owner)}, error: fmt.Errorf("the sandbox is on host %s", owner)}
}

// memoryOf reads from the store a conversation whose session is not at hand.
func (a *Activities) memoryOf(ctx context.Context, id string) (*memory.Memory, error) {
	log, err := store.OpenLog(ctx, store.Conversation(a.Store, id))
	if err != nil {
		return nil, err
	}
	return memory.Load(ctx, log, log.Len())
}

// ownerOf reads from the store which host has a conversation's sandbox.
func (a *Activities) ownerOf(ctx context.Context, id string) (string, error) {
	view, err := a.memoryOf(ctx, id)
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
