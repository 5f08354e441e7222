package sandbox

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/steadyhands/steadyhands/config"
	"github.com/steadyhands/steadyhands/sandbox/runner/wire"
)

// How long a runner gets to end its commands and note that in the journal. A container is then removed by force,
// which the host's processes cannot be.
const (
	containerPatience = 600 * time.Millisecond
	localPatience     = 10 * time.Second
)

// Rest stops a sandbox unless a process lives in it. It starts again when it is next used.
func (m *Manager) Rest(ctx context.Context, spec Spec) error {
	return m.rest(ctx, spec.Config, spec.ID, 0)
}

func (m *Manager) rest(ctx context.Context, cfg *config.Config, id string, idleFor time.Duration) error {
	return m.withSlot(ctx, id, func(s *slot) error {
		link, err := m.reattach(ctx, s, cfg)
		if err != nil {
			return err
		}
		if link != nil {
			ctx, cancel := context.WithTimeout(ctx, helloTimeout)
			defer cancel()
			reply, err := link.request(ctx, wire.Request{Op: wire.OpRest, IdleFor: idleFor}, nil)
			if err != nil || !reply.Exiting {
				return err
			}
			link.close(errLost)
		}
		return m.clear(ctx, s, cfg)
	})
}

// Stop ends all of a sandbox's processes and removes its container. The journal and $HOME stay.
func (m *Manager) Stop(ctx context.Context, spec Spec) error {
	return m.withSlot(ctx, spec.ID, func(s *slot) error { return m.stop(ctx, s, spec.Config) })
}

func (m *Manager) stop(ctx context.Context, s *slot, cfg *config.Config) error {
	record, _ := m.readRecord(s.id)
	patience := containerPatience
	if record.Local {
		patience = localPatience
	}
	polite, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	link, err := m.reattach(polite, s, cfg)
	if link != nil {
		link.stopping.Store(true)
		_, err = link.request(polite, wire.Request{Op: wire.OpShutdown}, nil)
		link.close(errDetached)
	}
	if record.Local && err != nil && !errors.Is(err, errDetached) {
		return fmt.Errorf("stop the sandbox: %w", err)
	}
	return m.clear(ctx, s, cfg)
}

// clear removes what is left of a sandbox that is to run no longer.
func (m *Manager) clear(ctx context.Context, s *slot, cfg *config.Config) error {
	record, found := m.readRecord(s.id)
	if !found {
		return nil
	}
	where, err := m.placeOf(ctx, record, cfg)
	if err == nil {
		err = where.remove(ctx, s.id)
	}
	if err == nil {
		err = m.disarmAll(ctx, record.Censuses)
	}
	if err != nil {
		return fmt.Errorf("stop the sandbox: %w", err)
	}
	return os.RemoveAll(m.recordPath(s.id))
}

// Remove stops a sandbox, and deletes its journal, its $HOME and its outputs.
func (m *Manager) Remove(ctx context.Context, cfg *config.Config, id string) error {
	return m.withSlot(ctx, id, func(s *slot) error {
		if err := m.stop(ctx, s, cfg); err != nil {
			return err
		}
		return RemoveAll(m.folders(id).root)
	})
}
