package sandbox

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
)

// census is what git could run in a shared folder before the container started. Mounts cannot cover a repository that
// is yet to be made, and one ends when the host replaces its file, so what is not in the census gets disarmed.
type census struct {
	Root string `json:"root"`
	// Known holds the marks of the hooks and settings that were there.
	Known []string `json:"known,omitempty"`
	// Frozen identifies the read-only mounts, by path from Root. While one stays, only the host can change it.
	Frozen map[string]identity `json:"frozen,omitempty"`
}

// identity tells a file from one that replaces it, which may be given the same inode.
type identity struct {
	Inode uint64 `json:"inode"`
	Born  int64  `json:"born"`
}

// trigger is a file, or one setting in a file, that could make git run something.
type trigger struct {
	path  string
	entry *gitEntry
	// mark tells it from any other.
	mark string
}

// takeCensus looks at each folder that the guard shares.
func (g *guard) takeCensus(ctx context.Context, home string) (all []census, err error) {
	for _, dir := range g.shared {
		c := census{Root: dir, Frozen: map[string]identity{}}
		for _, m := range g.mounts {
			if is, err := identify(m.Source); err == nil && m.ReadOnly && within(dir, m.Source) {
				c.Frozen[strings.TrimPrefix(m.Source, dir+"/")] = is
			}
		}
		err := c.eachTrigger(ctx, findRepositories(ctx, dir, home), func(_ *os.Root, found []trigger) {
			for _, t := range found {
				c.Known = append(c.Known, t.mark)
			}
		})
		if err != nil {
			return nil, err
		}
		all = append(all, c)
	}
	return all, nil
}

// findRepositories lists, by path from dir, the folders that git could take for a repository, bare ones included.
// It stays out of the home, which no container sees.
func findRepositories(ctx context.Context, dir, home string) (found []string) {
	home, _ = filepath.EvalSymlinks(home)
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || path == home && entry.IsDir() {
			return filepath.SkipDir
		}
		name, parent := entry.Name(), filepath.Dir(path)
		switch {
		case entry.IsDir() && strings.EqualFold(name, ".git"):
			found = append(found, path)
		case strings.EqualFold(name, "refs") && exists(parent, "objects"), strings.EqualFold(name, "commondir") && exists(parent, "HEAD"):
			found = append(found, parent)
		}
		return ctx.Err()
	})
	for i := range found {
		found[i], _ = filepath.Rel(dir, found[i])
	}
	slices.Sort(found)
	return slices.Compact(found)
}

func exists(dir, name string) bool {
	_, err := os.Lstat(filepath.Join(dir, name))
	return err == nil
}

// eachTrigger calls use for each hooks folder and each configuration file of some repositories.
func (c *census) eachTrigger(ctx context.Context, gitDirs []string, use func(*os.Root, []trigger)) error {
	root, err := os.OpenRoot(c.Root)
	if err != nil {
		return nil // it is gone, with all that it held
	}
	defer root.Close()
	for _, gitDir := range gitDirs {
		use(root, c.hooks(root, filepath.Join(gitDir, "hooks")))
		for _, name := range []string{"config", "config.worktree"} {
			found, err := settingsIn(ctx, root, filepath.Join(gitDir, name))
			if err != nil {
				return err
			}
			use(root, found)
		}
	}
	return ctx.Err()
}

func (c *census) stillFrozen(path string) bool {
	was, frozen := c.Frozen[path]
	if !frozen {
		return false
	}
	is, err := identify(filepath.Join(c.Root, path))
	return err == nil && is == was
}

func (c *census) hooks(root *os.Root, dir string) (found []trigger) {
	info, err := root.Lstat(dir)
	if err != nil || info.Mode().IsRegular() || c.stillFrozen(dir) {
		return nil
	}
	if !info.IsDir() || info.Mode()&0o400 == 0 { // git runs hooks from a folder that it cannot list, too
		return []trigger{wholeFile(root, dir, info)}
	}
	entries, _ := fs.ReadDir(root.FS(), dir)
	for _, entry := range entries {
		if strings.Contains(entry.Name(), ".") || entry.IsDir() { // no hook's name has a dot
			continue
		}
		path := filepath.Join(dir, entry.Name())
		if info, err := root.Lstat(path); err == nil && info.Mode()&0o111 != 0 {
			found = append(found, wholeFile(root, path, info))
		}
	}
	return found
}

func settingsIn(ctx context.Context, root *os.Root, path string) (found []trigger, err error) {
	info, err := root.Lstat(path)
	if err != nil || info.IsDir() {
		return nil, nil
	}
	if !info.Mode().IsRegular() || info.Size() > maxProjectFile {
		return []trigger{wholeFile(root, path, info)}, nil
	}
	text, _ := readPlainFile(root, path) // what cannot be read, git cannot obey
	entries, err := parseGitConfig(ctx, text)
	for _, entry := range entries {
		if !entry.harmless(filepath.Dir(path)) {
			found = append(found, trigger{path, &entry, digest(path, entry.key, entry.value)})
		}
	}
	return found, err
}

// wholeFile marks a file by its content or, if that cannot be read, by what the file system says of it.
func wholeFile(root *os.Root, path string, info fs.FileInfo) trigger {
	target, _ := root.Readlink(path)
	content, err := readPlainFile(root, path)
	if err != nil || target != "" {
		content = fmt.Append(nil, target, info.Sys().(*syscall.Stat_t).Ino, info.Size(), info.ModTime().UnixNano())
	}
	return trigger{path: path, mark: digest(path, string(content))}
}
