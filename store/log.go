package store

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"sync"
	"time"

	"github.com/steadyhands/steadyhands/event"
)

// Log is a conversation's append-only list of events. It keeps only their file names in memory, and is safe for
// concurrent use. Any number of Logs, on any hosts, may be open on one conversation.
type Log struct {
	conv FileStore
	// first is the number that stamps starts at. It is 0 except in a log that Copy opens near its end.
	first int

	// growing is held by whoever adds to the log. Readers do not wait for it.
	growing sync.Mutex
	// doubtful holds the times of the appends at the log's end that failed, yet may have been written.
	doubtful []time.Time

	mu sync.RWMutex
	// stamps has one entry for each message, and one more for the next.
	stamps []int64
}

// OpenLog opens the log of a conversation that has a base. A missing message gives a *DamageError.
func OpenLog(ctx context.Context, conv FileStore) (*Log, error) {
	base, err := ReadBase(ctx, conv)
	if err != nil {
		return nil, err
	}
	listed, err := listMessages(ctx, conv)
	if err != nil {
		return nil, err
	}
	known := base.Status.Events
	if len(listed) > 0 {
		known = max(known, listed[len(listed)-1].number+1)
	}
	stamps, err := stampsBeforeGap(conv, listed)
	if err != nil {
		return nil, err
	}
	next := base.Created
	if last := len(stamps) - 1; last >= 0 {
		e, _, err := message{last, stamps[last]}.require(ctx, conv)
		if err != nil {
			return nil, err
		}
		next = e.Time
	}
	log := &Log{conv: conv, stamps: append(stamps, next.Unix())}
	// A listing may miss what is written while it runs, so only a failed read proves a gap.
	if err := log.reach(ctx, known); err != nil {
		return nil, err
	}
	return log, nil
}

func stampsBeforeGap(conv FileStore, listed []message) ([]int64, error) {
	stamps := make([]int64, 0, len(listed)+1)
	for i, m := range listed {
		if m.number > i {
			break
		}
		if m.number < i {
			return nil, &DamageError{
				File:    Locate(conv, m.key()),
				Problem: "has the same number as " + listed[i-1].key(),
				Remedy:  "move away the one that is not of this conversation",
			}
		}
		stamps = append(stamps, m.stamp)
	}
	return stamps, nil
}

// reach follows the messages until the log has the given length. It is for a log that nobody shares yet.
func (l *Log) reach(ctx context.Context, length int) error {
	for l.Len() < length {
		e, _, err := l.next().require(ctx, l.conv)
		if err != nil {
			return err
		}
		l.extend(e)
	}
	return nil
}

// Len returns the number of events, as of the last Append or Refresh.
func (l *Log) Len() int { return l.next().number }

func (l *Log) next() message {
	l.mu.RLock()
	defer l.mu.RUnlock()
	last := len(l.stamps) - 1
	return message{number: l.first + last, stamp: l.stamps[last]}
}

func (l *Log) message(number int) message {
	l.mu.RLock()
	defer l.mu.RUnlock()
	return message{number: number, stamp: l.stamps[number-l.first]}
}

func (l *Log) extend(events ...event.Event) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, e := range events {
		l.stamps = append(l.stamps, e.Time.Unix())
		l.doubtful = nil
	}
}

func (l *Log) checkRange(from, to int) error {
	if length := l.Len(); from < l.first || from > to || to > length {
		return fmt.Errorf("events %d up to %d are not in a log of %d: %w", from, to, length, fs.ErrInvalid)
	}
	return nil
}

// Read returns the events from from up to, but not including, to. A missing or damaged one gives a *DamageError.
func (l *Log) Read(ctx context.Context, from, to int) ([]event.Event, error) {
	if err := l.checkRange(from, to); err != nil {
		return nil, err
	}
	events := make([]event.Event, to-from)
	err := inParallel(ctx, len(events), func(ctx context.Context, i int) (err error) {
		events[i], _, err = l.message(from+i).require(ctx, l.conv)
		return err
	})
	if err != nil {
		return nil, err
	}
	return events, nil
}

// Refresh returns the events that others have appended since. After an error the log is as it was.
func (l *Log) Refresh(ctx context.Context) ([]event.Event, error) {
	l.growing.Lock()
	defer l.growing.Unlock()
	var events []event.Event
	for next := l.next(); ; {
		e, _, err := next.read(ctx, l.conv)
		if errors.Is(err, fs.ErrNotExist) {
			l.extend(events...)
			return events, nil
		}
		if err != nil {
			return nil, err
		}
		events = append(events, e)
		next = message{number: e.ID + 1, stamp: e.Time.Unix()}
	}
}

// Behind reports whether others have appended since, in which case Append would give ErrConflict.
func (l *Log) Behind(ctx context.Context) (bool, error) {
	l.growing.Lock()
	defer l.growing.Unlock()
	_, _, err := l.next().read(ctx, l.conv)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return err == nil, err
}

// Append durably stores e as the next event, and returns it with its ID and, if it had none, its Time. It gives
// ErrConflict if another writer took that number. After any other error the event may or may not be stored;
// appending it again stores it once.
func (l *Log) Append(ctx context.Context, e event.Event) (event.Event, error) {
	l.growing.Lock()
	defer l.growing.Unlock()
	next := l.next()
	e.ID = next.number
	if e.Time.IsZero() {
		e.Time = time.Now()
	}
	e.Time = e.Time.UTC()
	line, err := encodeLine(e)
	if err != nil {
		return event.Event{}, fmt.Errorf("encode event %d: %w", e.ID, err)
	}
	if len(line) > MaxEventSize {
		return event.Event{}, fmt.Errorf("%w: %d bytes, where the limit is %d MiB", ErrTooLarge, len(line), MaxEventSize>>20)
	}
	l.doubtful = append(l.doubtful, e.Time)
	if err = l.conv.Create(ctx, next.key(), line); errors.Is(err, fs.ErrExist) {
		e, err = l.recognise(ctx, next, e)
	}
	if err != nil {
		return event.Event{}, err
	}
	l.extend(e)
	return e, nil
}

// recognise returns the stored event if it is e itself, from an attempt whose answer was lost.
func (l *Log) recognise(ctx context.Context, taken message, e event.Event) (event.Event, error) {
	stored, storedLine, err := taken.require(ctx, l.conv)
	if err != nil {
		return e, err
	}
	e.Time = stored.Time
	line, err := encodeLine(e)
	if err != nil || !slices.ContainsFunc(l.doubtful, stored.Time.Equal) || !bytes.Equal(line, storedLine) {
		return e, fmt.Errorf("write %s: %w", Locate(l.conv, taken.key()), ErrConflict)
	}
	return e, nil
}
