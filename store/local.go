package store

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/gofrs/flock"
)

// NewLocal returns the store in a folder, which the first write makes. Only the owner can read what it holds.
func NewLocal(dir string) FileStore { return local{dir: filepath.Clean(dir)} }

type local struct{ dir string }

func (l local) locate(key string) string { return filepath.Join(l.dir, key) }

func (l local) Read(_ context.Context, key string) ([]byte, error) {
	if err := checkKey(key); err != nil {
		return nil, err
	}
	return os.ReadFile(l.locate(key))
}

func (l local) ReadRange(_ context.Context, key string, offset, length int64) ([]byte, error) {
	if err := errors.Join(checkKey(key), checkRange(key, offset, length)); err != nil {
		return nil, err
	}
	file, err := os.Open(l.locate(key))
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data := make([]byte, length)
	if _, err = file.ReadAt(data, offset); errors.Is(err, io.EOF) {
		err = &fs.PathError{Op: "read", Path: file.Name(), Err: io.ErrUnexpectedEOF}
	}
	if err != nil {
		return nil, err
	}
	return data, nil
}

func (l local) Create(ctx context.Context, key string, data []byte) error {
	return l.write(ctx, key, func(path string) error {
		err := createFile(path, data)
		if !errors.Is(err, fs.ErrExist) {
			return err
		}
		// The loser goes on to rely on the winner's file, and the winner may have died before it synced the name.
		if syncErr := syncFolder(filepath.Dir(path)); syncErr != nil {
			return syncErr
		}
		return err
	})
}

func (l local) Replace(ctx context.Context, key string, data []byte) error {
	return l.write(ctx, key, func(path string) error {
		if err := throughDraft(path, data, writeSynced, os.Rename); err != nil {
			return err
		}
		return syncFolder(filepath.Dir(path))
	})
}

// ReplaceIf locks the file's folder, but not across a sync, so that a writer is unlikely to be frozen with the lock.
func (l local) ReplaceIf(ctx context.Context, key string, data []byte, check func([]byte) error) error {
	if err := errors.Join(ctx.Err(), checkKey(key)); err != nil {
		return err
	}
	path := l.locate(key)
	err := throughDraft(path, data, writeSynced, func(draft, path string) error {
		lock := flock.New(filepath.Dir(path), flock.SetFlag(os.O_RDONLY))
		if _, err := lock.TryLockContext(ctx, time.Millisecond); err != nil {
			return err
		}
		defer lock.Close()
		held, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		if err := check(held); err != nil {
			return err
		}
		return os.Rename(draft, path)
	})
	if err == nil {
		err = syncFolder(filepath.Dir(path))
	}
	return writeFailure(path, err)
}

func (l local) replaceUnsynced(ctx context.Context, key string, data []byte) error {
	return l.write(ctx, key, func(path string) error {
		return throughDraft(path, data, writeUnsynced, os.Rename)
	})
}

// write looks at the file's folder only after put has missed it, which keeps the usual case short.
func (l local) write(ctx context.Context, key string, put func(path string) error) error {
	if err := errors.Join(ctx.Err(), checkKey(key)); err != nil {
		return err
	}
	path := l.locate(key)
	err := put(path)
	if errors.Is(err, fs.ErrNotExist) {
		if err = makeFolder(filepath.Dir(path)); err == nil {
			err = put(path)
		}
	}
	return writeFailure(path, err)
}

func writeFailure(path string, err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, syscall.ENOSPC), errors.Is(err, syscall.EDQUOT):
		return fmt.Errorf("write %s: %w", path, ErrFull)
	default:
		return fmt.Errorf("write %s: %w", path, err)
	}
}

func (l local) List(_ context.Context, prefix string) ([]Entry, error) {
	folder, err := asFolder(prefix)
	if err != nil {
		return nil, err
	}
	entries, err := l.appendEntries(nil, folder)
	slices.SortFunc(entries, func(a, b Entry) int { return strings.Compare(a.Key, b.Key) })
	return entries, err
}

func (l local) appendEntries(entries []Entry, folder string) ([]Entry, error) {
	children, err := l.children(folder)
	if err != nil {
		return nil, err
	}
	for _, child := range children {
		key := folder + child.Name()
		if child.IsDir() {
			if entries, err = l.appendEntries(entries, key+"/"); err != nil {
				return nil, err
			}
		} else if info, err := child.Info(); err == nil {
			entries = append(entries, Entry{Key: key, Size: info.Size()})
		} else if !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
	}
	return entries, nil
}

func (l local) Folders(_ context.Context, prefix string) ([]string, error) {
	folder, err := asFolder(prefix)
	if err != nil {
		return nil, err
	}
	children, err := l.children(folder)
	var names []string
	for _, child := range children {
		if child.IsDir() {
			names = append(names, child.Name())
		}
	}
	return names, err
}

func (l local) children(folder string) ([]fs.DirEntry, error) {
	children, err := os.ReadDir(l.locate(folder))
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return nil, nil
	}
	return slices.DeleteFunc(children, func(child fs.DirEntry) bool {
		return strings.HasPrefix(child.Name(), draftPrefix)
	}), err
}

func (l local) Delete(_ context.Context, prefix string) error {
	folder, err := asFolder(prefix)
	if err != nil {
		return err
	}
	return os.RemoveAll(l.locate(folder))
}
