package checkpoint_test

import (
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/steadyhands/steadyhands/checkpoint"
	"github.com/steadyhands/steadyhands/store"
)

var (
	names = rapid.SampledFrom([]string{"a", "b", "a.b", "with space ", "-é\"\\", "new\nline\t"})
	lines = rapid.SampledFrom([]string{"one\n", "two\n", "three\n", "four\n", "\n", "crlf\r\n", "-- x\n", "latin \xe9\n", "no end"})
	bytes = rapid.OneOf(
		rapid.Map(rapid.SliceOfN(lines, 0, 60), func(some []string) string { return strings.Join(some, "") }),
		rapid.Map(rapid.SliceOfN(rapid.Byte(), 0, 200), func(some []byte) string { return string(some) }),
	)
)

// somePath returns a path that exists, or a name in a folder that does.
func somePath(t *rapid.T, f folder) string {
	candidates := []string{"."}
	state := f.state()
	candidates = append(candidates, slices.Sorted(maps.Keys(state))...)
	name := rapid.SampledFrom(candidates).Draw(t, "path")
	if name == "." || state[name][0] == 'd' && rapid.Bool().Draw(t, "inside") {
		return filepath.Join(name, names.Draw(t, "name"))
	}
	return name
}

func mutate(t *rapid.T, f folder) {
	name := somePath(t, f)
	info, err := os.Lstat(f.path(name))
	isFile, isFolder := err == nil && info.Mode().IsRegular(), err == nil && info.IsDir()
	switch action := rapid.SampledFrom([]string{"write", "edit", "folder", "folder", "delete", "rename", "mode", "link"}).Draw(t, "action"); {
	case action == "edit" && isFile:
		old := f.read(name)
		at := rapid.IntRange(0, len(old)).Draw(t, "at")
		f.write(name, old[:at]+lines.Draw(t, "line")+old[at:])
	case action == "delete":
		f.remove(name)
	case action == "rename":
		// The system refuses some, such as a folder into itself.
		_ = os.Rename(f.path(name), f.path(somePath(t, f)))
	case action == "mode" && isFile:
		f.chmod(name, rapid.SampledFrom([]fs.FileMode{0o600, 0o644, 0o755, 0o666}).Draw(t, "mode"))
	case action == "mode" && isFolder:
		f.chmod(name, rapid.SampledFrom([]fs.FileMode{0o700, 0o775, 0o777 | fs.ModeSticky}).Draw(t, "mode"))
	case action == "link":
		f.remove(name)
		f.link(name, rapid.SampledFrom([]string{"a", "b/a", ".", "nowhere"}).Draw(t, "target"))
	case action == "folder":
		f.remove(name)
		require.NoError(t, os.Mkdir(f.path(name), 0o755))
	default:
		if !isFile {
			f.remove(name)
		}
		f.write(name, bytes.Draw(t, "content"))
	}
}

func mutateSome(t *rapid.T, f folder, most int) {
	for range rapid.IntRange(0, most).Draw(t, "mutations") {
		mutate(t, f)
	}
}

func TestAnyHistoryIsRestoredByteForByte(outer *testing.T) {
	rapid.Check(outer, func(t *rapid.T) {
		w := track(t, store.NewLocal(outer.TempDir()), outer.TempDir())
		defer w.close()
		w.snapshot(0)
		states := []map[string]string{w.state()}
		for mark := 1; mark <= 20; mark++ {
			switch rapid.IntRange(0, 7).Draw(t, "step") {
			case 6:
				back := rapid.IntRange(0, mark-1).Draw(t, "back")
				w.restore(back)
				require.Equal(t, states[back], w.state())
			case 7:
				w.reopen()
			default:
				mutateSome(t, w.folder, 6)
			}
			states = append(states, w.state())
			require.Equal(t, !maps.Equal(states[mark-1], states[mark]), w.snapshot(mark))
		}
		for mark, want := range states {
			w.restore(mark)
			require.Equal(t, want, w.state(), "mark %d", mark)
		}
	})
}

func TestAnyChangeIsDeliveredByPatchAndByApply(outer *testing.T) {
	rapid.Check(outer, func(t *rapid.T) {
		w := track(t, store.NewLocal(outer.TempDir()), outer.TempDir())
		defer w.close()
		for mark := range 2 {
			for range 12 {
				mutate(t, w.folder)
			}
			w.snapshot(mark)
		}

		patched := w.copyAt(checkpoint.First, outer.TempDir())
		pruneEmptyFolders(patched)
		patched.gitWith(w.diff(checkpoint.First, checkpoint.Latest), "apply", "--allow-empty")
		require.Equal(t, w.gitState(), patched.gitState())

		checkout := w.copyAt(checkpoint.First, outer.TempDir())
		require.Empty(t, w.apply(checkout).Conflicts)
		require.Equal(t, w.gitState(), checkout.gitState())
		require.Zero(t, w.apply(checkout))
	})
}

func TestApplyIsRepeatableWhateverBothSidesDid(outer *testing.T) {
	rapid.Check(outer, func(t *rapid.T) {
		w := track(t, store.NewLocal(outer.TempDir()), outer.TempDir())
		defer w.close()
		w.write("a/a", "one\ntwo\n", "a/b", "three\n", "b", "four\n")
		w.snapshot(0)
		checkout := w.copyAt(0, outer.TempDir())
		mutateSome(t, checkout, 8)
		mutateSome(t, w.folder, 8)
		w.snapshot(1)

		w.apply(checkout)
		once := checkout.state()
		require.Empty(t, w.apply(checkout).Changed)
		require.Equal(t, once, checkout.state())
	})
}

// pruneEmptyFolders makes a folder what a checkout of git would be.
func pruneEmptyFolders(f folder) {
	state := f.state()
	for _, name := range slices.Backward(slices.Sorted(maps.Keys(state))) {
		if state[name][0] == 'd' {
			_ = os.Remove(f.path(name))
		}
	}
}
