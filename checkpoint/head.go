package checkpoint

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/steadyhands/steadyhands/store"
)

// head is the last snapshot, with all that it takes to write the next without reading the store.
type head struct {
	files  store.FileStore
	points []point
	tree   tree
	// touched holds the paths that each snapshot of the last one's chain has records for, snapshot 0 aside.
	touched map[int][]string
	// stored finds content by its hash.
	stored map[string]place
}

func readHead(ctx context.Context, files store.FileStore) (*head, error) {
	past, err := readHistory(ctx, files)
	h := &head{files: files, points: past.points, tree: tree{}, touched: map[int][]string{}, stored: map[string]place{}}
	if errors.Is(err, ErrNone) {
		return h, nil
	}
	if err != nil {
		return nil, err
	}
	last := len(past.points) - 1
	layers, err := readChain(ctx, past, last, manifest.records)
	if err != nil {
		return nil, err
	}
	for i, number := range chainOf(last) {
		h.advance(number, layers[i])
		h.remember(layers[i])
	}
	return h, nil
}

func (h *head) advance(number int, records []record) {
	h.tree.apply(records)
	if number == 0 {
		return
	}
	maps.DeleteFunc(h.touched, func(earlier int, _ []string) bool { return earlier > baseOf(number) })
	for _, r := range records {
		h.touched[number] = append(h.touched[number], r.Path)
	}
}

// remember notes where the records' content is, so that it is not stored again.
func (h *head) remember(records []record) {
	for _, r := range records {
		if r.Entry.Place.Length > 0 {
			h.stored[r.Entry.Hash] = r.Entry.Place
		}
	}
}

func (h *head) lastMark() int {
	if len(h.points) == 0 {
		return First
	}
	return h.points[len(h.points)-1].Mark
}

// isForeignTo reports whether another host took the last snapshot, for the same conversation.
func (h *head) isForeignTo(writer Writer) bool {
	if len(h.points) == 0 {
		return false
	}
	last := h.points[len(h.points)-1].By
	return last.Conversation == writer.Conversation && last.Host != writer.Host
}

func (h *head) newPacker() *packer {
	return &packer{files: h.files, snapshot: len(h.points), stored: h.stored, pending: map[string]place{}}
}

// write stores the next snapshot: found, whose new content is in pack. It gives fs.ErrExist if another tracker
// wrote that snapshot first.
func (h *head) write(ctx context.Context, at point, found []record, pack *packer) error {
	number := len(h.points)
	for hash, where := range pack.pending {
		where.Snapshot = number
		pack.pending[hash] = where
	}
	for i, r := range found {
		found[i].Entry.Place, _ = pack.find(r.Entry.Hash)
	}
	records := h.withEarlier(found, baseOf(number))
	points := append(h.points, at)
	file, err := appendManifest(pack.rest, records, points[min(baseOf(number)+1, number):])
	if err != nil {
		return err
	}
	if err := h.files.Create(ctx, snapshotKey(number), file); err != nil {
		return err
	}
	pack.written(0)
	h.points = points
	h.advance(number, records)
	return nil
}

// withEarlier adds to records those of all other paths that changed after snapshot base.
func (h *head) withEarlier(records []record, base int) []record {
	earlier := map[string]bool{}
	for number, paths := range h.touched {
		if number > base {
			for _, p := range paths {
				earlier[p] = true
			}
		}
	}
	for _, r := range records {
		delete(earlier, r.Path)
	}
	records = slices.Grow(records, len(earlier))
	for p := range earlier {
		records = append(records, record{p, h.tree.get(p)})
	}
	return records
}

// assess reports whether found differs from the tree at all, and whether it does in anything covered.
func (h *head) assess(found []record) (differs, changed bool) {
	for _, r := range found {
		if known := h.tree.get(r.Path); !known.same(r.Entry) {
			if known.covered() || r.Entry.covered() || r.Entry.isGap() {
				return true, true
			}
			differs = true
		}
	}
	return differs, false
}

// restamp takes the fresh stamps of files that did not change.
func (h *head) restamp(found []record) {
	for i, r := range found {
		found[i].Entry.Place = h.tree.get(r.Path).Place
	}
	h.tree.apply(found)
}
