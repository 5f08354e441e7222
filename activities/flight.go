package activities

import (
	"context"
	"errors"
	"time"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/worker"
)

// HeartbeatInterval is how often a running activity reports, and so how soon it hears that it was cancelled.
const HeartbeatInterval = 1500 * time.Millisecond

// fly heartbeats until land is called, and returns the context to work in. Temporal's own context ends when a
// heartbeat merely fails, which would throw away a paid model call each time the server stalls. This one ends only
// when the work is no longer wanted: it was cancelled, its workflow has closed, or the worker is going down.
func (a *Activities) fly(attempt context.Context, id string) (work context.Context, land context.CancelFunc) {
	work, land = context.WithCancel(context.WithoutCancel(attempt))
	go func() {
		interval := HeartbeatInterval
		if a.Trusted {
			interval *= 2 // a lone worker hears of a stop directly, and each heartbeat is a synced write
		}
		ticker := time.NewTicker(interval)
		defer ticker.Stop()
		for ended := attempt.Done(); ; {
			select {
			case <-work.Done():
				return
			case <-ticker.C:
				activity.RecordHeartbeat(work)
			case <-ended:
				ended = nil
			}
			if attempt.Err() != nil && work.Err() == nil && a.unwanted(work, id, context.Cause(attempt)) {
				land()
			}
		}
	}()
	return work, land
}

func (a *Activities) unwanted(ctx context.Context, id string, cause error) bool {
	if temporal.IsCanceledError(cause) || errors.Is(cause, worker.ErrWorkerShutdown) {
		return true
	}
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	open, err := a.isOpen(ctx, id)
	return err == nil && !open
}

// untilShutdown ends as soon as the worker begins to drain. It suits work that the next worker can reattach to.
func untilShutdown(ctx context.Context) (context.Context, context.CancelFunc) {
	draining := activity.GetWorkerStopChannel(ctx)
	ctx, cancel := context.WithCancel(ctx)
	go func() {
		select {
		case <-draining:
			cancel()
		case <-ctx.Done():
		}
	}()
	return ctx, cancel
}
