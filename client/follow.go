package client

import (
	"context"
	"errors"
	"io/fs"
	"iter"
	"time"

	"github.com/steadyhands/steadyhands/event"
	"github.com/steadyhands/steadyhands/store"
)

const (
	fastestPoll = 25 * time.Millisecond
	slowestPoll = time.Second
	// quietSpell is how long the log may be silent before the workflow is asked what it waits for.
	quietSpell = time.Second
	readBatch  = 500
)

// Update is one piece of news. Exactly one field is set.
type Update struct {
	// Event is the log's next event. None is left out or repeated.
	Event *event.Event
	// Live is all the text so far of the reply or command in progress. It replaces the Live before it, and the
	// next Event replaces it in turn. It shrinks when a model call is tried again.
	Live *store.Live
	// Status is sent when the state, its reason or the pending action changes.
	Status *event.Status
}

// Until says when to stop following.
type Until int

// The points at which following can stop.
const (
	// Settled is when the conversation has ended or waits for a person.
	Settled Until = iota
	// Ended is when its workflow has closed and its sandbox is down.
	Ended
	// Forever follows a conversation through its ends and new beginnings, until the context is done.
	Forever
)

// Follow yields a conversation's events from the given number on, with its live text and its status. The last
// update is the status at which it stopped. It outlasts restarts of Temporal and outages of the store. A negative
// number, or a store that the worker does not share, leaves only the statuses.
func (c *Client) Follow(ctx context.Context, id string, from int, until Until) iter.Seq2[Update, error] {
	return func(yield func(Update, error) bool) {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		f := &follower{client: c, id: id, next: from, until: until, yield: yield, closed: make(chan outcome, 1)}
		if err := f.follow(ctx); err != nil && !errors.Is(err, errEnough) {
			yield(Update{}, err)
		}
	}
}

// Wait returns a conversation's status once it has got as far as until.
func (c *Client) Wait(ctx context.Context, id string, until Until) (status event.Status, err error) {
	for update, err := range c.Follow(ctx, id, -1, until) {
		if err != nil {
			return status, err
		}
		status = *update.Status
	}
	return status, nil
}

var errEnough = errors.New("the follower has had enough")

type outcome struct {
	status event.Status
	err    error
}

type follower struct {
	client *Client
	id     string
	next   int
	until  Until
	yield  func(Update, error) bool
	closed chan outcome

	log    *store.Log
	live   store.Live
	status event.Status
	// askAt is when the workflow is next asked for its status.
	askAt time.Time
}

func (f *follower) follow(ctx context.Context) error {
	if f.until != Forever {
		go f.awaitClose(ctx)
	}
	for {
		began := time.Now()
		if err := f.catchUp(ctx); err != nil {
			return err
		}
		pause := min(max(10*time.Since(began), fastestPoll, f.client.Pace), slowestPoll)
		if time.Now().After(f.askAt) && len(f.closed) == 0 {
			if err := f.ask(ctx); err != nil {
				return err
			}
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case end := <-f.closed:
			if end.err != nil {
				return end.err
			}
			return f.finish(ctx, end.status)
		case <-time.After(pause):
		}
	}
}

func (f *follower) awaitClose(ctx context.Context) {
	for ctx.Err() == nil {
		status, err := f.client.result(ctx, f.id)
		if _, damaged := errors.AsType[*store.DamageError](err); err == nil || damaged || errors.Is(err, ErrNotFound) {
			f.closed <- outcome{status, err}
			return
		}
		time.Sleep(200 * time.Millisecond)
	}
}

func (f *follower) send(update Update) error {
	if !f.yield(update, nil) {
		return errEnough
	}
	return nil
}

// catchUp yields what the store holds that is new. Only damage is an error: other faults pass.
func (f *follower) catchUp(ctx context.Context) error {
	err := f.readLog(ctx)
	if _, damaged := errors.AsType[*store.DamageError](err); damaged && f.next >= 0 || errors.Is(err, errEnough) {
		return err
	}
	if err != nil || f.next < 0 {
		return nil
	}
	live, _ := store.ReadLive(ctx, f.client.Store, f.id)
	if live.After != f.next {
		live = store.Live{After: f.next}
	}
	if live == f.live || live.Text == "" && (f.live.Text == "" || f.live.After != f.next) {
		return nil
	}
	f.live = live
	return f.send(Update{Live: &live})
}

func (f *follower) readLog(ctx context.Context) (err error) {
	var fresh []event.Event
	if f.log == nil {
		if f.log, err = store.OpenLog(ctx, f.client.Files(f.id)); errors.Is(err, fs.ErrNotExist) {
			return fs.ErrNotExist
		}
	} else {
		fresh, err = f.log.Refresh(ctx)
	}
	if err != nil {
		return err
	}
	for _, e := range fresh {
		if e.State != nil {
			f.askAt = time.Time{}
		} else if !f.askAt.IsZero() {
			f.askAt = time.Now().Add(quietSpell)
		}
	}
	for f.next >= 0 && f.next < f.log.Len() {
		events := fresh
		if len(fresh) == 0 || fresh[0].ID != f.next {
			if events, err = f.log.Read(ctx, f.next, min(f.next+readBatch, f.log.Len())); err != nil {
				return err
			}
		}
		for i := range events {
			f.next++
			if err := f.send(Update{Event: &events[i]}); err != nil {
				return err
			}
		}
	}
	return nil
}

// ask yields the status if it has changed, and ends the following if the conversation has settled.
func (f *follower) ask(ctx context.Context) error {
	f.askAt = time.Now().Add(quietSpell)
	status, open, err := f.client.query(ctx, f.id)
	if !open && f.until == Forever {
		status, err = f.client.Status(ctx, f.id)
	}
	switch {
	case errors.Is(err, ErrNotFound):
		return err
	case err != nil || status.State == "":
		return nil
	case f.until == Settled && unanswered(status):
		return f.finish(ctx, status)
	case f.until != Forever && status.State.Ended(), sameNews(status, f.status):
		return nil
	}
	f.status = status
	return f.send(Update{Status: &status})
}

// unanswered leaves out the moment in which the workflow has taken an answer but not yet left its waiting state.
func unanswered(status event.Status) bool {
	switch status.State {
	case event.AwaitingConfirmation:
		return status.Pending != nil
	case event.AwaitingInput:
		return status.Queued == 0
	}
	return status.State.NeedsPerson()
}

func sameNews(a, b event.Status) bool {
	return a.State == b.State && a.Reason == b.Reason && a.Hint == b.Hint && a.Iteration == b.Iteration && a.Queued == b.Queued
}

func (f *follower) finish(ctx context.Context, status event.Status) error {
	if err := f.catchUp(ctx); err != nil && (status.State != event.Error || errors.Is(err, errEnough)) {
		return err
	}
	_ = f.send(Update{Status: &status})
	return errEnough
}
