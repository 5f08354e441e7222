package cli

import (
	"context"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/steadyhands/steadyhands/client"
	"github.com/steadyhands/steadyhands/event"
	"github.com/steadyhands/steadyhands/internal/cli/display"
)

// statusOnly in place of an event's number shows no events.
const statusOnly = -1

// watch shows one conversation as it goes.
type watch struct {
	*session
	id string
	// next is the first event that has not been shown.
	next       int
	transcript *display.Transcript
	delegates  []*delegateLog
	// followUps offers to go on once the conversation has ended.
	followUps bool
}

func (s *session) watch(id string, from int) *watch {
	return &watch{session: s, id: id, next: from, transcript: &display.Transcript{Screen: s.err}}
}

// follow shows what happens until the conversation has got as far as until, and returns its status then.
func (w *watch) follow(ctx context.Context, until client.Until) (status event.Status, err error) {
	defer w.transcript.Screen.SetLive()
	ctx, done := context.WithCancel(ctx)
	defer done()
	group, ctx := errgroup.WithContext(ctx)
	updates := make(chan client.Update)
	group.Go(func() error { return w.keepServer(ctx, w.id) })
	from := w.next
	group.Go(func() error {
		defer close(updates)
		for update, err := range w.client.Follow(ctx, w.id, from, until) {
			if err != nil {
				return err
			}
			updates <- update
		}
		return nil
	})
	status, err = w.show(ctx, updates)
	done()
	for range updates {
	}
	if waited := group.Wait(); err == nil {
		err = waited
	}
	return status, err
}

// show draws the updates until there are no more, and returns the last status among them.
func (w *watch) show(ctx context.Context, updates <-chan client.Update) (status event.Status, err error) {
	heard := w.expectWorker()
	defer heard()
	frames := time.NewTicker(max(display.FrameInterval, w.client.Pace))
	defer frames.Stop()
	for err == nil {
		select {
		case update, more := <-updates:
			if !more {
				return status, nil
			}
			if update.Status != nil {
				status = *update.Status
				heard()
			}
			err = w.take(ctx, update)
		case <-frames.C:
			if !w.json {
				w.showDelegates(ctx)
				w.transcript.Draw()
			}
		}
	}
	return status, err
}

func (w *watch) take(ctx context.Context, update client.Update) error {
	if update.Event != nil {
		w.next = update.Event.ID + 1
	}
	switch {
	case w.json && update.Event != nil:
		return w.printJSON(update.Event)
	case w.json:
	case update.Event != nil:
		if result := update.Event.Result; result != nil && result.Tool == event.ToolDelegate {
			w.showDelegates(ctx)
		}
		w.transcript.Event(*update.Event)
		w.trackDelegates(w.id, "", *update.Event)
		w.transcript.Draw()
	case update.Live != nil:
		w.transcript.Live(*update.Live)
	default:
		w.transcript.Status(*update.Status)
		for _, d := range update.Status.Delegates {
			if !d.State.Ended() {
				w.trackDelegate(d.ID, delegateName("", d.Action))
			}
		}
	}
	return nil
}
