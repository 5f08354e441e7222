package checkpoint

import (
	"context"
	"errors"
	"io/fs"
	"strconv"
	"strings"

	"github.com/steadyhands/steadyhands/store"
)

// mirroredKey holds the number of the last snapshot that Mirror brought, which spares the next one a listing.
const mirroredKey = "mirrored"

// Mirror brings a copy of a conversation up to date with the snapshots up to mark. Unlike Fork, it costs only as
// much as is new. It can be repeated after a failure.
func Mirror(ctx context.Context, from, to store.FileStore, mark int) error {
	source, target := checkpointsOf(from), checkpointsOf(to)
	noted, err := target.Read(ctx, mirroredKey)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	// The last one is copied again, which shows that both sides still have the same past.
	first, _ := strconv.Atoi(string(noted))
	next := first
	for ; ; next++ {
		keys, err := filesOf(ctx, source, next, mark)
		if err != nil {
			return err
		}
		if len(keys) == 0 {
			break
		}
		for _, key := range keys {
			if err := copyFile(ctx, source, target, key); err != nil {
				return err
			}
		}
	}
	if next-1 <= first {
		return nil
	}
	return target.Replace(ctx, mirroredKey, []byte(strconv.Itoa(next-1)))
}

// filesOf returns a snapshot's packs and then its own file, or nothing if it was not taken by mark.
func filesOf(ctx context.Context, files store.FileStore, number, mark int) (keys []string, err error) {
	data, err := files.Read(ctx, snapshotKey(number))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	m, err := openManifest(ctx, files, store.Entry{Key: snapshotKey(number), Size: int64(len(data))})
	if err != nil {
		return nil, err
	}
	points, err := m.points(ctx)
	if err != nil || number > 0 && len(points) > 0 && points[len(points)-1].Mark > mark {
		return nil, err
	}
	packs, err := files.List(ctx, packsFolder)
	for _, pack := range packs {
		if strings.HasPrefix(pack.Key, packPrefix(number)) {
			keys = append(keys, pack.Key)
		}
	}
	return append(keys, m.key), err
}
