package activities

import (
	"cmp"
	"context"
	"errors"

	"github.com/steadyhands/steadyhands/host"
	"github.com/steadyhands/steadyhands/sandbox"
)

// PrepareInput asks for a conversation's sandbox and agent to be made ready.
type PrepareInput struct {
	Call
	Task string `json:"task,omitempty"`
	Seed Seed   `json:"seed,omitempty"`
	// Move takes the sandbox from a host that is lost.
	Move bool `json:"move,omitempty"`
}

// PrepareOutput says what was chosen.
type PrepareOutput struct {
	Progress
	Workspace string `json:"workspace"`
	Model     string `json:"model,omitempty"`
}

func (a *Activities) prepare(ctx context.Context, in PrepareInput) (out PrepareOutput, err error) {
	err = a.within(ctx, in.Call, &out.Progress, func(ctx context.Context, s *session) error {
		owner := s.memory.Ledger().Host
		arriving := owner != a.Host.ID()
		if arriving && owner != "" && !in.Move {
			return wrongHost(owner)
		}
		if err := s.requireSecrets(); err != nil {
			return err
		}
		place, err := a.place(ctx, s)
		if err != nil {
			return err
		}
		live := a.liveText(ctx, s, 0)
		defer live.stop()
		site, err := a.Host.Settle(ctx, place, host.Arrival{
			Fresh: arriving && s.ref.Root == "", Delegate: s.ref.Root != "", IsOpen: a.isOpen,
			Progress: func(line string) { live.set(line) },
		})
		if errors.Is(err, sandbox.ErrNoEngine) && !a.Trusted {
			// In a fleet that is no end: the engine may be restarting, and another host may take the retry.
			return errors.New(err.Error())
		} else if err != nil {
			return err
		}
		defer site.Done()
		if s.ref.Root == "" {
			s.base.Settings.Image, s.base.Commit = site.Image, cmp.Or(s.base.Commit, site.Commit)
		}
		s.base.Status.Workspace = site.Workspace
		if owner == "" && s.base.Origin == in.Origin && (in.Task != "" || in.Seed != "" || s.ref.Root != "") {
			if err := a.begin(ctx, s, site, in); err != nil {
				return err
			}
		}
		if err := s.takeInPostponed(ctx); err != nil {
			return err
		}
		if err := s.save(ctx); err != nil {
			return err
		}
		if arriving {
			if err := a.takeOver(ctx, s, site, owner); err != nil {
				return err
			}
		}
		// Also on a retry, which finds the placement stored. An open action is that of an owner that came back in time.
		if _, open := s.memory.Open(); in.Move && owner != "" && len(open) == 0 {
			if err := site.TakeOver(ctx, s.moment()); err != nil {
				return err
			}
		}
		if err := a.snapshotAtStart(ctx, s, site); err != nil {
			return err
		}
		out.Workspace, out.Model, out.Ledger = site.Workspace, s.base.Status.Model, s.totals()
		return nil
	})
	return out, err
}
