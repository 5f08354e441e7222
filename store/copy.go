package store

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
)

// nearEnd is how many new messages are found sooner by following their names than by listing all.
const nearEnd = 64

// Copy brings the first upTo messages of one conversation to a target that lacks them, and then gives it base.
// It can be repeated after a failure. A target that has gone further is left as it is, and one that holds
// another conversation gives ErrOccupied.
func Copy(ctx context.Context, from, to FileStore, upTo int, base Base) error {
	base.Status.Events = min(base.Status.Events, upTo)
	held, err := ReadBase(ctx, to)
	if errors.Is(err, fs.ErrNotExist) {
		return copyAfresh(ctx, from, to, upTo, base)
	}
	if err != nil {
		return err
	}
	if held.ID != base.ID {
		return fmt.Errorf("%s is of %q: %w", Locate(to, baseKey), held.ID, ErrOccupied)
	}
	source, target, err := openBoth(ctx, from, to, held.Copied, upTo)
	if err != nil {
		return err
	}
	if err := source.CopyTo(ctx, target, upTo); err != nil || target.Len() > upTo {
		return err
	}
	base.Copied = source.keyBefore(upTo)
	return putBase(ctx, to.Replace, base)
}

// keyBefore leaves out message 0, whose name differs between a conversation and its fork.
func (l *Log) keyBefore(number int) string {
	if number < 2 {
		return ""
	}
	return l.message(number - 1).key()
}

// openBoth opens two logs from the message that was copied last, where that spares listing them.
func openBoth(ctx context.Context, from, to FileStore, copied string, upTo int) (source, target *Log, err error) {
	if last, ok := parseMessageKey(copied); ok && last.number < upTo && upTo-last.number <= nearEnd {
		source = &Log{conv: from, first: last.number, stamps: []int64{last.stamp}}
		target = &Log{conv: to, first: last.number, stamps: []int64{last.stamp}}
		// Whatever goes wrong here, opening the logs in full says it better.
		if source.reach(ctx, upTo) == nil && target.reach(ctx, last.number+1) == nil {
			return source, target, nil
		}
	}
	if source, err = OpenLog(ctx, from); err != nil {
		return nil, nil, err
	}
	target, err = OpenLog(ctx, to)
	return source, target, err
}

// CopyTo appends to another log those of the first upTo events that it lacks. It writes them in order, so that
// the target is whole at every moment. A target with other events gives ErrOccupied.
func (l *Log) CopyTo(ctx context.Context, to *Log, upTo int) error {
	if err := l.checkRange(l.first, upTo); err != nil {
		return err
	}
	if _, err := to.Refresh(ctx); err != nil {
		return err
	}
	to.growing.Lock()
	defer to.growing.Unlock()
	if last := min(to.Len(), upTo) - 1; last >= 0 {
		_, line, err := l.message(last).require(ctx, l.conv)
		if err != nil {
			return err
		}
		if err := to.message(last).mustHold(ctx, to.conv, line); err != nil {
			return err
		}
	}
	for to.Len() < upTo {
		next := to.next()
		e, line, err := l.message(next.number).require(ctx, l.conv)
		if err != nil {
			return err
		}
		if err := next.put(ctx, to.conv, line); err != nil {
			return err
		}
		to.extend(e)
	}
	return nil
}

// copyAfresh writes in parallel, since nobody reads a conversation before it has a base.
func copyAfresh(ctx context.Context, from, to FileStore, upTo int, base Base) error {
	source, err := OpenLog(ctx, from)
	if err != nil {
		return err
	}
	if err := source.checkRange(0, upTo); err != nil {
		return err
	}
	leftovers, err := listMessages(ctx, to)
	if err != nil {
		return err
	}
	if err := source.checkLeftovers(ctx, to, leftovers, upTo); err != nil {
		return err
	}
	there := map[int]bool{}
	for _, m := range leftovers {
		there[m.number] = true
	}
	err = inParallel(ctx, upTo, func(ctx context.Context, number int) error {
		if there[number] {
			return nil
		}
		m := source.message(number)
		_, line, err := m.require(ctx, from)
		if err != nil {
			return err
		}
		if number == 0 {
			m.stamp = base.Created.Unix()
		}
		return m.put(ctx, to, line)
	})
	if err != nil {
		return err
	}
	base.Copied = source.keyBefore(upTo)
	return CreateBase(ctx, to, base)
}

// checkLeftovers makes sure that the messages in a target without a base are from an interrupted copy of l.
func (l *Log) checkLeftovers(ctx context.Context, to FileStore, leftovers []message, upTo int) error {
	return inParallel(ctx, len(leftovers), func(ctx context.Context, i int) error {
		m := leftovers[i]
		if m.number >= upTo {
			return fmt.Errorf("%s is in the way: %w", Locate(to, m.key()), ErrOccupied)
		}
		_, line, err := l.message(m.number).require(ctx, l.conv)
		if err != nil {
			return err
		}
		return m.mustHold(ctx, to, line)
	})
}

func (m message) put(ctx context.Context, conv FileStore, line []byte) error {
	err := conv.Create(ctx, m.key(), line)
	if errors.Is(err, fs.ErrExist) {
		return m.mustHold(ctx, conv, line)
	}
	return err
}

func (m message) mustHold(ctx context.Context, conv FileStore, line []byte) error {
	_, stored, err := m.require(ctx, conv)
	if err == nil && !bytes.Equal(stored, line) {
		return fmt.Errorf("%s differs: %w", Locate(conv, m.key()), ErrOccupied)
	}
	return err
}
