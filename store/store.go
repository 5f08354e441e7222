// Package store keeps conversations in a folder or an S3 bucket: each is a small base_state.json and an
// append-only log of numbered messages.
package store

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/steadyhands/steadyhands/config"
)

// FileStore holds files under slash-separated keys that are relative to its root. A prefix is a folder's key,
// with or without a final slash; "" is the root. It is safe for concurrent use, by several processes too.
type FileStore interface {
	// Read returns a file's content, or fs.ErrNotExist.
	Read(ctx context.Context, key string) ([]byte, error)
	// ReadRange returns exactly length bytes, or io.ErrUnexpectedEOF if the file ends before them.
	ReadRange(ctx context.Context, key string, offset, length int64) ([]byte, error)
	// Create writes a new file durably and atomically. Of racing writers one wins and the rest get fs.ErrExist.
	Create(ctx context.Context, key string, data []byte) error
	// Replace writes a file durably and atomically, whether or not it exists.
	Replace(ctx context.Context, key string, data []byte) error
	// ReplaceIf is Replace for a file whose content passes check. It gives the check's error, fs.ErrNotExist, or
	// ErrConflict if another ReplaceIf came between the check and the write.
	ReplaceIf(ctx context.Context, key string, data []byte, check func(held []byte) error) error
	// List returns all files under a prefix, sorted by key.
	List(ctx context.Context, prefix string) ([]Entry, error)
	// Folders returns the sorted names of the folders directly under a prefix.
	Folders(ctx context.Context, prefix string) ([]string, error)
	// Delete removes a file, or all that is under a folder. What is not there is no error.
	Delete(ctx context.Context, prefix string) error
}

// Entry is one file of a listing.
type Entry struct {
	Key  string
	Size int64
}

// Open returns the configured store, by default the folder "store" in the home. AWS credentials in the
// configuration's environment come before those of the process.
func Open(ctx context.Context, cfg *config.Config) (FileStore, error) {
	location := cfg.Store
	if location.URL == "" && cfg.Home != "" {
		location.URL = filepath.Join(cfg.Home, "store")
	}
	return open(ctx, location, cfg.Env)
}

// OpenURL returns the store in a folder or at s3://BUCKET/PREFIX, with the process's AWS credentials.
func OpenURL(ctx context.Context, cfg config.Store) (FileStore, error) {
	return open(ctx, cfg, nil)
}

func open(ctx context.Context, cfg config.Store, env map[string]string) (FileStore, error) {
	scheme, rest, isURL := strings.Cut(cfg.URL, "://")
	switch {
	case cfg.URL == "":
		return nil, errors.New("no store is named: set store.url to a folder or to s3://BUCKET/PREFIX")
	case !isURL:
		dir, err := filepath.Abs(cfg.URL)
		if err != nil {
			return nil, fmt.Errorf("open the store %s: %w", cfg.URL, err)
		}
		return NewLocal(dir), nil
	case strings.EqualFold(scheme, "s3"):
		return openS3(ctx, rest, cfg, env)
	default:
		return nil, fmt.Errorf("a store cannot be a %q URL: set store.url to a folder or to s3://BUCKET/PREFIX", scheme)
	}
}

// Locate returns a key's path or URL, for a message to the user.
func Locate(files FileStore, key string) string {
	if located, ok := files.(interface{ locate(key string) string }); ok {
		return located.locate(key)
	}
	return key
}

func checkKey(key string) error {
	if key == "." || !fs.ValidPath(key) {
		return fmt.Errorf("%q is not a key inside the store: %w", key, fs.ErrInvalid)
	}
	return nil
}

// asFolder returns a prefix in the form that its keys start with: empty, or ending in a slash.
func asFolder(prefix string) (string, error) {
	if prefix == "" {
		return "", nil
	}
	key := strings.TrimSuffix(prefix, "/")
	return key + "/", checkKey(key)
}

func checkRange(key string, offset, length int64) error {
	if offset < 0 || length < 0 {
		return fmt.Errorf("%d bytes at %d is not a range of %s: %w", length, offset, key, fs.ErrInvalid)
	}
	return nil
}

// parallelism is how many files are read or written at once. It is sized for S3's latency.
const parallelism = 32

// inParallel calls do for 0 to count-1 and stops at the first error.
func inParallel(ctx context.Context, count int, do func(ctx context.Context, i int) error) error {
	if count == 1 {
		return do(ctx, 0)
	}
	group, ctx := errgroup.WithContext(ctx)
	for first := range min(count, parallelism) {
		group.Go(func() error {
			for i := first; i < count; i += parallelism {
				if err := ctx.Err(); err != nil {
					return err
				}
				if err := do(ctx, i); err != nil {
					return err
				}
			}
			return nil
		})
	}
	return group.Wait()
}
