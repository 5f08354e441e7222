package memory

import (
	"context"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/steadyhands/steadyhands/event"
)

// Log is a conversation's stored events. Load calls Read from several goroutines.
type Log interface {
	// Read returns the events from up to, but not including, to.
	Read(ctx context.Context, from, to int) ([]event.Event, error)
}

const (
	// The search for the latest View reads backwards in batches that double between these sizes.
	firstBatch, largestBatch = 8, 128
	parallelSpans            = 8
)

// Load builds the view of a log's first length events. It reads back to the latest View, and then what that keeps.
func Load(ctx context.Context, log Log, length int) (*Memory, error) {
	tail, start, err := readToView(ctx, log, length)
	if err != nil {
		return nil, err
	}
	m := &Memory{}
	if len(tail) > 0 && tail[start].View != nil {
		view := *tail[start].View
		kept, err := readSpans(ctx, log, view.Keep, tail[0].ID)
		if err != nil {
			return nil, err
		}
		m.events = append(kept, tail[:start]...)
		m.details = make([]detail, len(m.events))
	}
	for _, e := range tail[start:] {
		m.Apply(e)
	}
	return m, nil
}

// readToView returns the end of the log, and where in that the latest View or else event 0 stands.
func readToView(ctx context.Context, log Log, length int) (tail []event.Event, start int, err error) {
	var batches [][]event.Event
	found := false
	for to, size := length, firstBatch; to > 0 && !found; size = min(2*size, largestBatch) {
		from := max(to-size, 0)
		batch, err := log.Read(ctx, from, to)
		if err != nil {
			return nil, 0, err
		}
		for i, e := range batch {
			if e.View != nil {
				start, found = i, true
			}
		}
		batches, to = append(batches, batch), from
	}
	slices.Reverse(batches)
	return slices.Concat(batches...), start, nil
}

// readSpans reads those events of spans that come before end.
func readSpans(ctx context.Context, log Log, spans []event.Span, end int) ([]event.Event, error) {
	parts := make([][]event.Event, len(spans))
	readers, ctx := errgroup.WithContext(ctx)
	readers.SetLimit(parallelSpans)
	for i, span := range spans {
		if span.From < end {
			readers.Go(func() (err error) {
				parts[i], err = log.Read(ctx, span.From, min(span.To, end))
				return err
			})
		}
	}
	if err := readers.Wait(); err != nil {
		return nil, err
	}
	return slices.Concat(parts...), nil
}

// Rewind makes the event that takes the view back to what it was just after event to, which may lie before a
// condensation or among the events that an earlier rewind dropped. The model reads note. The plan goes back too;
// the spend, the count of actions and the host do not.
func Rewind(ctx context.Context, log Log, now *Memory, to int, note string) (event.Event, error) {
	if to < 1 || to >= now.Len() {
		return event.Event{}, fmt.Errorf("cannot rewind to event %d: choose one from 1 (the task) to %d", to, now.Len()-1)
	}
	then, err := Load(ctx, log, to+1)
	if err != nil {
		return event.Event{}, err
	}
	view := then.current()
	view.To, view.Ledger = to, now.ledger
	view.Ledger.Plan = then.ledger.Plan
	return event.Event{Kind: event.KindRewind, Text: note, View: &view}, nil
}
