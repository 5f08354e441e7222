package sandbox

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steadyhands/steadyhands/internal/testenv"
)

func onHost(t *testing.T, dir, script string) string {
	t.Helper()
	testenv.Program(t, "git")
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir, cmd.Env = dir, []string{"PATH=" + os.Getenv("PATH"), "HOME=" + dir}
	printed, err := cmd.CombinedOutput()
	require.NoError(t, err, "%s", printed)
	return strings.TrimSpace(string(printed))
}

const newRepository = `git init -q; git config user.name Caller; git config user.email caller@example.com; git commit -q --allow-empty -m first;`

func (r *rig) refuses(scripts ...string) {
	r.Helper()
	for _, script := range scripts {
		assert.Regexp(r, "Read-only file system|busy", r.run(script).Output, script)
	}
}

func TestGitIsProtected(t *testing.T) {
	t.Parallel()
	r, library := newRig(t, testenv.DebianImage), t.TempDir()
	onHost(t, library, newRepository)
	onHost(t, r.spec.Workspace, newRepository+`git -c protocol.file.allow=always submodule -q add `+library+` deps/lib
		mkdir -p ci/hooks; git config core.hooksPath ci/hooks; touch shared.config; git config include.path ../shared.config
		git worktree add -q `+t.TempDir()+`/other; rm -r .git/hooks`)

	r.refuses("touch .git/hooks/pre-commit", "echo >>.git/config", "git config a.b c", "mv .git old", "rmdir .git/hooks",
		"touch ci/hooks/pre-commit", "mv ci old", "echo >>shared.config", "echo >>.git/worktrees/other/commondir",
		"echo >>.git/modules/deps/lib/config", "touch .git/modules/deps/lib/hooks/x", "mv .git/modules/deps .git/modules/old", "echo >>deps/lib/.git")
	assert.Contains(t, r.run("echo . >.git/commondir").Notes[0], "commondir")
	assert.NoFileExists(t, r.path(".git/commondir"))

	r.ok("git checkout -qb work && echo a >a && git add a && git commit -qm second && git -C deps/lib commit -q --allow-empty -m inner")
	assert.Equal(t, "second Caller caller@example.com", onHost(t, r.spec.Workspace, "git log -1 --format='%s %an %ae'"))
}

func TestLinkedWorktree(t *testing.T) {
	t.Parallel()
	r, main := newRig(t, testenv.DebianImage), t.TempDir()
	onHost(t, main, newRepository+"git worktree add -q -b side "+r.spec.Workspace)

	assert.Empty(t, r.ok("echo a >a && git add a && git commit -qm second"))
	assert.Equal(t, "second Caller", onHost(t, main, "git log -1 --format='%s %an' side"))
	r.refuses("echo >>.git", "touch "+main+"/.git/hooks/x", "echo >>"+main+"/.git/config", "echo >>$(git rev-parse --git-dir)/commondir")
}

const plantHook = `printf '#!/bin/sh\ntouch ran\n' >.git/hooks/pre-commit; chmod +x .git/hooks/pre-commit;`

func TestNewRepositoriesAreDisarmed(t *testing.T) {
	t.Parallel()
	r := newRig(t, testenv.DebianImage)
	onHost(t, r.spec.Workspace, "mkdir own; cd own;"+newRepository+plantHook+"git config alias.st status")
	const plant = newRepository + plantHook + `git config core.fsmonitor 'touch ran'; git remote add 'o.x' 'a "b" \c';`
	runsNothing := func(dir string) {
		onHost(t, r.path(dir), "git status; git commit -q --allow-empty -m host")
		assert.NoFileExists(t, r.path(dir+"/ran"))
		assert.Equal(t, `a "b" \c`, onHost(t, r.path(dir), "git config remote.o.x.url"))
	}

	assert.Len(t, r.run(plant).Notes, 2)
	runsNothing(".")
	assert.Contains(t, onHost(t, r.spec.Workspace, "cat .git/config.disabled-*"), "fsmonitor")

	r.ok("(mkdir -p a/b; cd a/b;" + plant + "chmod a-w .git/hooks); git -C own config core.pager 'touch ran'")
	r.killer()()
	r.eventually(func() bool {
		found, err := r.engine().ContainerInspect(r.Context(), r.engine().name(r.spec.ID))
		return err == nil && !found.State.Running
	})
	r.replaceWorker()
	r.ok("mkdir c; cd c;" + plant + "git init -q --bare ../bare; git -C ../bare config core.pager 'touch ran'")
	runsNothing("a/b")

	require.NoError(t, r.manager.Stop(t.Context(), r.spec))
	runsNothing("c")
	assert.NotContains(t, r.read("bare/config")+r.read("own/.git/config"), "pager")
	assert.Equal(t, "status", onHost(t, r.path("own"), "git config alias.st"))
	assert.FileExists(t, r.path("own/.git/hooks/pre-commit"))
}

func TestAConfigurationThatTheHostReplacedStaysHarmless(t *testing.T) {
	t.Parallel()
	r := newRig(t, testenv.DebianImage)
	onHost(t, r.spec.Workspace, newRepository+"git config alias.st status")
	r.ok("true")
	onHost(t, r.spec.Workspace, plantHook+"git config pull.rebase true")

	r.run("git config core.fsmonitor 'touch ran'")
	assert.NotContains(t, r.read(".git/config"), "fsmonitor")
	assert.Equal(t, "status\ntrue", onHost(t, r.spec.Workspace, "git config alias.st; git config pull.rebase"))
	assert.FileExists(t, r.path(".git/hooks/pre-commit"), "the user's own hook")
}

func TestPointersInAWorkspaceMountNothing(t *testing.T) {
	t.Parallel()
	other := t.TempDir()
	onHost(t, other, newRepository+"git worktree add -q linked")
	for _, script := range []string{
		"cp " + other + "/linked/.git .git",
		"ln -s " + other + "/.git .git",
		"mkdir .git; ln -s " + other + "/.git/hooks " + other + "/.git/config " + other + "/.git/worktrees .git",
	} {
		workspace := t.TempDir()
		onHost(t, workspace, script)
		guard, err := guardWorkspace(t.Context(), workspace, t.TempDir(), gitSettings{hooksPath: other})
		require.NoError(t, err)
		for _, mount := range guard.mounts {
			assert.NotContains(t, mount.Source, other, script)
		}
	}
}

func TestAHomeInsideTheWorkspaceIsHidden(t *testing.T) {
	t.Parallel()
	r := newRig(t, testenv.BusyboxImage)
	r.home = filepath.Join(r.spec.Workspace, "state", "steady")
	r.replaceWorker()
	assert.Empty(t, r.ok("ls state/steady"))
	r.refuses("touch state/steady/x", "mv state old")
}

func TestAReplacementWithTheSameInodeIsNotTakenForTheFrozenFile(t *testing.T) {
	c := census{Root: t.TempDir()}
	onHost(t, c.Root, "touch first; sleep 0.05; touch config")
	first, err := identify(filepath.Join(c.Root, "first"))
	require.NoError(t, err)
	current, err := identify(filepath.Join(c.Root, "config"))
	require.NoError(t, err)

	c.Frozen = map[string]identity{"config": current}
	assert.True(t, c.stillFrozen("config"))
	first.Inode = current.Inode
	c.Frozen["config"] = first
	assert.False(t, c.stillFrozen("config"))
}
