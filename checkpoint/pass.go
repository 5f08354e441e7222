package checkpoint

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"syscall"
	"time"
)

// maxPathLength is the longest path, in bytes, that other programs could open.
const maxPathLength = 4096

// pass is one scan. The scanner's lock guards what it gathers.
type pass struct {
	*scanner
	root  *os.Root
	known tree
	// written holds the paths that are read whatever their stamps say.
	written map[string]bool
	keep    keepFunc

	queued     []batch
	found      []record
	metNewLink bool
}

func (p *pass) scanBatch(ctx context.Context, b batch) error {
	dir, err := descend(p.root, b.scope.dir)
	if isHostFault(err) {
		return err
	}
	if err != nil {
		return nil // It changed just now, which the next scan sees.
	}
	defer dir.Close()
	for _, name := range b.names {
		if err := ctx.Err(); err != nil {
			return err
		}
		at := join(b.scope.dir, name)
		e, content, err := p.look(dir, b.scope, at)
		switch {
		case errors.Is(err, fs.ErrNotExist):
			e = entry{}
		case errors.Is(err, fs.ErrPermission):
			e = leftOut(reasonUnreadable)
		case errors.Is(err, errTooLarge):
			e = leftOut(reasonTooLarge)
		case isHostFault(err):
			return fmt.Errorf("read %q: %w", at, err)
		case err != nil:
			continue // Something else took the name just now, which the next scan sees.
		}
		if err := p.keep(ctx, e.Hash, content); err != nil {
			return err
		}
		p.note(at, e)
	}
	return nil
}

// isHostFault tells a failing machine from the many errors that a changing workspace can cause.
func isHostFault(err error) bool {
	errno, _ := errors.AsType[syscall.Errno](err)
	return slices.Contains([]syscall.Errno{syscall.EIO, syscall.EMFILE, syscall.ENFILE, syscall.ENOMEM, syscall.ESTALE}, errno)
}

// look returns the entry for a path, and the content if it had to be read. A folder's names are queued.
func (p *pass) look(dir *os.Root, in *scope, at string) (entry, []byte, error) {
	_, name := split(at)
	readAt := time.Now()
	info, err := dir.Lstat(name)
	if err != nil {
		return entry{}, nil, err
	}
	ignored := in.ignores(at, info.IsDir())
	switch {
	case ignored && !in.repo.tracks(at):
		return leftOut(reasonIgnored), nil, nil
	case len(at) > maxPathLength:
		return leftOut(reasonUnreadable), nil, nil
	case info.IsDir():
		child, err := enter(dir, name)
		if err != nil {
			return entry{}, nil, err
		}
		defer child.Close()
		err = p.list(child, in.child(at, ignored))
		return entry{Kind: folder, Mode: info.Mode() & modeBits}, nil, err
	case info.Mode()&fs.ModeSymlink != 0:
		target, err := dir.Readlink(name)
		return entry{Kind: symlink, Target: target}, nil, err
	case !info.Mode().IsRegular():
		return leftOut(reasonSpecial), nil, nil
	}
	p.noteLinks(at, hasOtherNames(info))
	e := entry{Kind: regular, Mode: info.Mode() & modeBits, Size: info.Size(), Stamp: stampOf(info)}
	if known := p.known.get(at); known.Stamp == e.Stamp && known.Size == e.Size && known.Mode == e.Mode && !p.written[at] {
		return known, nil, nil
	}
	content, err := readSeen(dir, name, info)
	e.Hash, e.Size, e.Stamp = hashOf(content), int64(len(content)), e.Stamp.settled(readAt)
	return e, content, err
}

// list reads a folder's rules into its scope, queues its names and notes those that are gone.
func (p *pass) list(dir *os.Root, in *scope) error {
	p.watcher.add(p.dir, in.dir)
	names, err := namesIn(dir)
	if err != nil {
		return err
	}
	slices.Sort(names)
	has := func(name string) bool {
		_, found := slices.BinarySearch(names, name)
		return found
	}
	var own *repo
	if has(".git") {
		own = readRepo(p.root, in.dir)
		in.repo = own
		in.addRules(own.exclude)
	}
	if has(ignoreFile) {
		in.addRules(readOptional(dir, ignoreFile))
	}
	for name := range p.known[in.dir] {
		if !has(name) {
			p.note(join(in.dir, name), entry{})
		}
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if delete(p.repos, in.dir); own != nil {
		p.repos[in.dir] = own
	}
	p.scopes[in.dir] = in
	p.queue(in, slices.DeleteFunc(names, isGit))
	return nil
}

// note records what is at a path, if that is news.
func (p *pass) note(at string, e entry) {
	known := p.known.get(at)
	if known == e {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.found = append(p.found, record{at, e})
	if e.Kind != regular {
		delete(p.linked, at)
	}
	if known.Kind == folder && e.Kind != folder {
		p.drop(at)
		p.known.walk(at, func(under string, _ entry) {
			p.found = append(p.found, record{Path: under})
			p.drop(under)
		})
	}
}

func (p *pass) drop(at string) {
	delete(p.scopes, at)
	delete(p.repos, at)
	delete(p.linked, at)
}

func (p *pass) noteLinks(at string, several bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !several {
		delete(p.linked, at)
	} else if !p.linked[at] {
		p.linked[at], p.metNewLink = true, true
	}
}
