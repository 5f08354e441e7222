package checkpoint

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"slices"
	"sync"

	"github.com/klauspost/compress/zstd"

	"github.com/steadyhands/steadyhands/store"
)

const (
	// packSize is how much new content is gathered for one write to the store.
	packSize = 8 << 20
	// readGap is how many unwanted bytes are cheaper to read than to skip.
	readGap = 256 << 10
)

// The constructors fail only on a wrong option.
var (
	compressor, _   = zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithWindowSize(1<<20))
	decompressor, _ = zstd.NewReader(nil, zstd.WithDecoderMaxMemory(1<<30))
)

// place is where a file's content is stored: in a snapshot's own file or, if Pack is set, in one of its packs.
// Content is compressed if that made it shorter.
type place struct {
	Snapshot       int
	Pack           uint64
	Offset, Length int64
}

func (p place) key() string {
	if p.Pack == 0 {
		return snapshotKey(p.Snapshot)
	}
	return fmt.Sprintf("%s%016x", packPrefix(p.Snapshot), p.Pack)
}

const packsFolder = "packs/"

func packPrefix(snapshot int) string { return fmt.Sprintf("%s%08d-", packsFolder, snapshot) }

func hashOf(content []byte) string {
	sum := sha256.Sum256(content)
	return string(sum[:])
}

// packer gathers the content that is new to one snapshot. It writes full packs as it goes; the rest goes into
// the snapshot's own file, so that a small snapshot is a single write.
type packer struct {
	files    store.FileStore
	snapshot int

	mu sync.Mutex
	// stored is all the content known to be in the store, and pending what is in rest, both by hash.
	stored, pending map[string]place
	rest            []byte
}

func (p *packer) find(hash string) (place, bool) {
	if at, ok := p.stored[hash]; ok {
		return at, true
	}
	at, ok := p.pending[hash]
	return at, ok
}

func (p *packer) add(ctx context.Context, hash string, content []byte) error {
	p.mu.Lock()
	_, known := p.find(hash)
	p.mu.Unlock()
	if known || len(content) == 0 {
		return nil
	}
	if short := compressor.EncodeAll(content, nil); len(short) < len(content) {
		content = short
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.pending[hash] = place{Snapshot: p.snapshot, Offset: int64(len(p.rest)), Length: int64(len(content))}
	if p.rest = append(p.rest, content...); len(p.rest) < packSize {
		return nil
	}
	pack := place{Snapshot: p.snapshot, Pack: rand.Uint64() | 1}
	// The name is random, so only a repeat of this very write can have taken it.
	if err := p.files.Create(ctx, pack.key(), p.rest); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	p.written(pack.Pack)
	return nil
}

// written notes that rest is now in the store.
func (p *packer) written(pack uint64) {
	for hash, at := range p.pending {
		at.Pack = pack
		p.stored[hash] = at
	}
	clear(p.pending)
	p.rest = p.rest[:0]
}

// readPart reads bytes that the store is known to have had.
func readPart(ctx context.Context, files store.FileStore, key string, offset, length int64) ([]byte, error) {
	data, err := files.ReadRange(ctx, key, offset, length)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, store.Damaged(files, key, "is missing")
	case errors.Is(err, io.ErrUnexpectedEOF):
		return nil, store.Damaged(files, key, "is cut short")
	}
	return data, err
}

// readContent returns a file's bytes or a symlink's target, and nothing for any other entry.
func readContent(ctx context.Context, files store.FileStore, e entry) ([]byte, error) {
	if e.Place.Length == 0 {
		return []byte(e.Target), nil
	}
	data, err := readPart(ctx, files, e.Place.key(), e.Place.Offset, e.Place.Length)
	if err != nil {
		return nil, err
	}
	return unpack(files, e, data)
}

func unpack(files store.FileStore, e entry, data []byte) ([]byte, error) {
	var err error
	if e.Place.Length < e.Size {
		data, err = decompressor.DecodeAll(data, make([]byte, 0, e.Size))
	}
	if err != nil || hashOf(data) != e.Hash {
		return nil, store.Damaged(files, e.Place.key(), "is damaged")
	}
	return data, nil
}

// eachContent is readContent for many records, in an order of its own. Neighbours in the store share a read.
func eachContent(ctx context.Context, files store.FileStore, records []record, use func(record, []byte) error) error {
	slices.SortFunc(records, func(a, b record) int {
		x, y := a.Entry.Place, b.Entry.Place
		return cmp.Or(cmp.Compare(x.Snapshot, y.Snapshot), cmp.Compare(x.Pack, y.Pack), cmp.Compare(x.Offset, y.Offset))
	})
	var span place
	var data []byte
	for i, r := range records {
		content, at, err := []byte(r.Entry.Target), r.Entry.Place, ctx.Err()
		if err == nil && at.Length > 0 && !span.holds(at) {
			span = spanOf(records[i:])
			data, err = readPart(ctx, files, span.key(), span.Offset, span.Length)
		}
		if err == nil && at.Length > 0 {
			content, err = unpack(files, r.Entry, data[at.Offset-span.Offset:][:at.Length])
		}
		if err == nil {
			err = use(r, content)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (p place) end() int64 { return p.Offset + p.Length }

func (p place) sameFile(other place) bool {
	return p.Snapshot == other.Snapshot && p.Pack == other.Pack
}

func (p place) holds(other place) bool {
	return p.sameFile(other) && p.Offset <= other.Offset && other.end() <= p.end()
}

// spanOf returns the place of the first record, stretched over those that follow it closely.
func spanOf(sorted []record) place {
	span := sorted[0].Entry.Place
	for _, r := range sorted[1:] {
		next := r.Entry.Place
		if !span.sameFile(next) || next.Offset > span.end()+readGap {
			break
		}
		span.Length = max(span.Length, next.end()-span.Offset)
	}
	return span
}
