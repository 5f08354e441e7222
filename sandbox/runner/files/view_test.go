package files

import (
	"bytes"
	"image"
	"image/png"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func viewing(path string, first, last int) Request {
	return Request{Op: OpView, Path: path, Line: first, End: last}
}

func TestView(t *testing.T) {
	env := newEnv(t, tree{
		"sub/f": byteOrderMark + "a\r\n\xe9\r\nc", "sub/empty": "", "sub/bin": "\x00", "sub/x/y/z": "", "sub/.hidden": "",
		"long": strings.Repeat("123456789\n", 10_000),
	})
	env.Dir = filepath.Join(env.Workspace, "sub")
	assert.Equal(t, "     1\ta\n     2\t\uFFFD\n     3\tc\n", succeed(t, env, viewing("f", 0, 0)).Text)
	assert.Equal(t, "     1\ta\n", succeed(t, env, viewing("f", 1, 1)).Text)
	assert.Equal(t, "     3\tc\n[The file ends at line 3.]\n", succeed(t, env, viewing("f", 3, 9)).Text)
	assert.Contains(t, succeed(t, env, viewing("empty", 0, 0)).Text, "is empty")
	assert.Contains(t, succeed(t, env, viewing("../long", 0, 0)).Text, "  1735\t123456789\n[Cut here. To go on, view with view_range [1736, -1].]")
	assert.Equal(t, []string{"bin", "empty", "f", "x/", "x/y/"}, strings.Split(succeed(t, env, viewing(".", 0, 0)).Text, "\n")[1:])

	require.NoError(t, syscall.Mkfifo(filepath.Join(env.Dir, "pipe"), 0o600))
	for want, req := range map[string]Request{
		"the file ends at line 3": viewing("f", 4, 0), "before its start": viewing("f", 3, 2), "binary": viewing("bin", 0, 0),
		"sub/none does not exist": viewing("none", 0, 0), "not a regular file": viewing("pipe", 0, 0),
	} {
		assert.Contains(t, fail(t, env, req), want)
	}
}

func TestAHugeFileTakesBoundedMemory(t *testing.T) {
	env := newEnv(t, tree{"f": "first\n" + strings.Repeat("x", 10_000)})
	require.NoError(t, os.Truncate(filepath.Join(env.Workspace, "f"), 2<<30))
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	assert.Contains(t, succeed(t, env, viewing("f", 0, 0)).Text, "xxx [line cut]\n")
	assert.Contains(t, fail(t, env, replacing("first", "")), "over the limit")
	runtime.ReadMemStats(&after)
	assert.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(8<<20))
}

func TestImages(t *testing.T) {
	var picture bytes.Buffer
	require.NoError(t, png.Encode(&picture, image.NewGray(image.Rect(0, 0, 2, 2))))
	env := newEnv(t, tree{"shot": picture.String(), "big": picture.String() + strings.Repeat("x", MaxImageBytes)})
	assert.Equal(t, &Image{"image/png", picture.Bytes()}, succeed(t, env, Request{Op: OpView, Path: "shot", Images: true}).Image)
	assert.Contains(t, fail(t, env, viewing("shot", 0, 0)), "cannot see")
	assert.Contains(t, fail(t, env, Request{Op: OpView, Path: "big", Images: true}), "scale it down")
}

func TestSecretsAreMaskedBeforeLinesAreCut(t *testing.T) {
	const secret = "sk-0123456789"
	env := newEnv(t, tree{"f": "a\n" + strings.Repeat("x", maxLineBytes-6) + secret + "\nkey" + strings.Repeat("y", maxGrepLineBytes-9) + secret + "\n"})
	env.Mask = strings.NewReplacer(secret, "<hidden and long>").Replace
	for _, req := range []Request{viewing("f", 0, 0), {Op: OpGrep, Pattern: "key"}, replacing("a\nxx", "b\nxx"), replacing("b\nz", "")} {
		response := Do(env, req)
		assert.Contains(t, response.Text, "<hid")
		for _, change := range response.Changes {
			response.Text += change.Before + change.After
		}
		assert.NotContains(t, response.Text, "sk-")
	}
}
