package checkpoint

import (
	"bytes"
	"context"
	"encoding/binary"
	"encoding/gob"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/steadyhands/steadyhands/store"
)

// A snapshot's file is: new content, records, points, and a footer with the lengths of the last two, the magic
// and the format version.
const (
	snapshotsFolder = "snapshots/"
	magic           = "steadyc"
	format          = 1
	footerSize      = 4 + 4 + int64(len(magic)) + 1
)

func snapshotKey(number int) string { return fmt.Sprintf("%s%08d", snapshotsFolder, number) }

func snapshotNumber(key string) (int, bool) {
	number, err := strconv.Atoi(strings.TrimPrefix(key, snapshotsFolder))
	return number, err == nil && key == snapshotKey(number)
}

// point says when a snapshot was taken.
type point struct {
	Mark int
	// Quiet is set where nothing that is covered changed.
	Quiet bool
	By    Writer
}

// Writer says which host took a snapshot, and for which conversation: a fork begins with those of its origin.
type Writer struct{ Host, Conversation string }

// appendManifest completes a snapshot's file.
func appendManifest(file []byte, records []record, points []point) ([]byte, error) {
	var footer []byte
	for _, section := range []any{records, points} {
		var plain bytes.Buffer
		if err := gob.NewEncoder(&plain).Encode(section); err != nil {
			return nil, err
		}
		start := len(file)
		file = compressor.EncodeAll(plain.Bytes(), file)
		footer = binary.BigEndian.AppendUint32(footer, uint32(len(file)-start))
	}
	return append(append(append(file, footer...), magic...), format), nil
}

// manifest finds the sections of one snapshot's file.
type manifest struct {
	files                    store.FileStore
	key                      string
	recordsAt, pointsAt, end int64
}

func openManifest(ctx context.Context, files store.FileStore, file store.Entry) (manifest, error) {
	m := manifest{files: files, key: file.Key, end: file.Size - footerSize}
	if m.end < 0 {
		return m, m.damaged()
	}
	footer, err := readPart(ctx, files, m.key, m.end, footerSize)
	if err != nil {
		return m, err
	}
	m.pointsAt = m.end - int64(binary.BigEndian.Uint32(footer[4:]))
	m.recordsAt = m.pointsAt - int64(binary.BigEndian.Uint32(footer))
	if string(footer[8:footerSize-1]) != magic || m.recordsAt < 0 {
		return m, m.damaged()
	}
	if version := int(footer[footerSize-1]); version > format {
		return m, store.NewerFormat(files, m.key, version, format)
	}
	return m, nil
}

func (m manifest) damaged() error { return store.Damaged(m.files, m.key, "is cut short or damaged") }

func (m manifest) points(ctx context.Context) (points []point, err error) {
	err = m.decode(ctx, m.pointsAt, m.end, &points)
	return points, err
}

func (m manifest) records(ctx context.Context) (records []record, err error) {
	if err := m.decode(ctx, m.recordsAt, m.pointsAt, &records); err != nil {
		return nil, err
	}
	// A saved conversation may come from anybody.
	if slices.ContainsFunc(records, func(r record) bool {
		e := r.Entry
		return !validPath(r.Path) || e.Size > MaxFileSize || e.Place.Length > e.Size || e.Place.Length < 0
	}) {
		return nil, m.damaged()
	}
	return records, nil
}

func (m manifest) decode(ctx context.Context, from, to int64, into any) error {
	data, err := readPart(ctx, m.files, m.key, from, to-from)
	if err != nil {
		return err
	}
	plain, err := decompressor.DecodeAll(data, nil)
	if err != nil || gob.NewDecoder(bytes.NewReader(plain)).Decode(into) != nil {
		return m.damaged()
	}
	return nil
}
