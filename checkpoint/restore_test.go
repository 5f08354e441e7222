package checkpoint_test

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/steadyhands/steadyhands/checkpoint"
)

func (w *workspace) coveredFiles(t *testing.T) []string {
	return slices.Sorted(maps.Keys(w.copyAt(checkpoint.Latest, t.TempDir()).gitState()))
}

func TestCoversWhatGitWould(t *testing.T) {
	for _, options := range [][]string{{"sha1", "2"}, {"sha1", "4"}, {"sha256", "2"}} {
		w := newWorkspace(t)
		w.git("init", "--object-format="+options[0])
		w.write(".git/info/exclude", "private\n", "sub/.gitignore", "!*.log\n/local\n", ".gitignore",
			"\uFEFF*.log\r\n# comment\n!keep.log\n/root\nbuild/\n!build/back\ndocs/**/*.tmp\nonly/**\n!only/this\n{a,b}\n\\#hash\nspace\\ \ntrail  \nv[[:digit:]]\n[bad\n")
		for name := range strings.SplitSeq("x.log,keep.log,sub/x.log,sub/local,sub/deep/local,root,sub/root,build/out,build/back,build/deep/tracked,"+
			"sub/build,docs/x.tmp,docs/a/b/x.tmp,x.tmp,only/this,only/that,a,#hash,space ,space,trail,v1,vx,private,tracked.log,# comment,[bad", ",") {
			w.write(name, "content")
		}
		w.write("{a,b}", "content", strings.Repeat("long", 50)+"/"+strings.Repeat("n", 100), "content")
		w.snapshot(1)
		w.git("add", ".")
		w.git("add", "--force", "build/deep/tracked")
		w.git("add", "--force", "--intent-to-add", "tracked.log")
		w.git("update-index", "--index-version", options[1])
		assert.True(t, w.snapshot(2))
		assert.Equal(t, strings.Split(strings.Trim(w.git("ls-files", "-z"), "\x00"), "\x00"), w.coveredFiles(t), options)
	}
}

func TestNestedRepositoriesAreCoveredButNoGitFolder(t *testing.T) {
	w := newWorkspace(t)
	w.write("nested/file", "one", ".git/HEAD", "outer", "nested/.git/HEAD", "inner")
	w.snapshot(1)
	w.write(".git/HEAD", "outer 2", "nested/.git/HEAD", "inner 2")
	assert.False(t, w.snapshot(2))
	w.write("nested/file", "two", "later/file", "", "later/.git/HEAD", "later")
	w.snapshot(3)
	assert.NoDirExists(t, w.copyAt(3, t.TempDir()).path("nested/.git"))

	w.restore(1)
	assert.NoFileExists(t, w.path("later/file"))
	for name, want := range map[string]string{"nested/file": "one", ".git/HEAD": "outer 2", "nested/.git/HEAD": "inner 2", "later/.git/HEAD": "later"} {
		assert.Equal(t, want, w.read(name))
	}
}

func TestIgnoredFilesSurviveARestore(t *testing.T) {
	w := newWorkspace(t)
	w.write(".gitignore", "*.env\n", "old.env", "old", "becomes-ignored", "covered", "src/kept", "covered", "src/deleted", "covered")
	w.snapshot(1)
	w.write("new.env", "new")
	assert.False(t, w.snapshot(2))
	w.write(".gitignore", "becomes-ignored\nsrc/\n*.o\n", "becomes-ignored", "edited", "src/kept", "edited", "out/x.o", "object", "out/x.c", "")
	w.remove("src/deleted")
	w.snapshot(3)
	patch := w.diff(2, 3)
	assert.NotContains(t, patch, "deleted file")
	assert.NotContains(t, patch, "old.env")

	w.restore(2)
	assert.NoFileExists(t, w.path("out/x.c"))
	for name, want := range map[string]string{
		".gitignore": "*.env\n", "old.env": "old", "new.env": "new", "becomes-ignored": "edited",
		"src/kept": "edited", "src/deleted": "covered", "out/x.o": "object",
	} {
		assert.Equal(t, want, w.read(name), name)
	}
}

func TestLinksAreNeverFollowed(t *testing.T) {
	w, outside := newWorkspace(t), folder{t, t.TempDir()}
	outside.write("file", "outside")
	w.write("dir/file", "mine", "file", "mine", "hooks/hook", "mine", ".git/config", "git's")
	w.snapshot(1)
	w.remove("dir", "file", "hooks")
	w.link("dir", outside.dir)
	w.link("file", outside.path("file"))
	w.link("hooks", ".git")
	w.write(".gitignore", "hooks\n")
	w.snapshot(2)
	assert.NotContains(t, w.diff(1, 2), "+outside")

	w.restore(1)
	assert.Equal(t, "outside", outside.read("file"))
	assert.Equal(t, "mine", w.read("dir/file"))
	assert.Equal(t, "mine", w.read("file"))
	assert.NoFileExists(t, w.path(".git/hook"))
}

func TestReadOnlyFolders(t *testing.T) {
	w := newWorkspace(t)
	w.write("cache/file", "one")
	w.chmod("cache/file", 0o444)
	w.chmod("cache", 0o555)
	defer w.chmod("cache", 0o755)
	w.snapshot(1)
	want := w.state()
	w.chmod("cache", 0o755)
	w.remove("cache/file")
	w.write("cache/other", "two")
	w.chmod("cache", 0o555)
	w.snapshot(2)
	w.restore(1)
	assert.Equal(t, want, w.state())
}
