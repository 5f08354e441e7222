package checkpoint_test

import (
	"context"
	"flag"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/steadyhands/steadyhands/checkpoint"
	"github.com/steadyhands/steadyhands/store"
)

var ctx = context.Background()

func TestMain(m *testing.M) {
	// Defaults: the command line is parsed later.
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "40", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	os.Exit(m.Run())
}

// folder is a folder that a test edits as a user or an agent would.
type folder struct {
	t   require.TestingT
	dir string
}

func (f folder) path(name string) string { return filepath.Join(f.dir, name) }

// write takes pairs of name and content.
func (f folder) write(pairs ...string) {
	for i := 0; i < len(pairs); i += 2 {
		require.NoError(f.t, os.MkdirAll(filepath.Dir(f.path(pairs[i])), 0o755))
		require.NoError(f.t, os.WriteFile(f.path(pairs[i]), []byte(pairs[i+1]), 0o644))
	}
}

func (f folder) read(name string) string {
	content, err := os.ReadFile(f.path(name))
	require.NoError(f.t, err)
	return string(content)
}

func (f folder) remove(names ...string) {
	for _, name := range names {
		require.NoError(f.t, os.RemoveAll(f.path(name)))
	}
}

func (f folder) link(name, target string) { require.NoError(f.t, os.Symlink(target, f.path(name))) }

func (f folder) chmod(name string, mode fs.FileMode) {
	require.NoError(f.t, os.Chmod(f.path(name), mode))
}

func (f folder) git(args ...string) string { return f.gitWith("", args...) }

func (f folder) gitWith(input string, args ...string) string {
	command := exec.Command("git", append([]string{"-c", "user.name=test", "-c", "user.email=test@example.com"}, args...)...)
	command.Dir, command.Stdin = f.dir, strings.NewReader(input)
	command.Env = append(os.Environ(), "GIT_CONFIG_GLOBAL="+os.DevNull, "GIT_CEILING_DIRECTORIES="+filepath.Dir(f.dir))
	output, err := command.CombinedOutput()
	require.NoError(f.t, err, "%s\n%s", output, input)
	return strings.TrimSpace(string(output))
}

// state describes every path by its mode and content.
func (f folder) state() map[string]string {
	state := map[string]string{}
	require.NoError(f.t, filepath.Walk(f.dir, func(path string, info fs.FileInfo, err error) error {
		if err != nil || path == f.dir {
			return err
		}
		if info.Name() == ".git" {
			return filepath.SkipDir
		}
		name := path[len(f.dir)+1:]
		content, _ := os.Readlink(path)
		if info.Mode().IsRegular() {
			content = f.read(name)
		}
		state[name] = fmt.Sprintf("%v %s", info.Mode(), content)
		return nil
	}))
	return state
}

// gitState is state less what git does not keep: folders, and all of a mode but being executable.
func (f folder) gitState() map[string]string {
	state := map[string]string{}
	for name, described := range f.state() {
		if mode, content, _ := strings.Cut(described, " "); mode[0] != 'd' {
			state[name] = fmt.Sprintf("%c%c %s", mode[0], mode[3], content)
		}
	}
	return state
}

// workspace is a tracked folder.
type workspace struct {
	folder
	conv    store.FileStore
	tracker *checkpoint.Tracker
}

func newWorkspace(t testing.TB) *workspace {
	w := track(t, store.NewLocal(t.TempDir()), t.TempDir())
	t.Cleanup(w.close)
	return w
}

func track(t require.TestingT, conv store.FileStore, dir string) *workspace {
	tracker, err := checkpoint.Track(ctx, conv, dir)
	require.NoError(t, err)
	return &workspace{folder{t, dir}, conv, tracker}
}

func (w *workspace) close() { require.NoError(w.t, w.tracker.Close()) }

func (w *workspace) reopen() {
	w.close()
	*w = *track(w.t, w.conv, w.dir)
}

func (w *workspace) snapshot(mark int) bool {
	changed, err := w.tracker.Snapshot(ctx, mark)
	require.NoError(w.t, err)
	return changed
}

func (w *workspace) restore(mark int) { require.NoError(w.t, w.tracker.Restore(ctx, mark)) }

// copyAt restores a mark into a new folder.
func (w *workspace) copyAt(mark int, parent string) folder {
	other := track(w.t, w.conv, filepath.Join(parent, "copy"))
	defer other.close()
	other.restore(mark)
	return other.folder
}

func (w *workspace) diff(from, to int) string {
	var patch strings.Builder
	require.NoError(w.t, checkpoint.Diff(ctx, w.conv, from, to, &patch))
	return patch.String()
}

func (w *workspace) apply(onto folder) checkpoint.Report {
	report, err := checkpoint.Apply(ctx, w.conv, onto.dir)
	require.NoError(w.t, err)
	return report
}

func (w *workspace) stored() (files []store.Entry, size int64) {
	files, err := w.conv.List(ctx, "")
	require.NoError(w.t, err)
	for _, file := range files {
		size += file.Size
	}
	return files, size
}
