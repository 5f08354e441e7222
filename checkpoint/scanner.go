package checkpoint

import (
	"context"
	"io/fs"
	"os"
	"path"
	"runtime"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"
)

// batchSize is how many names of one folder make a unit of parallel work.
const batchSize = 256

// scanner finds how a workspace differs from a tree. After one full scan it looks only where its watcher points.
type scanner struct {
	dir     string
	watcher *watcher
	// scanned is the workspace folder as of the last scan, or nil if the next must be a full one.
	scanned fs.FileInfo

	mu     sync.Mutex
	scopes map[string]*scope
	repos  map[string]*repo
	// linked holds the files with several names, which can change with no event under this one.
	linked map[string]bool
}

// keepFunc receives the content of each file that is read.
type keepFunc func(ctx context.Context, hash string, content []byte) error

func newScanner(dir string, w *watcher) *scanner { return &scanner{dir: dir, watcher: w} }

// forget makes the next scan a full one. It is for when a scan's findings did not reach the tree.
func (s *scanner) forget() { s.scanned = nil }

// scan returns the records that bring known up to date.
func (s *scanner) scan(ctx context.Context, known tree, keep keepFunc) ([]record, error) {
	now, err := os.Stat(s.dir)
	if err != nil {
		return nil, err
	}
	written, complete := s.watcher.drain()
	starts := map[string]bool{".": true}
	if complete && s.scanned != nil && os.SameFile(s.scanned, now) {
		starts = s.startingPoints(known, written)
	}
	s.scanned = now
	if len(starts) == 0 {
		return nil, nil
	}
	root, err := os.OpenRoot(s.dir)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	p := &pass{scanner: s, root: root, known: known, written: written, keep: keep}
	err = p.run(ctx, starts)
	if err == nil && p.metNewLink && !starts["."] {
		// No event tells of the file's other name, through which it may have been written.
		p.found = nil
		err = p.run(ctx, map[string]bool{".": true})
	}
	return p.found, err
}

// startingPoints returns the paths to scan, with all that is under them.
func (s *scanner) startingPoints(known tree, written map[string]bool) map[string]bool {
	starts := map[string]bool{}
	add := func(p string) {
		// A watch outlives its folder's move or exclusion, so the path may lie where nothing is covered.
		for p != "." && path.Dir(p) != "." && known.get(path.Dir(p)).Kind != folder {
			p = path.Dir(p)
		}
		starts[p] = true
	}
	for p := range written {
		if dir, name := split(p); name == ignoreFile || isGit(name) {
			p = dir
		}
		add(p)
	}
	for p := range s.linked {
		add(p)
	}
	for dir, r := range s.repos {
		if r.rulesChanged(s.dir) {
			add(dir)
		}
	}
	for p := range starts {
		for above := p; above != "."; {
			if above = path.Dir(above); starts[above] {
				delete(starts, p)
				break
			}
		}
	}
	return starts
}

// batch is some names of one folder, waiting to be looked at.
type batch struct {
	scope *scope
	names []string
}

// run scans level by level, the batches of each in parallel.
func (p *pass) run(ctx context.Context, starts map[string]bool) error {
	if err := p.queueStarts(starts); err != nil {
		return err
	}
	for len(p.queued) > 0 {
		level := p.queued
		p.queued = nil
		group, ctx := errgroup.WithContext(ctx)
		group.SetLimit(min(2*runtime.GOMAXPROCS(0), 8))
		for _, b := range level {
			group.Go(func() error { return p.scanBatch(ctx, b) })
		}
		if err := group.Wait(); err != nil {
			return err
		}
	}
	return nil
}

func (p *pass) queueStarts(starts map[string]bool) error {
	if starts["."] {
		p.scopes, p.repos, p.linked = map[string]*scope{}, map[string]*repo{}, map[string]bool{}
		return p.list(p.root, &scope{dir: "."})
	}
	names := map[string][]string{}
	for start := range starts {
		dir, name := split(start)
		names[dir] = append(names[dir], name)
	}
	for dir := range names {
		if p.scopes[dir] == nil {
			p.queued = nil
			return p.queueStarts(map[string]bool{".": true})
		}
		p.queue(p.scopes[dir], names[dir])
	}
	return nil
}

func (p *pass) queue(in *scope, names []string) {
	for some := range slices.Chunk(names, batchSize) {
		p.queued = append(p.queued, batch{in, some})
	}
}
