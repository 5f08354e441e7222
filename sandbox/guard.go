package sandbox

import (
	"context"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/docker/docker/api/types/mount"
)

// guard holds the mounts that show a workspace to a container, yet keep it from planting code that the host's git
// would run.
type guard struct {
	mounts map[string]mount.Mount // by target
	// forbidden are paths in the container that must stay missing, which no mount can see to.
	forbidden []string
	// shared are the host's folders that the container can write: the workspace, then a linked worktree's repository.
	shared []string
}

// tree is a folder on the host, with no link in its path, that the container can write.
type tree struct {
	*guard
	host, inside string
}

func guardWorkspace(ctx context.Context, workspace, home string, git gitSettings) (*guard, error) {
	workspace, err := filepath.EvalSymlinks(workspace)
	if err != nil {
		return nil, setupErrorf("open the workspace: %w", err)
	}
	g := &guard{mounts: map[string]mount.Mount{}, shared: []string{workspace}}
	top := g.share(workspace, insideWorkspace)
	dotGit := filepath.Join(workspace, ".git")
	if info, err := os.Lstat(dotGit); err == nil && info.IsDir() {
		top.protectRepository(ctx, dotGit)
	} else if err == nil && info.Mode().IsRegular() {
		top.freeze(dotGit)
		top.shareLinkedRepository(ctx)
	}
	if git.hooksPath != "" {
		top.freezeOrForbid(resolve(workspace, git.hooksPath))
	}
	for _, include := range git.includes {
		if !strings.HasPrefix(include, "~") {
			top.freezeOrForbid(resolve(dotGit, include))
		}
	}
	top.hide(home)
	return g, nil
}

// around returns the guard's mounts with others, which win where the targets are the same.
func (g *guard) around(others []mount.Mount) []mount.Mount {
	for _, other := range others {
		g.mounts[other.Target] = other
	}
	return slices.Collect(maps.Values(g.mounts))
}

func (g *guard) share(host, inside string) tree {
	g.mounts[inside] = bind(host, inside, false)
	return tree{g, host, inside}
}

func resolve(dir, path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(dir, path)
}

func (t tree) target(path string) string { return t.inside + strings.TrimPrefix(path, t.host) }

// real resolves the links in a path, and reports whether it exists below the tree. Docker follows links on the host,
// so no other path may be mounted.
func (t tree) real(path string) (string, bool) {
	path, err := filepath.EvalSymlinks(path)
	return path, err == nil && path != t.host && within(t.host, path)
}

// pin makes mount points of the folders above a path, since those cannot be renamed or replaced.
func (t tree) pin(path string) {
	for dir := filepath.Dir(path); dir != t.host; dir = filepath.Dir(dir) {
		if _, mounted := t.mounts[t.target(dir)]; !mounted {
			t.mounts[t.target(dir)] = bind(dir, t.target(dir), false)
		}
	}
}

// freeze makes a path read-only.
func (t tree) freeze(path string) bool {
	path, ok := t.real(path)
	if ok {
		t.pin(path)
		t.mounts[t.target(path)] = bind(path, t.target(path), true)
	}
	return ok
}

func (t tree) freezeOrForbid(path string) {
	if _, err := os.Lstat(path); !t.freeze(path) && os.IsNotExist(err) && within(t.host, path) {
		t.forbidden = append(t.forbidden, t.target(path))
	}
}

// hide covers a folder with an empty one.
func (t tree) hide(path string) {
	if path, ok := t.real(path); ok {
		t.pin(path)
		t.mounts[t.target(path)] = mount.Mount{Type: mount.TypeTmpfs, Target: t.target(path), ReadOnly: true}
	}
}

// protectRepository covers what git obeys in a repository's folder, in its worktrees and in its submodules.
func (t tree) protectRepository(ctx context.Context, gitDir string) {
	_ = os.Mkdir(filepath.Join(gitDir, "hooks"), 0o755) // if it stays missing, it is forbidden
	for _, name := range []string{"hooks", "config", "config.worktree"} {
		t.freezeOrForbid(filepath.Join(gitDir, name))
	}
	t.forbidden = append(t.forbidden, t.target(filepath.Join(gitDir, "commondir"))) // only a worktree's folder has one by right
	worktrees, _ := os.ReadDir(filepath.Join(gitDir, "worktrees"))
	for _, worktree := range worktrees {
		t.freeze(filepath.Join(gitDir, "worktrees", worktree.Name()))
	}
	// A submodule's name may have slashes. The walk follows no link.
	_ = filepath.WalkDir(filepath.Join(gitDir, "modules"), func(dir string, entry fs.DirEntry, err error) error {
		config := filepath.Join(dir, "config")
		if info, missing := os.Lstat(config); err != nil || !entry.IsDir() || missing != nil || !info.Mode().IsRegular() {
			return nil
		}
		t.protectRepository(ctx, dir)
		if checkout := strings.TrimSpace(gitConfig(ctx, nil, "config", "--file", config, "core.worktree")); checkout != "" {
			t.freeze(filepath.Join(resolve(dir, checkout), ".git"))
		}
		return filepath.SkipDir
	})
}

// shareLinkedRepository shows the container the repository of a linked worktree. A sandbox may have written the .git
// file, so it is believed only if the repository, which no sandbox could write, points back.
func (t tree) shareLinkedRepository(ctx context.Context) {
	pointer, linked := strings.CutPrefix(readPointer(t.host, ".git"), "gitdir: ")
	gitDir, err := filepath.EvalSymlinks(resolve(t.host, pointer))
	if !linked || err != nil || within(t.host, gitDir) || filepath.Base(filepath.Dir(gitDir)) != "worktrees" {
		return
	}
	if back, err := filepath.EvalSymlinks(resolve(gitDir, readPointer(gitDir, "gitdir"))); err != nil || back != filepath.Join(t.host, ".git") {
		return
	}
	common, inside := filepath.Dir(filepath.Dir(gitDir)), filepath.Dir(filepath.Dir(resolve(t.inside, pointer)))
	repository := t.share(common, inside)
	t.shared = append(t.shared, common)
	repository.protectRepository(ctx, common)
	t.share(gitDir, repository.target(gitDir))
	for _, name := range []string{"commondir", "gitdir", "config.worktree"} {
		repository.freezeOrForbid(filepath.Join(gitDir, name))
	}
}

// readPointer returns the path in one of git's one-line files, or "".
func readPointer(dir, name string) string {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return ""
	}
	defer root.Close()
	text, _ := readProjectFile(root, name)
	return strings.TrimSpace(text)
}
