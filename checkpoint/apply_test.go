package checkpoint_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/steadyhands/steadyhands/checkpoint"
	"github.com/steadyhands/steadyhands/store"
)

func TestApplyMergesAndLosesNeitherSide(t *testing.T) {
	const text = "1\n2\n3\n4\n5\n"
	w := newWorkspace(t)
	w.write("merges", text, "clashes", text, "binary", "\x00base", "they-delete", text, "you-delete", text, "script", text, "dir/file", text)
	w.snapshot(1)
	checkout, outside := w.copyAt(1, t.TempDir()), folder{t, t.TempDir()}
	w.write("merges", "one\n2\n3\n4\n5\n", "clashes", "theirs\n", "binary", "\x00theirs", "you-delete", "theirs", "dir/file", "theirs", "new/file", "theirs")
	w.remove("they-delete")
	w.chmod("script", 0o755)
	w.snapshot(2)
	checkout.write("merges", "1\n2\n3\n4\nfive\n", "clashes", "yours\n", "binary", "\x00yours", "they-delete", "yours", "script", "yours",
		"binary.steadyhands", "taken")
	checkout.remove("you-delete", "dir")
	checkout.link("dir", outside.dir)

	conflicts := []string{"binary", "clashes", "dir/file", "they-delete", "you-delete"}
	require.Equal(t, checkpoint.Report{Changed: []string{"merges", "new/file", "script"}, Conflicts: conflicts}, w.apply(checkout))
	want := map[string]string{
		"merges":                 "-- one\n2\n3\n4\nfive\n",
		"clashes":                "-- <<<<<<< yours\nyours\n=======\ntheirs\n>>>>>>> steadyhands\n",
		"binary":                 "-- \x00yours",
		"binary.steadyhands":     "-- taken",
		"binary.steadyhands-2":   "-- \x00theirs",
		"they-delete":            "-- yours",
		"you-delete.steadyhands": "-- theirs",
		"script":                 "-x yours",
		"new/file":               "-- theirs",
		"dir":                    "Lx " + outside.dir,
	}
	assert.Equal(t, want, checkout.gitState())
	assert.Empty(t, outside.state())

	assert.Equal(t, checkpoint.Report{Conflicts: conflicts}, w.apply(checkout))
	assert.Equal(t, want, checkout.gitState())
}

func TestDiffReadsAsGitsOwn(t *testing.T) {
	w := newWorkspace(t)
	w.git("init")
	w.write("edited", "1\n2\n3", "gone", "bye\n", "run me", "x\n", "to-link", "x\n")
	w.git("add", ".")
	w.git("commit", "-m", "first")
	w.snapshot(1)
	w.write("edited", "1\ntwo\n3", "é\"", "new\n", "empty", "", "run me", "y\n")
	w.remove("gone", "to-link")
	w.link("to-link", "edited")
	w.chmod("run me", 0o755)
	w.snapshot(2)
	w.git("add", ".")
	assert.Equal(t, w.git("diff", "--cached", "--no-renames", "--abbrev=12"), strings.TrimSpace(w.diff(1, 2)))
}

func TestPatchesOfLongFilesApply(outer *testing.T) {
	rapid.Check(outer, func(t *rapid.T) {
		w := track(t, store.NewLocal(outer.TempDir()), outer.TempDir())
		defer w.close()
		var before, after strings.Builder
		for i, fate := range rapid.SliceOfN(rapid.IntRange(-2, 12), 20, 400).Draw(t, "fates") {
			line := fmt.Sprintln(i % 17)
			if fate != -1 {
				before.WriteString(line)
			}
			if fate != -2 {
				after.WriteString(line)
			}
		}
		w.write("file", before.String())
		w.snapshot(1)
		w.write("file", after.String())
		w.snapshot(2)
		checkout := w.copyAt(1, outer.TempDir())
		output := checkout.gitWith(w.diff(1, 2), "apply", "--allow-empty", "--verbose")
		require.NotContains(t, output, "offset")
		require.Equal(t, after.String(), checkout.read("file"))
	})
}

func TestApplyAfterAFollowUp(t *testing.T) {
	w, mine := newWorkspace(t), folder{t, t.TempDir()}
	unapplied := func() bool {
		is, err := checkpoint.Unapplied(ctx, w.conv)
		require.NoError(t, err)
		return is
	}
	w.snapshot(1)
	assert.False(t, unapplied())
	for _, name := range []string{"revised", "withdrawn", "contested"} {
		w.write(name, "first\n")
	}
	w.snapshot(2)
	w.apply(mine)
	assert.False(t, unapplied())

	w.write("revised", "second\n")
	w.write("contested", "second\n")
	require.NoError(t, os.Remove(w.path("withdrawn")))
	w.snapshot(2)
	assert.True(t, unapplied())
	mine.write("contested", "mine\n")
	assert.Equal(t, checkpoint.Report{Changed: []string{"revised", "withdrawn"}, Conflicts: []string{"contested"}}, w.apply(mine))
	assert.Equal(t, "second\n", mine.read("revised"))
	assert.NoFileExists(t, mine.path("withdrawn"))
	assert.False(t, unapplied())
}

func TestApplyBringsBackWhatAnEarlierOneDeleted(t *testing.T) {
	w := newWorkspace(t)
	w.write("same", "first\n", "dir/revised", "first\n")
	w.snapshot(1)
	mine := w.copyAt(1, t.TempDir())
	w.remove("same", "dir")
	w.snapshot(2)
	w.apply(mine)

	w.write("same", "first\n", "dir/revised", "second\n")
	w.snapshot(3)
	assert.Equal(t, checkpoint.Report{Changed: []string{"dir/revised", "same"}}, w.apply(mine))
	assert.Equal(t, map[string]string{"same": "-- first\n", "dir/revised": "-- second\n"}, mine.gitState())
}
