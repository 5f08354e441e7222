package sandbox

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/steadyhands/steadyhands/config"
)

// Sweep stops this home's sandboxes that are idle, dead, or whose conversation is not open.
func (m *Manager) Sweep(ctx context.Context, cfg *config.Config, open func(ctx context.Context, id string) (bool, error)) error {
	errs := []error{m.sweepStrays(ctx, cfg)}
	for _, record := range m.records() {
		isOpen, err := open(ctx, record.ID)
		switch {
		case err != nil:
		case !isOpen:
			err = m.stopIfClosed(ctx, cfg, record.ID, open)
		case cfg.Sandbox.IdleTimeout > 0:
			err = m.rest(ctx, cfg, record.ID, cfg.Sandbox.IdleTimeout)
		}
		errs = append(errs, err)
	}
	return errors.Join(errs...)
}

// stopIfClosed asks again in the sandbox's turn, since a conversation that has ended may go on at any time.
func (m *Manager) stopIfClosed(ctx context.Context, cfg *config.Config, id string, open func(context.Context, string) (bool, error)) error {
	return m.withSlot(ctx, id, func(s *slot) error {
		if isOpen, err := open(ctx, id); isOpen || err != nil {
			return err
		}
		return m.stop(ctx, s, cfg)
	})
}

// sweepStrays removes the containers with this home's label that have no record, such as a setup that was cut off.
func (m *Manager) sweepStrays(ctx context.Context, cfg *config.Config) error {
	e, err := m.engine(ctx, cfg)
	if err != nil {
		return nil // a machine without Docker has no containers
	}
	ids, err := e.list(ctx)
	if err != nil {
		return nil // nor has an engine that is down any that run
	}
	var errs []error
	for _, id := range slices.DeleteFunc(ids, m.settingUp) {
		errs = append(errs, m.withSlot(ctx, id, func(*slot) error {
			if _, found := m.readRecord(id); found {
				return nil
			}
			return e.remove(ctx, id)
		}))
	}
	return errors.Join(errs...)
}

func (m *Manager) settingUp(id string) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return strings.HasPrefix(id, setupRepository) && m.slots[id] != nil
}
