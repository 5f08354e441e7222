package checkpoint

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"

	"github.com/steadyhands/steadyhands/store"
)

// Restore makes the workspace, which may be empty or missing, what it was at mark. The caller takes a snapshot
// first, so that it can be undone. What is uncovered now, or was at mark, is neither deleted nor overwritten.
// After a failure it can be called again.
func (t *Tracker) Restore(ctx context.Context, mark int) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.closed {
		return fs.ErrClosed
	}
	t.scanner.forget()
	if err := t.restore(ctx, mark); err != nil {
		return fmt.Errorf("restore %s: %w", t.dir, err)
	}
	return nil
}

func (t *Tracker) restore(ctx context.Context, mark int) error {
	past, err := readHistory(ctx, t.files)
	if err != nil {
		return err
	}
	target, err := past.treeAt(ctx, past.resolve(mark))
	if err != nil {
		return err
	}
	if t.head == nil || len(t.head.points) != len(past.points) {
		if t.head, err = readHead(ctx, t.files); err != nil {
			return err
		}
	}
	if err := os.MkdirAll(t.dir, 0o700); err != nil {
		return err
	}
	present, err := survey(ctx, t.dir, t.head.tree)
	if err != nil {
		return err
	}
	root, err := os.OpenRoot(t.dir)
	if err != nil {
		return err
	}
	defer root.Close()
	r := restoration{root: root, present: present, target: target, modes: map[string]fs.FileMode{}}
	err = r.run(ctx, t.files)
	t.head.remember(r.written)
	return errors.Join(err, r.setFolderModes())
}

// survey returns the tree that is on disk, and stores nothing.
func survey(ctx context.Context, dir string, known tree) (tree, error) {
	found, err := newScanner(dir, nil).scan(ctx, known, func(context.Context, string, []byte) error { return nil })
	if err != nil {
		return nil, err
	}
	present := tree{}
	for dir, entries := range known {
		present[dir] = maps.Clone(entries)
	}
	present.apply(found)
	return present, nil
}

type restoration struct {
	root            *os.Root
	present, target tree
	// modes are what folders get at the end, since until then they must be writable.
	modes   map[string]fs.FileMode
	written []record
}

func (r *restoration) run(ctx context.Context, files store.FileStore) error {
	changes := compare(r.present, r.target)
	for _, c := range slices.Backward(changes) {
		if c.before.covered() && c.before.Kind != c.after.Kind && !r.target.blindTo(c.path) {
			if err := r.edit(c.path, remove); err != nil {
				return err
			}
		}
	}
	for _, c := range changes {
		if c.after.hasContent() {
			r.written = append(r.written, record{c.path, c.after})
		} else if c.after.Kind == folder {
			if err := r.makeFolder(c); err != nil {
				return err
			}
		}
	}
	return eachContent(ctx, files, r.written, r.write)
}

func (r *restoration) makeFolder(c change) error {
	return r.edit(c.path, func(dir *os.Root, name string) error {
		err := dir.Mkdir(name, 0o700)
		if err == nil || c.before.Kind == folder {
			r.modes[c.path] = c.after.Mode
		}
		if errors.Is(err, fs.ErrExist) {
			return nil
		}
		return err
	})
}

func (r *restoration) write(file record, content []byte) error {
	return r.edit(file.Path, func(dir *os.Root, name string) error {
		if _, err := dir.Lstat(name); err == nil && !r.present.get(file.Path).hasContent() {
			return nil // Something uncovered is there, or a folder that holds some.
		}
		return install(dir, name, file.Entry, content)
	})
}

// edit calls do in the folder that holds p, made writable. Where something uncovered stands in the way of that
// folder, p is left out.
func (r *restoration) edit(p string, do func(dir *os.Root, name string) error) error {
	err := inParent(r.root, p, func(dir *os.Root, name string) error {
		if err := r.unlock(dir, path.Dir(p)); err != nil {
			return err
		}
		return do(dir, name)
	})
	if err == nil || (unreachable(err) || errors.Is(err, fs.ErrPermission)) && r.present.blindTo(p) {
		return nil
	}
	return fmt.Errorf("%q: %w", p, err)
}

func (r *restoration) unlock(dir *os.Root, at string) error {
	info, err := dir.Stat(".")
	if err != nil || info.Mode()&0o200 != 0 {
		return err
	}
	if _, planned := r.modes[at]; !planned {
		r.modes[at] = info.Mode() & modeBits
	}
	return dir.Chmod(".", info.Mode()&modeBits|0o200)
}

func (r *restoration) setFolderModes() error {
	for _, at := range slices.Backward(slices.Sorted(maps.Keys(r.modes))) {
		dir, err := descend(r.root, at)
		if unreachable(err) {
			continue
		}
		if err == nil {
			err = errors.Join(dir.Chmod(".", r.modes[at]), dir.Close())
		}
		if err != nil {
			return fmt.Errorf("%q: %w", at, err)
		}
	}
	return nil
}
