package checkpoint

import (
	"bufio"
	"context"
	"fmt"
	"io"

	"github.com/steadyhands/steadyhands/store"
)

// Diff writes what changed from one mark to another as a patch for `git apply`. Like git, it shows no empty
// folders, and of a mode only whether it is executable. Gaps are named in lines before the patch.
func Diff(ctx context.Context, conv store.FileStore, from, to int, w io.Writer) error {
	files := checkpointsOf(conv)
	h, err := readHistory(ctx, files)
	if err != nil {
		return err
	}
	changes, gaps, err := h.changesBetween(ctx, h.resolve(from), h.resolve(to))
	if err != nil {
		return err
	}
	out := bufio.NewWriter(w)
	for _, gap := range gaps {
		fmt.Fprintf(out, "Not shown: %s is %s\n", quotePath(gap.Path), gap.Reason)
	}
	for _, c := range changes {
		before, err := readVersion(ctx, files, c.before)
		if err != nil {
			return err
		}
		after, err := readVersion(ctx, files, c.after)
		if err != nil {
			return err
		}
		if _, err := out.WriteString(patch(c.path, before, after)); err != nil {
			return err
		}
	}
	return out.Flush()
}

// version is an entry with its content.
type version struct {
	entry
	content []byte
}

// readVersion counts a folder as absent: it is only a place for files.
func readVersion(ctx context.Context, files store.FileStore, e entry) (version, error) {
	if !e.hasContent() {
		return version{}, ctx.Err()
	}
	content, err := readContent(ctx, files, e)
	return version{e, content}, err
}
