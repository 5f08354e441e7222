package checkpoint

import (
	"context"
	"errors"
	"math"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/steadyhands/steadyhands/store"
)

// Marks that stand for a conversation's first and last snapshot.
const (
	First  = -1
	Latest = math.MaxInt
)

// ErrNone means that a conversation has no snapshots.
var ErrNone = errors.New("the conversation has no checkpoints")

func checkpointsOf(conv store.FileStore) store.FileStore { return store.Sub(conv, "checkpoints") }

// baseOf returns the snapshot whose tree a snapshot's records change: its number less the lowest set bit, as in
// a Fenwick tree. Snapshot 0 holds all. So any tree takes log n reads, and a change is written log n times.
func baseOf(number int) int { return number & (number - 1) }

// chainOf returns the snapshots whose records add up to one snapshot's tree, oldest first.
func chainOf(number int) []int {
	if number == 0 {
		return []int{0}
	}
	return append(chainOf(baseOf(number)), number)
}

// history is a conversation's snapshots, by number.
type history struct {
	files  store.FileStore
	listed map[string]store.Entry
	points []point
}

// readHistory gives ErrNone with an empty history that can be added to.
func readHistory(ctx context.Context, files store.FileStore) (history, error) {
	h := history{files: files, listed: map[string]store.Entry{}}
	entries, err := files.List(ctx, snapshotsFolder)
	if err != nil {
		return h, err
	}
	last := -1
	for _, file := range entries {
		if number, ok := snapshotNumber(file.Key); ok {
			h.listed[file.Key], last = file, max(last, number)
		}
	}
	if last < 0 {
		return h, ErrNone
	}
	spans, err := readChain(ctx, h, last, manifest.points)
	if err != nil {
		return h, err
	}
	if h.points = slices.Concat(spans...); len(h.points) != last+1 {
		return h, store.Damaged(files, snapshotKey(last), "does not follow from the snapshots before it")
	}
	return h, nil
}

// readChain reads one section from each file of a snapshot's chain, in parallel.
func readChain[T any](ctx context.Context, h history, number int, section func(manifest, context.Context) ([]T, error)) ([][]T, error) {
	chain := chainOf(number)
	sections := make([][]T, len(chain))
	group, ctx := errgroup.WithContext(ctx)
	for i, link := range chain {
		group.Go(func() error {
			file, ok := h.listed[snapshotKey(link)]
			if !ok {
				return store.Damaged(h.files, snapshotKey(link), "is missing")
			}
			m, err := openManifest(ctx, h.files, file)
			if err == nil {
				sections[i], err = section(m, ctx)
			}
			return err
		})
	}
	return sections, group.Wait()
}

// resolve returns the number of the first snapshot at a mark, or else of the last before it, or else 0.
func (h history) resolve(mark int) int {
	later := slices.IndexFunc(h.points, func(p point) bool { return p.Mark >= mark })
	switch {
	case later < 0:
		return len(h.points) - 1
	case h.points[later].Mark == mark:
		return later
	default:
		return max(later-1, 0)
	}
}

func (h history) treeAt(ctx context.Context, number int) (tree, error) {
	layers, err := readChain(ctx, h, number, manifest.records)
	if err != nil {
		return nil, err
	}
	files := tree{}
	for _, records := range layers {
		files.apply(records)
	}
	return files, nil
}

// changesBetween returns what changed from one snapshot to another, and apart from that the paths that came or
// ceased to be too large or unreadable. A path that either snapshot did not cover cannot be compared and is left out.
func (h history) changesBetween(ctx context.Context, from, to int) (changes []change, gaps []Gap, err error) {
	if from == to {
		return nil, nil, nil
	}
	before, err := h.treeAt(ctx, from)
	if err != nil {
		return nil, nil, err
	}
	after, err := h.treeAt(ctx, to)
	if err != nil {
		return nil, nil, err
	}
	for _, c := range compare(before, after) {
		if c.after.isGap() {
			gaps = append(gaps, Gap{Path: c.path, Reason: c.after.Reason})
		} else if c.before.isGap() {
			gaps = append(gaps, Gap{Path: c.path, Reason: "changed or gone, and was " + c.before.Reason})
		} else if !before.blindTo(c.path) && !after.blindTo(c.path) {
			changes = append(changes, c)
		}
	}
	return changes, gaps, nil
}

// Marks returns in order the mark of the first snapshot and those at which the workspace changed. It is empty
// for a conversation without snapshots.
func Marks(ctx context.Context, conv store.FileStore) ([]int, error) {
	h, err := readHistory(ctx, checkpointsOf(conv))
	if err != nil && !errors.Is(err, ErrNone) {
		return nil, err
	}
	var marks []int
	for _, p := range h.points {
		if !p.Quiet {
			marks = append(marks, p.Mark)
		}
	}
	return slices.Compact(marks), nil
}
