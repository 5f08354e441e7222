package activities

import (
	"context"
	"errors"
	"fmt"
	"time"

	"go.temporal.io/sdk/activity"

	"github.com/steadyhands/steadyhands/llm"
	"github.com/steadyhands/steadyhands/store"
)

const (
	// surelyCurrent is how long after Temporal's word an attempt cannot have been replaced, with room for clocks that differ.
	surelyCurrent = HeartbeatTimeout / 2
	// freshLook is how long a look at the log may take and still count, and maxLooks how often it is tried.
	freshLook = time.Second
	maxLooks  = 3
)

var errOvertaken = errors.New("another attempt has gone on with the conversation")

// attempt is one try of an activity. A worker that was frozen or cut off goes on with attempts that Temporal has long
// replaced, and would buy a step that nobody asked for, store an old status or stop a sandbox that is in use again.
type attempt struct {
	temporal Service
	token    []byte
	retry    bool
	// started is by Temporal's clock, which also counts a freeze before the task was taken up, and received by ours.
	started, received time.Time
	// unheard is closed once a heartbeat has failed.
	unheard <-chan struct{}
}

func (a *Activities) attemptOf(ctx context.Context) attempt {
	info := activity.GetInfo(ctx)
	return attempt{
		temporal: a.Temporal, token: info.TaskToken, retry: info.Attempt > 1,
		started: info.StartedTime, received: time.Now(), unheard: ctx.Done(),
	}
}

// isOld reports whether there has been time to replace the attempt.
func (t attempt) isOld() bool {
	return max(time.Since(t.started), time.Since(t.received)) > surelyCurrent
}

// checkCurrent asks Temporal whether it still waits for the attempt.
func (t attempt) checkCurrent(ctx context.Context) error {
	if err := t.temporal.RecordActivityHeartbeat(ctx, t.token); err != nil {
		return fmt.Errorf("checking that this attempt is the current one: %w", err)
	}
	return nil
}

// maySend decides at the last moment whether a request to the model goes out. A young first attempt has no rival,
// and asks nobody. Temporal's silence is no reason to hold back.
func (t attempt) maySend(ctx context.Context, log *store.Log) error {
	if t.isOld() {
		briefly, cancel := context.WithTimeout(ctx, freshLook)
		defer cancel()
		if isNotFound(t.checkCurrent(briefly)) {
			return errOvertaken
		}
	} else if !t.retry {
		return nil
	}
	for range maxLooks {
		asked := time.Now()
		if behind, err := log.Behind(ctx); behind {
			return errOvertaken
		} else if err != nil || time.Since(asked) < freshLook {
			return err
		}
	}
	return nil
}

// awaitOvertaking returns true once the log has no room for the attempt's reply, and false once ctx is done. To have
// been replaced is not enough: the retry may be waiting for this very reply.
func (t attempt) awaitOvertaking(ctx context.Context, log *store.Log) bool {
	select {
	case <-t.unheard:
	case <-ctx.Done():
	}
	for ctx.Err() == nil {
		if behind, _ := log.Behind(ctx); behind {
			return true
		}
		select {
		case <-time.After(HeartbeatInterval):
		case <-ctx.Done():
		}
	}
	return false
}

// fencedModel buys nothing for an attempt that has been overtaken.
type fencedModel struct {
	llm.Model
	session *session
}

// Complete implements llm.Model.
func (m fencedModel) Complete(ctx context.Context, request llm.Request) (llm.Response, error) {
	attempt, log := m.session.attempt, m.session.log
	ctx, abort := context.WithCancelCause(ctx)
	defer abort(nil)
	guarded := llm.WithBeforeSend(ctx, func() error {
		err := attempt.maySend(ctx, log)
		if err != nil {
			abort(err)
		}
		return err
	})
	go func() {
		if attempt.awaitOvertaking(ctx, log) {
			abort(errOvertaken)
		}
	}()
	response, err := m.Model.Complete(guarded, request)
	if err != nil && ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	return response, err
}
