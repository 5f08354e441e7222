package checkpoint

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/steadyhands/steadyhands/store"
)

// ErrSuperseded means that another host has stored a snapshot at that mark or a later one.
var ErrSuperseded = errors.New("another host has taken over the conversation's checkpoints")

// ErrHoldsStore refuses a workspace whose snapshots would hold themselves, and whose restore would cut the log.
var ErrHoldsStore = errors.New("the workspace holds the store: work in a folder below it, or move STEADY_HOME")

const (
	closeTimeout = 10 * time.Second
	maxAttempts  = 3
)

// Tracker snapshots and restores one conversation's workspace. It is safe for concurrent use.
type Tracker struct {
	files  store.FileStore
	dir    string
	writer Writer

	mu      sync.Mutex
	closed  bool
	head    *head // nil until it is needed
	scanner *scanner
	// seen is the mark of the last Snapshot, which stored nothing if nothing had changed.
	seen int
}

// Track returns the tracker of a workspace. It reads nothing until it is used, and goes on from whatever
// snapshots the conversation has.
func Track(ctx context.Context, conv store.FileStore, dir string) (*Tracker, error) {
	return TrackAs(ctx, Writer{}, conv, dir)
}

// TrackAs is Track for one of several hosts. After another host's snapshot it takes only a later mark, and stores that
// one even if nothing has changed. A host that was replaced has no later mark, so this fences it off.
func TrackAs(_ context.Context, writer Writer, conv store.FileStore, dir string) (*Tracker, error) {
	if dir == "" {
		return nil, errors.New("checkpoints need a workspace folder")
	}
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	if stored := store.Locate(conv, ""); strings.HasPrefix(stored, strings.TrimSuffix(dir, "/")+"/") {
		return nil, fmt.Errorf("%s is inside %s: %w", stored, dir, ErrHoldsStore)
	}
	return &Tracker{files: checkpointsOf(conv), dir: dir, writer: writer, scanner: newScanner(dir, newWatcher()), seen: First}, nil
}

// Snapshot durably stores the workspace as it is just after event mark, and reports whether it has changed; the
// first snapshot counts as a change. A mark may come again with other content. One below the last stored mark
// counts as that mark. Where the folder itself is missing, there is nothing to store.
func (t *Tracker) Snapshot(ctx context.Context, mark int) (changed bool, err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.closed {
		return false, fs.ErrClosed
	}
	if _, err := os.Stat(t.dir); errors.Is(err, fs.ErrNotExist) {
		t.scanner.forget()
		return false, nil
	}
	for attempt := 1; ; attempt++ {
		changed, err = t.snapshot(ctx, mark)
		if err == nil {
			return changed, nil
		}
		t.scanner.forget()
		if !errors.Is(err, fs.ErrExist) || attempt == maxAttempts {
			return false, fmt.Errorf("snapshot %s: %w", t.dir, err)
		}
		// Another tracker wrote, or an earlier attempt did whose answer was lost.
		t.head = nil
	}
}

func (t *Tracker) snapshot(ctx context.Context, mark int) (changed bool, err error) {
	if t.head == nil {
		if t.head, err = readHead(ctx, t.files); err != nil {
			return false, err
		}
	}
	foreign := t.head.isForeignTo(t.writer)
	if foreign && mark <= t.head.lastMark() {
		return false, ErrSuperseded
	}
	mark = max(mark, t.head.lastMark())
	pack := t.head.newPacker()
	found, err := t.scanner.scan(ctx, t.head.tree, pack.add)
	if err != nil {
		return false, err
	}
	differs, changed := t.head.assess(found)
	if len(t.head.points) == 0 {
		differs, changed = true, true
	}
	if !differs && !foreign {
		t.head.restamp(found)
		t.seen = mark
		return false, nil
	}
	if mark == t.seen {
		if err := t.pinSeen(ctx); err != nil {
			return false, err
		}
	}
	if err := t.head.write(ctx, point{Mark: mark, Quiet: !changed, By: t.writer}, found, pack); err != nil {
		return false, err
	}
	t.seen = mark
	return changed, nil
}

// pinSeen stores that the last snapshot still held at the mark last seen. Otherwise a change that comes under
// that mark again, such as an edit while the conversation is parked, would pass for the first content there.
func (t *Tracker) pinSeen(ctx context.Context) error {
	if t.seen <= t.head.lastMark() {
		return nil
	}
	return t.head.write(ctx, point{Mark: t.seen, Quiet: true, By: t.writer}, nil, t.head.newPacker())
}

// Close stops watching the workspace. It may write to the store once more.
func (t *Tracker) Close() error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.closed {
		return nil
	}
	t.scanner.watcher.close()
	err := t.pinBeforeClosing()
	t.closed, t.head, t.scanner = true, nil, nil
	return err
}

func (t *Tracker) pinBeforeClosing() error {
	if t.head == nil || t.seen <= t.head.lastMark() {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), closeTimeout)
	defer cancel()
	// A conversation that has been removed must not come back.
	_, err := t.files.ReadRange(ctx, snapshotKey(0), 0, 1)
	if err == nil {
		err = t.pinSeen(ctx)
	}
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrExist) {
		return nil
	}
	return err
}
