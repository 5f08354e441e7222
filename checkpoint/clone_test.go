package checkpoint_test

import (
	"io/fs"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steadyhands/steadyhands/checkpoint"
	"github.com/steadyhands/steadyhands/config"
)

func newRepo(t *testing.T) folder {
	repo := folder{t, t.TempDir()}
	repo.git("init")
	repo.commit("one")
	return repo
}

func (f folder) commit(content string) string {
	f.write("file", content)
	f.git("add", ".")
	f.git("commit", "-m", content)
	return f.git("rev-parse", "HEAD")
}

func clone(t *testing.T, repo, commit string) (folder, string) {
	dir := t.TempDir()
	start, err := checkpoint.Clone(ctx, repo, commit, dir, config.Environ())
	require.NoError(t, err)
	return folder{t, dir}, start
}

func TestCloneAPath(t *testing.T) {
	repo := newRepo(t)
	second, head := repo.commit("two"), repo.commit("three")
	repo.write("file", "uncommitted")

	copied, start := clone(t, repo.dir, "")
	assert.Equal(t, head, start)
	assert.Equal(t, "three", copied.read("file"))
	assert.Empty(t, copied.git("status", "--porcelain"))
	require.NoError(t, filepath.Walk(copied.dir, func(path string, info fs.FileInfo, err error) error {
		require.NoError(t, err)
		assert.True(t, info.IsDir() || info.Sys().(*syscall.Stat_t).Nlink == 1, path)
		return nil
	}))

	copied.commit("the agent's")
	again, err := checkpoint.Clone(ctx, repo.dir, "", copied.dir, config.Environ())
	require.NoError(t, err)
	assert.Equal(t, head, again)
	assert.Equal(t, "the agent's", copied.read("file"))

	repo.git("reset", "--hard", "HEAD~2")
	earlier, start := clone(t, repo.dir, second)
	assert.Equal(t, second, start)
	assert.Equal(t, "two", earlier.read("file"))
}

func TestCloneAnEmptyRepository(t *testing.T) {
	repo := folder{t, t.TempDir()}
	repo.git("init")
	copied, start := clone(t, repo.dir, "")
	assert.Empty(t, start)
	assert.DirExists(t, copied.path(".git"))
}

func TestCloneRefusesAndLeavesNothing(t *testing.T) {
	repo, parent := newRepo(t), folder{t, t.TempDir()}
	for _, c := range []struct{ repo, commit, want string }{
		{"--version", "", "must be a path"},
		{"ext::true", "", "must be a path"},
		{"https://me:secret@127.0.0.1/x", "", "credential helper"},
		{"other://x", "", "not a valid"},
		{parent.path("missing"), "", "missing"},
		{repo.dir, "--version", "not a commit"},
		{repo.dir, strings.Repeat("1", 40), "has no commit"},
	} {
		_, err := checkpoint.Clone(ctx, c.repo, c.commit, parent.path("copy"), config.Environ())
		assert.ErrorContains(t, err, c.want)
		assert.Empty(t, parent.state())
	}
	parent.write("copy/mine", "mine")
	_, err := checkpoint.Clone(ctx, repo.dir, "", parent.path("copy"), config.Environ())
	assert.ErrorContains(t, err, "in use")
	assert.Equal(t, "mine", parent.read("copy/mine"))
}
