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
	"strings"

	"github.com/steadyhands/steadyhands/store"
)

// AsideSuffix ends the name under which Apply puts the conversation's version of a file that it cannot merge.
const AsideSuffix = ".steadyhands"

// Report says what Apply did, by path.
type Report struct {
	Changed []string `json:"changed"`
	// Conflicts hold conflict markers, or else are as the user had them.
	Conflicts []string `json:"conflicts"`
	// Gaps are what the conversation made but no snapshot could keep.
	Gaps []Gap `json:"gaps,omitempty"`
}

// Apply merges what changed from the first snapshot to the latest into dir, which may have changes of its own.
// A conflict loses neither side: text gets conflict markers, and otherwise the conversation's version is put
// beside the user's. A file that is as the last Apply delivered it counts as unchanged. Applying again changes
// nothing more.
func Apply(ctx context.Context, conv store.FileStore, dir string) (Report, error) {
	h, err := readHistory(ctx, checkpointsOf(conv))
	if err != nil {
		return Report{}, err
	}
	latest := h.resolve(Latest)
	changes, gaps, err := h.changesBetween(ctx, 0, latest)
	if err != nil {
		return Report{}, err
	}
	a := application{files: h.files, conflicts: map[string]bool{}}
	if a.root, err = os.OpenRoot(dir); err != nil {
		return Report{}, err
	}
	defer a.root.Close()
	if err = a.followUp(ctx, h); err == nil {
		err = a.run(ctx, changes)
	}
	if err == nil && len(gaps) == 0 {
		err = h.noteDelivered(ctx, latest)
	}
	return a.report(gaps), err
}

// followUp brings the files that are as an earlier Apply left them, present or deleted, up to date. Merged from the
// first snapshot, they would conflict with the conversation's own later work.
func (a *application) followUp(ctx context.Context, h history) error {
	delivered, err := h.delivered(ctx)
	if err != nil || delivered == 0 {
		return err
	}
	changes, _, err := h.changesBetween(ctx, delivered, h.resolve(Latest))
	if err != nil {
		return err
	}
	return a.run(ctx, slices.DeleteFunc(changes, func(c change) bool { return c.before.Kind == folder || !a.holds(c.path, c.before) }))
}

func (a *application) holds(at string, e entry) (same bool) {
	err := inParent(a.root, at, func(dir *os.Root, name string) error {
		yours, err := readUsers(dir, name)
		same = yours.sameContent(e)
		return err
	})
	return same && err == nil || e.Kind == absent && errors.Is(err, fs.ErrNotExist)
}

func (a *application) report(gaps []Gap) Report {
	report := Report{Gaps: gaps}
	for _, at := range slices.Sorted(maps.Keys(a.conflicts)) {
		if a.conflicts[at] {
			report.Conflicts = append(report.Conflicts, at)
		} else {
			report.Changed = append(report.Changed, at)
		}
	}
	return report
}

type application struct {
	files store.FileStore
	root  *os.Root
	// conflicts holds each path that was dealt with, and whether it is in conflict.
	conflicts map[string]bool
}

// run deletes first, and from the inside out, so that a file can take a folder's place and the reverse.
func (a *application) run(ctx context.Context, changes []change) error {
	for _, c := range slices.Backward(changes) {
		if c.before.Kind == folder && c.after.Kind != folder || c.before.hasContent() && !c.after.hasContent() {
			if err := a.delete(c); err != nil && !unreachable(err) {
				return fmt.Errorf("delete %q: %w", c.path, err)
			}
		}
	}
	for _, c := range changes {
		var err error
		if c.after.hasContent() {
			err = a.bring(ctx, c)
		} else if c.after.Kind == folder && c.before.Kind != folder {
			err = a.makeFolders(c.path)
		}
		if unreachable(err) {
			a.conflicts[c.path] = true // A file or link of the user's stands where a folder is needed.
		} else if err != nil {
			return fmt.Errorf("write %q: %w", c.path, err)
		}
	}
	return nil
}

func (a *application) delete(c change) error {
	return inParent(a.root, c.path, func(dir *os.Root, name string) error {
		yours, err := readUsers(dir, name)
		switch {
		case err != nil:
			return err
		case yours.sameContent(c.before):
			if yours.hasContent() {
				a.conflicts[c.path] = false
			}
			return remove(dir, name)
		case c.before.hasContent() && yours.Kind != absent && yours.Kind != c.after.Kind:
			a.conflicts[c.path] = true
		}
		return nil
	})
}

func (a *application) makeFolders(at string) error {
	dir, err := descend(a.root, at)
	if err == nil {
		return dir.Close()
	}
	if !errors.Is(err, fs.ErrNotExist) || at == "." {
		return err
	}
	if err := a.makeFolders(path.Dir(at)); err != nil {
		return err
	}
	return inParent(a.root, at, func(dir *os.Root, name string) error { return dir.Mkdir(name, 0o777) })
}

func (a *application) bring(ctx context.Context, c change) error {
	base, err := readVersion(ctx, a.files, c.before)
	if err != nil {
		return err
	}
	theirs, err := readVersion(ctx, a.files, c.after)
	if err != nil {
		return err
	}
	theirs.Mode &= fs.ModePerm
	if base.sameContent(theirs.entry) && base.executable() == theirs.executable() {
		return nil
	}
	if err := a.makeFolders(path.Dir(c.path)); err != nil {
		return err
	}
	return inParent(a.root, c.path, func(dir *os.Root, name string) error {
		yours, err := readUsers(dir, name)
		if err != nil {
			return err
		}
		merged, conflict, err := merge(ctx, base, yours, theirs)
		if err != nil {
			return err
		}
		differs := merged.Kind != absent && !merged.same(yours.entry)
		if differs || conflict {
			a.conflicts[c.path] = conflict
		}
		switch {
		case differs:
			return install(dir, name, merged.entry, merged.content)
		case merged.Kind == absent:
			return putAside(dir, name, theirs)
		}
		return nil
	})
}

// putAside writes a version under the first free name beside name, unless it is there already.
func putAside(dir *os.Root, name string, v version) error {
	const longestStem = 255 - len(AsideSuffix) - len("-999")
	if len(name) > longestStem {
		name = strings.ToValidUTF8(name[:longestStem], "")
	}
	aside := name + AsideSuffix
	for n := 2; ; n++ {
		there, err := readUsers(dir, aside)
		if err != nil || there.sameContent(v.entry) {
			return err
		}
		if there.Kind == absent {
			return install(dir, aside, v.entry, v.content)
		}
		aside = fmt.Sprintf("%s%s-%d", name, AsideSuffix, n)
	}
}

// readUsers returns what is in the user's checkout under a name.
func readUsers(dir *os.Root, name string) (version, error) {
	info, err := dir.Lstat(name)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return version{}, nil
	case err != nil:
		return version{}, err
	case info.IsDir():
		return version{entry: entry{Kind: folder}}, nil
	case info.Mode()&fs.ModeSymlink != 0:
		target, err := dir.Readlink(name)
		return version{entry: entry{Kind: symlink, Target: target}}, err
	case !info.Mode().IsRegular() || info.Size() > MaxFileSize:
		return version{entry: entry{Kind: uncovered}}, nil
	}
	content, err := readSeen(dir, name, info)
	return version{entry{Kind: regular, Mode: info.Mode() & modeBits, Hash: hashOf(content)}, content}, err
}
