package files

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const twoFunctions = "def a():\n    x = 1\n\ndef b():\n    x = 1\n"

var hunkCases = map[string]struct{ before, hunks, after string }{
	"anchor":             {twoFunctions, "@@ def b():\n-    x = 1\n+    x = 2", "def a():\n    x = 1\n\ndef b():\n    x = 2\n"},
	"anchor as context":  {twoFunctions, "@@ def b\n def b():\n+    pass", "def a():\n    x = 1\n\ndef b():\n    pass\n    x = 1\n"},
	"end of file":        {twoFunctions, "@@\n-    x = 1\n*** End of File", "def a():\n    x = 1\n\ndef b():\n"},
	"bare blank line":    {twoFunctions, "@@\n-    x = 1\n\n-def b():\n\n", "def a():\n\n    x = 1\n"},
	"two hunks":          {"x\nx\n", "@@\n-x\n+1\n@@ -2,1 +2,1 @@\n-x\n+2", "1\n2\n"},
	"exact match first":  {" x\nx\n", "-x\n+y", " x\ny\n"},
	"loose whitespace":   {"\ta  \n\tb\n", "     a\n-b\n+\tc", "\ta  \n\tc\n"},
	"BOM, CRLF, no EOL":  {byteOrderMark + "a\r\nb", "-a\n+A\n b\n+c", byteOrderMark + "A\r\nb\r\nc"},
	"mixed endings":      {"a\r\nb\nc\r\n", " a\n-b\n+B\n c", "a\r\nB\nc\r\n"},
	"append":             {"a\n", "@@\n+b", "a\nb\n"},
	"add after anchor":   {"a\nc\n", "@@ a\n+b", "a\nb\nc\n"},
	"into an empty file": {"", "+a", "a\n"},
}

func TestHunks(t *testing.T) {
	for name, c := range hunkCases {
		env := newEnv(t, tree{"f": c.before})
		succeed(t, env, patching("*** Update File: f\n"+c.hunks))
		assert.Equal(t, tree{"f": c.after}, contents(t, env), name)
	}
}

func TestAMovedFileKeepsItsMode(t *testing.T) {
	env := newEnv(t, tree{"f": "a\n"})
	require.NoError(t, os.Chmod(filepath.Join(env.Workspace, "f"), 0o750))
	req := patching("*** Update File: f\n*** Move to: bin/g\n-a\n+b")
	assert.Equal(t, []string{"f", "bin/g"}, PatchPaths(req.Text))
	succeed(t, env, req)
	assert.Equal(t, tree{"bin/g": "b\n"}, contents(t, env))
	info, err := os.Stat(filepath.Join(env.Workspace, "bin/g"))
	require.NoError(t, err)
	assert.EqualValues(t, 0o750, info.Mode())
}

func TestABadPatchChangesNothing(t *testing.T) {
	before := tree{"f": "a\n", "g": "hello there\n"}
	env, outside := newEnv(t, before), t.TempDir()
	require.NoError(t, os.Symlink(outside, filepath.Join(env.Workspace, "out")))
	require.NoError(t, os.Symlink("g", filepath.Join(env.Workspace, "link")))
	for section, want := range map[string]string{
		"*** Update File: g\n-hello their":          "     1\thello there",
		"*** Update File: g\n@@ def x\n-hello":      "after @@",
		"*** Update File: g\nhello":                 "line 6 of the patch",
		"*** Update File: g\n hello there":          "change nothing",
		"*** Update File: none\n+a":                 "does not exist",
		"*** Delete File: ./f":                      "twice",
		"*** Delete File: link":                     "symlink",
		"*** Add File: g\n+a":                       "exists already",
		"*** Add File: n\n+a\n*** Add File: n/m":    "nothing was changed",
		"*** Add File: ../x\n+a":                    "outside the workspace",
		"*** Add File: out/x\n+a":                   "outside the workspace",
		"*** Update File: g\n*** Move to: out/x\n ": "nothing was changed",
	} {
		assert.Contains(t, fail(t, env, patching("*** Update File: f\n-a\n+b\n"+section)), want, section)
		assert.Equal(t, before, contents(t, env), section)
	}
	assert.Contains(t, fail(t, env, Request{Op: OpPatch, Text: beginMarker + "\n*** Add File: n\n+cut sho"}), endMarker)
	assert.NoFileExists(t, filepath.Join(outside, "x"))
}

// Whatever the patch, nothing panics, and one that applies changes the number of lines as it says.
func FuzzPatch(f *testing.F) {
	for _, c := range hunkCases {
		f.Add(c.before, c.hunks)
	}
	f.Fuzz(func(t *testing.T, before, hunks string) {
		before += "\n"
		patches, err := parsePatch(patching("*** Update File: f\n" + hunks).Text)
		if err != nil {
			return
		}
		after, err := Env{}.applyHunks([]byte(before), patches[0].hunks)
		if err != nil {
			return
		}
		want := strings.Count(before, "\n")
		for _, h := range patches[0].hunks {
			want += len(h.without('-')) - len(h.without('+'))
		}
		require.Equal(t, want, strings.Count(string(after), "\n"))
	})
}
