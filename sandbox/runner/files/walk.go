package files

import (
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/steadyhands/steadyhands/sandbox/runner/glob"
)

const (
	searchWorkers = 4
	searchTime    = 30 * time.Second
)

// search is one pass over the files under a directory that git would not ignore. It follows no symlinks.
type search struct {
	root     string
	deadline time.Time
	late     atomic.Bool
	// unread counts what could not be looked into.
	unread atomic.Int64
}

// newSearch starts at path, or by default at the workspace.
func (env Env) newSearch(path string) (*search, fs.FileInfo, error) {
	root := env.Workspace
	if path != "" {
		root = env.absolute(path)
	}
	info, err := os.Stat(root)
	return &search{root: root, deadline: time.Now().Add(searchTime)}, info, explain(root, err)
}

func (s *search) outOfTime() bool {
	if time.Now().After(s.deadline) {
		s.late.Store(true)
	}
	return s.late.Load()
}

// caveats admits to what the search did not cover.
func (s *search) caveats() string {
	var text string
	if s.late.Load() {
		text += fmt.Sprintf("[The search stopped after %s. Narrow it with path.]\n", searchTime)
	}
	if n := s.unread.Load(); n > 0 {
		text += fmt.Sprintf("[Not searched, being unreadable or over %d MiB: %d files or directories.]\n", MaxFileBytes>>20, n)
	}
	return text
}

// walk calls visit, from several goroutines, for each file whose path from the root matches wanted.
func (s *search) walk(workspace string, wanted glob.Set, visit func(path string, entry fs.DirEntry)) {
	rules, above := inheritedRules(workspace, s.root)
	w := walker{search: s, wanted: wanted, above: len(above), visit: visit, slots: make(chan struct{}, searchWorkers-1)}
	w.directory(s.root, above, rules)
	w.running.Wait()
}

type walker struct {
	*search
	wanted  glob.Set
	above   int // how many names lead from the workspace to the root
	visit   func(path string, entry fs.DirEntry)
	slots   chan struct{}
	running sync.WaitGroup
}

func (w *walker) directory(dir string, names []string, rules glob.Rules) {
	if w.outOfTime() {
		return
	}
	entries, err := os.ReadDir(dir)
	if err != nil {
		w.unread.Add(1)
	}
	rules = rulesWithin(rules, dir, len(names), func(name string) bool {
		return slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return e.Name() == name })
	})
	names = append(slices.Clip(names), "")
	prefix := strings.TrimSuffix(dir, "/") + "/"
	for _, entry := range entries {
		names[len(names)-1] = entry.Name()
		switch {
		case entry.Name() == ".git":
		case entry.IsDir():
			if !rules.Ignore(names, true) {
				w.descend(prefix+entry.Name(), slices.Clone(names), rules)
			}
		case w.wanted.Matches(names[w.above:]) && !rules.Ignore(names, false):
			w.visit(prefix+entry.Name(), entry)
		}
	}
}

// descend hands a directory to another goroutine if one is to spare.
func (w *walker) descend(dir string, names []string, rules glob.Rules) {
	select {
	case w.slots <- struct{}{}:
		w.running.Go(func() {
			w.directory(dir, names, rules)
			<-w.slots
		})
	default:
		w.directory(dir, names, rules)
	}
}
