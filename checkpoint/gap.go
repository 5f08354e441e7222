package checkpoint

import (
	"context"
	"slices"
	"strings"

	"github.com/steadyhands/steadyhands/store"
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

// Gaps returns what the snapshots at any of the marks could not keep, by path.
func Gaps(ctx context.Context, conv store.FileStore, marks ...int) ([]Gap, error) {
	h, err := readHistory(ctx, checkpointsOf(conv))
	if err != nil {
		return nil, err
	}
	var gaps []Gap
	for _, mark := range marks {
		files, err := h.treeAt(ctx, h.resolve(mark))
		if err != nil {
			return nil, err
		}
		files.walk(".", func(p string, e entry) {
			if e.isGap() {
				gaps = append(gaps, Gap{Path: p, Reason: e.Reason})
			}
		})
	}
	slices.SortFunc(gaps, func(a, b Gap) int { return strings.Compare(a.Path, b.Path) })
	return slices.Compact(gaps), nil
}
