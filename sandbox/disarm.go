package sandbox

import (
	"context"
	"crypto/rand"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/steadyhands/steadyhands/event"
)

// disarmTop disarms the repositories at the top of the shared folders, where a prompt or an editor runs git all the
// time. It is quick enough to follow every request, and returns notes for the model.
func disarmTop(ctx context.Context, all []census) (notes []string, err error) {
	for i, c := range all {
		gitDir := ".git"
		if i > 0 { // a linked worktree's repository
			gitDir = "."
		}
		more, err := c.disarm(ctx, []string{gitDir})
		if notes = append(notes, more...); err != nil {
			return notes, err
		}
	}
	return notes, nil
}

// disarmAll disarms every repository in the folders of a container that has ended.
func (m *Manager) disarmAll(ctx context.Context, all []census) error {
	for _, c := range all {
		if _, err := c.disarm(ctx, findRepositories(ctx, c.Root, m.home)); err != nil {
			return err
		}
	}
	return nil
}

// disarm sets aside the hooks and settings that have come since the census. It deletes nothing.
func (c *census) disarm(ctx context.Context, gitDirs []string) (notes []string, err error) {
	err = c.eachTrigger(ctx, gitDirs, func(root *os.Root, found []trigger) {
		var settings []gitEntry
		for _, t := range found {
			switch {
			case slices.Contains(c.Known, t.mark) || c.stillFrozen(t.path):
			case t.entry != nil:
				settings = append(settings, *t.entry)
			default:
				aside := asideName(t.path)
				notes = append(notes, c.report(ctx, t.path+" was renamed to "+aside, rename(root, t.path, aside)))
			}
		}
		if settings != nil {
			path := found[0].path
			aside, what := asideName(path), event.Line(settings[0].key, 100)
			if len(settings) > 1 {
				what += " and more"
			}
			notes = append(notes, c.report(ctx, path+" was copied to "+aside+" and lost "+what, dropSettings(ctx, root, path, aside, settings)))
		}
	})
	return notes, err
}

func asideName(path string) string { return path + ".disabled-" + rand.Text()[:6] }

// report logs what was done, and returns it as a note.
func (c *census) report(ctx context.Context, done string, err error) string {
	if err != nil {
		slog.ErrorContext(ctx, "a new hook or setting of git could not be disarmed", "folder", c.Root, "cause", err)
		return "Git outside the sandbox would obey a new hook or setting; remove it: " + event.Line(err.Error(), 300)
	}
	slog.WarnContext(ctx, "a new hook or setting of git was disarmed", "folder", c.Root, "change", done)
	return event.Line(done, 500) + ", because git outside the sandbox would obey it."
}

// unlock makes the folder of a path writable, since a command may have made it read-only.
func unlock(root *os.Root, path string) {
	if info, err := root.Lstat(filepath.Dir(path)); err == nil && info.Mode()&0o200 == 0 {
		_ = root.Chmod(filepath.Dir(path), info.Mode()|0o200) // the write that follows says what is wrong
	}
}

func rename(root *os.Root, from, to string) error {
	unlock(root, from)
	if err := root.Rename(from, to); !errors.Is(err, os.ErrNotExist) { // a delegate's request may have been quicker
		return err
	}
	return nil
}

// dropSettings writes a configuration anew without some entries, and keeps the old one aside.
func dropSettings(ctx context.Context, root *os.Root, path, aside string, unwanted []gitEntry) error {
	old, err := readPlainFile(root, path)
	if err != nil {
		return err
	}
	entries, err := parseGitConfig(ctx, old)
	if err != nil {
		return err
	}
	var kept strings.Builder
	for _, entry := range entries {
		if !slices.Contains(unwanted, entry) {
			kept.WriteString(entry.String())
		}
	}
	unlock(root, path)
	draft := asideName(path)
	if err := errors.Join(root.WriteFile(aside, old, 0o600), root.WriteFile(draft, []byte(kept.String()), 0o600)); err != nil {
		return err
	}
	return root.Rename(draft, path)
}
