package activities

import (
	"context"
	"fmt"
	"strings"

	"github.com/steadyhands/steadyhands/agents/memory"
	"github.com/steadyhands/steadyhands/event"
	"github.com/steadyhands/steadyhands/host"
	"github.com/steadyhands/steadyhands/store"
)

const movedNote = "The machine that held your sandbox was lost, and the conversation has moved to another. The workspace " +
	"was restored from its last checkpoint, so the changes of your latest step may be missing. Running processes, the shell's " +
	"directory and variables, your git commits, ignored files and all outside the workspace are gone. Check before you go on."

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

// takeOver makes this host the sandbox's owner. The placement is the fence: a former owner that comes back cannot
// append without first reading it.
func (a *Activities) takeOver(ctx context.Context, s *session, site *host.Site, former string) error {
	// Only the former host's journal knows whether an open action began, so none of them may run here.
	if err := s.settleOpen(ctx, unknownBecause("the machine that was to run it is gone")); err != nil {
		return err
	}
	placement, news := event.Placement{Host: a.Host.ID()}, event.Event{Kind: event.KindNote}
	if former != "" {
		news.Text = movedNote
	}
	known := s.memory.Folders()
	if here := site.Folders(known.Outputs); here != known {
		placement.Folders = here
	}
	// The system message still names the old workspace, so this has to stay in view as long as that does.
	if here := site.Sandbox.Workspace(); here != known.Workspace {
		news.Pinned, news.Text = true, strings.TrimSpace(fmt.Sprintf(
			"%s The workspace is now %s. Earlier messages name %s, which is no longer yours: change nothing there.", news.Text, here, known.Workspace))
	}
	if news.Text != "" && s.memory.Last().Text != news.Text {
		if _, err := s.append(ctx, news); err != nil {
			return err
		}
	}
	_, err := s.append(ctx, event.Event{Kind: event.KindPlacement, Placement: &placement})
	return err
}
