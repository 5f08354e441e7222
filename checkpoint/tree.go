// Package checkpoint snapshots a workspace into a conversation's store, and compares, restores and delivers those
// snapshots. A snapshot is known by its mark: the event just after which it was taken.
package checkpoint

import (
	"io/fs"
	"path"
	"slices"
	"strings"
)

// kind says what is at a path. Its values are stored.
type kind uint8

const (
	absent kind = iota
	regular
	symlink
	folder
	// uncovered notes that something was there without keeping it, so that it is not taken for new or deleted
	// when the rules change.
	uncovered
)

const modeBits = fs.ModePerm | fs.ModeSetuid | fs.ModeSetgid | fs.ModeSticky

// entry is what a snapshot knows of one path.
type entry struct {
	Kind kind
	Mode fs.FileMode
	// Hash is the SHA-256 of a regular file, the key to its content.
	Hash  string
	Size  int64
	Place place
	// Stamp spares reading a file that has not changed. It is zero where it cannot be trusted.
	Stamp stamp
	// Target is where a symlink points, and Reason why a path is uncovered.
	Target string
	Reason string
}

func (e entry) same(other entry) bool {
	return e.Kind == other.Kind && e.Mode == other.Mode && e.sameContent(other) && e.Reason == other.Reason
}

func (e entry) sameContent(other entry) bool {
	return e.Kind == other.Kind && e.Hash == other.Hash && e.Target == other.Target
}

func (e entry) covered() bool    { return e.Kind != absent && e.Kind != uncovered }
func (e entry) hasContent() bool { return e.Kind == regular || e.Kind == symlink }
func (e entry) executable() bool { return e.Mode&0o100 != 0 }

// record is an entry with its path, which is slash-separated and relative to the workspace, ".".
type record struct {
	Path  string
	Entry entry
}

// tree is a workspace at one moment: entries by folder and name.
type tree map[string]map[string]entry

func split(p string) (dir, name string) {
	if i := strings.LastIndexByte(p, '/'); i >= 0 {
		return p[:i], p[i+1:]
	}
	return ".", p
}

func join(dir, name string) string {
	if dir == "." {
		return name
	}
	return dir + "/" + name
}

func (t tree) get(p string) entry {
	dir, name := split(p)
	return t[dir][name]
}

func (t tree) apply(records []record) {
	for _, r := range records {
		dir, name := split(r.Path)
		switch {
		case r.Entry.Kind == absent:
			if delete(t[dir], name); len(t[dir]) == 0 {
				delete(t, dir)
			}
		case t[dir] == nil:
			t[dir] = map[string]entry{name: r.Entry}
		default:
			t[dir][name] = r.Entry
		}
	}
}

// walk visits all that is under dir, each folder before what it holds.
func (t tree) walk(dir string, visit func(p string, e entry)) {
	for name, e := range t[dir] {
		p := join(dir, name)
		visit(p, e)
		if e.Kind == folder {
			t.walk(p, visit)
		}
	}
}

// blindTo reports whether p or a folder above it is uncovered, so that the tree cannot say what p was.
func (t tree) blindTo(p string) bool {
	for ; p != "."; p = path.Dir(p) {
		if t.get(p).Kind == uncovered {
			return true
		}
	}
	return false
}

// change is a path that differs between two trees.
type change struct {
	path          string
	before, after entry
}

// compare returns the differences by path, so that a folder comes before what it holds.
func compare(before, after tree) []change {
	var changes []change
	before.walk(".", func(p string, e entry) {
		if now := after.get(p); !e.same(now) {
			changes = append(changes, change{p, e, now})
		}
	})
	after.walk(".", func(p string, e entry) {
		if before.get(p).Kind == absent {
			changes = append(changes, change{path: p, after: e})
		}
	})
	slices.SortFunc(changes, func(a, b change) int { return strings.Compare(a.path, b.path) })
	return changes
}

// isGit also holds for the spellings that a file system blind to letter case takes for ".git".
func isGit(name string) bool { return strings.EqualFold(name, ".git") }

func validPath(p string) bool {
	for name := range strings.SplitSeq(p, "/") {
		if name == "" || name == "." || name == ".." || isGit(name) {
			return false
		}
	}
	return true
}
