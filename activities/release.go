package activities

import (
	"context"
)

// release ends a conversation's processes, and takes its last checkpoint.
func (a *Activities) release(ctx context.Context, in Call) (out Progress, err error) {
	a.interrupt(in.ID)
	err = a.within(ctx, in, &out, func(ctx context.Context, s *session) error {
		owner := s.memory.Ledger().Host
		if owner != "" && owner != a.Host.ID() {
			return wrongHost(owner)
		}
		place, err := a.place(ctx, s)
		if err != nil {
			return err
		}
		if s.ref.Root != "" {
			return a.Host.Dismiss(ctx, place, s.ref.ID)
		}
		a.mcp.Release(s.ref.ID)
		return a.Host.Leave(ctx, place, owner != "", s.moment())
	})
	return out, err
}
