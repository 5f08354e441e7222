package sandbox

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/steadyhands/steadyhands/config"
	"github.com/steadyhands/steadyhands/sandbox/runner/wire"
)

const startTimeout = 2 * time.Minute

// launch is a sandbox that is ready to be started.
type launch struct {
	setup    wire.Setup
	censuses []census
	start    func(ctx context.Context) (io.ReadWriteCloser, error)
}

// connect returns the link to a sandbox, which it starts if need be.
func (m *Manager) connect(ctx context.Context, spec Spec) (l *link, err error) {
	err = m.withSlot(ctx, spec.ID, func(s *slot) error {
		if !s.link.alive() {
			if err := ctx.Err(); err != nil {
				return err
			}
			if _, err := m.reattach(ctx, s, spec.Config); err != nil {
				return err
			}
		}
		if !s.link.alive() {
			if err := m.start(ctx, s, spec); err != nil {
				return err
			}
		}
		l = s.link
		return nil
	})
	return l, err
}

// reattach returns the link to a sandbox if that is running, or else nil.
func (m *Manager) reattach(ctx context.Context, s *slot, cfg *config.Config) (*link, error) {
	if s.link.alive() {
		return s.link, nil
	}
	record, found := m.readRecord(s.id)
	if !found {
		return nil, nil
	}
	where, err := m.placeOf(ctx, record, cfg)
	if err != nil {
		return nil, err
	}
	// A runner that is dying still lets a worker attach. The second try finds it gone.
	for range 2 {
		var stream io.ReadWriteCloser
		if stream, err = where.attach(ctx, s.id); err == nil && stream != nil {
			err = m.adopt(ctx, s, stream, record)
		}
		if err == nil && stream != nil {
			return s.link, nil
		}
		if err == nil || ctx.Err() != nil {
			return nil, err
		}
		if errors.Is(err, context.DeadlineExceeded) { // it runs, and is deaf
			return nil, where.remove(ctx, s.id)
		}
	}
	return nil, err
}

func (m *Manager) adopt(ctx context.Context, s *slot, stream io.ReadWriteCloser, r record) error {
	l, err := greet(ctx, stream, r)
	if err != nil {
		return err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if s.link = l; m.closed {
		l.close(errDetached)
		return errDetached
	}
	return nil
}

func (m *Manager) start(ctx context.Context, s *slot, spec Spec) error {
	if err := validate(spec); err != nil {
		return err
	}
	if err := m.folders(spec.ID).create(); err != nil {
		return err
	}
	// What a sandbox that died has left must not pass for the user's own in the next census.
	if err := m.clear(ctx, s, spec.Config); err != nil {
		return err
	}
	plan := m.planContainer
	if spec.local() {
		plan = m.planLocal
	}
	launch, err := plan(ctx, spec)
	if err != nil {
		return err
	}
	r := record{ID: spec.ID, Local: spec.local(), Engine: engineHost(spec.Config), Setup: launch.setup, Censuses: launch.censuses}
	if err := m.writeRecord(r); err != nil {
		return err
	}
	// A start that was cut short could leave a container that appears after the Stop that was meant to remove it.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), startTimeout)
	defer cancel()
	stream, err := launch.start(ctx)
	if err == nil {
		err = m.adopt(ctx, s, stream, r)
	}
	if err != nil {
		return errors.Join(fmt.Errorf("start the sandbox: %w", err), m.clear(ctx, s, spec.Config))
	}
	return nil
}
