package host

import (
	"context"
	"errors"
	"time"
)

const (
	// restAfter is how long a parked conversation keeps its container, so that a prompt answer finds it up.
	restAfter = 15 * time.Second
	// idleSweep is how often sandboxes are looked for while none is known to be up.
	idleSweep = 5 * time.Minute
)

// Park says that a conversation waits. It no longer counts towards the host's limit, and its sandbox soon rests.
func (h *Host) Park(id string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if site := h.sites[id]; site != nil && site.users == 0 {
		site.parked, site.spared, site.used = true, false, time.Now()
	}
}

// Dismiss ends the commands of a delegate that has ended.
func (h *Host) Dismiss(ctx context.Context, place Place, delegate string) error {
	return h.sandboxes.Open(h.spec(place)).Interrupt(ctx, delegate)
}

// Leave ends all that a conversation runs, takes its last snapshot if it had settled here, and frees its folder.
func (h *Host) Leave(ctx context.Context, place Place, settled bool, at Moment) error {
	site := h.seat(place)
	defer h.forget(place.ID)
	site.snapshots.warming.Wait()
	if !settled || !h.owns(place) {
		return h.unclaim(place)
	}
	stopErr := h.sandboxes.Stop(ctx, site.spec)
	site.snapshots.turn.Lock()
	defer site.snapshots.turn.Unlock()
	if err := errors.Join(stopErr, site.snapshots.catchUp(ctx, at)); err != nil {
		return err // the retry needs the claim, which is stale once the workflow has closed
	}
	return h.unclaim(place)
}

// unused returns the sites whose sandboxes should rest now, and drops those that have been idle for long.
func (h *Host) unused() (resting []*Site, dropped []string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for id, site := range h.sites {
		switch since := time.Since(site.used); {
		case site.users > 0:
		case since > site.spec.Config.Sandbox.IdleTimeout:
			resting, dropped = append(resting, site), append(dropped, id)
			delete(h.sites, id)
		case site.parked && !site.spared && since > restAfter:
			resting, site.spared = append(resting, site), true
		}
	}
	return resting, dropped
}

// Tidy rests the sandboxes of conversations that wait, and stops those that are not wanted any more. It calls
// gone for each of those, and for each conversation that has been idle for sandbox.idle_timeout.
func (h *Host) Tidy(ctx context.Context, wanted func(context.Context, string) (bool, error), gone func(id string)) (err error) {
	resting, dropped := h.unused()
	for _, id := range dropped {
		gone(id)
	}
	for _, site := range resting {
		site.snapshots.close()
		err = errors.Join(err, h.sandboxes.Rest(ctx, site.spec))
	}
	if h.sandboxes.Running() == 0 && time.Since(h.swept) < idleSweep {
		return err
	}
	h.swept = time.Now()
	return errors.Join(err, h.sandboxes.Sweep(ctx, h.config, func(ctx context.Context, id string) (bool, error) {
		keep, err := wanted(ctx, id)
		if err == nil && !keep {
			h.forget(id)
			gone(id)
		}
		return keep, err
	}))
}
