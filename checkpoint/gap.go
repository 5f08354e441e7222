package checkpoint

import (
	"slices"
	"strings"
)

// MaxFileSize is the size of the largest file that a snapshot keeps.
const MaxFileSize = 64 << 20

// Why a path is uncovered.
const (
	reasonIgnored    = "ignored"
	reasonSpecial    = "not a file, folder or symlink"
	reasonTooLarge   = "larger than 64 MiB"
	reasonUnreadable = "unreadable"
)

// Gap is a path that snapshots would cover but cannot, because it is too large or unreadable.
type Gap struct {
	Path   string `json:"path"`
	Reason string `json:"reason"`
}

func leftOut(reason string) entry { return entry{Kind: uncovered, Reason: reason} }

func (e entry) isGap() bool { return e.Reason == reasonTooLarge || e.Reason == reasonUnreadable }

// Gaps returns what the last Snapshot could not keep, by path. It looks at every path, so it is not for each step.
func (t *Tracker) Gaps() []Gap {
	t.mu.Lock()
	defer t.mu.Unlock()
	var gaps []Gap
	if t.head != nil {
		t.head.tree.walk(".", func(p string, e entry) {
			if e.isGap() {
				gaps = append(gaps, Gap{Path: p, Reason: e.Reason})
			}
		})
	}
	slices.SortFunc(gaps, func(a, b Gap) int { return strings.Compare(a.Path, b.Path) })
	return gaps
}
