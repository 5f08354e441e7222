package checkpoint

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"

	"github.com/steadyhands/steadyhands/store"
)

// Fork gives another conversation its own copy of the snapshots up to mark. It can be repeated after a failure.
func Fork(ctx context.Context, from, to store.FileStore, mark int) error {
	source, target := checkpointsOf(from), checkpointsOf(to)
	past, err := readHistory(ctx, source)
	if err != nil {
		return err
	}
	packs, err := source.List(ctx, packsFolder)
	if err != nil {
		return err
	}
	// In this order, whatever a copied snapshot refers to is there before it.
	last := past.resolve(mark)
	var keys []string
	for _, pack := range packs {
		if pack.Key < packPrefix(last+1) {
			keys = append(keys, pack.Key)
		}
	}
	for number := range last + 1 {
		keys = append(keys, snapshotKey(number))
	}
	for _, key := range keys {
		if err := copyFile(ctx, source, target, key); err != nil {
			return err
		}
	}
	return nil
}

func copyFile(ctx context.Context, from, to store.FileStore, key string) error {
	data, err := from.Read(ctx, key)
	if errors.Is(err, fs.ErrNotExist) {
		return store.Damaged(from, key, "is missing")
	}
	if err != nil {
		return err
	}
	if err = to.Create(ctx, key, data); !errors.Is(err, fs.ErrExist) {
		return err
	}
	there, err := to.Read(ctx, key)
	if err == nil && !bytes.Equal(there, data) {
		return fmt.Errorf("%s differs: %w", store.Locate(to, key), store.ErrOccupied)
	}
	return err
}
