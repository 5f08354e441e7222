package files

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestEditsLeaveEveryOtherByte(t *testing.T) {
	for name, c := range map[string]struct {
		before string
		req    Request
		after  string
	}{
		"CRLF":                {"a\r\nb\r\nc\r\n", replacing("b", "B"), "a\r\nB\r\nc\r\n"},
		"mixed endings":       {"a\nb\r\nc\nd\r\n", replacing("a\nb\nc\nd", "a\nb\nC\nd"), "a\nb\r\nC\nd\r\n"},
		"tabs":                {"\ta\n\tb\n", replacing("\tb", "\t\tb"), "\ta\n\t\tb\n"},
		"BOM":                 {byteOrderMark + "a\n", replacing("a", "b"), byteOrderMark + "b\n"},
		"Latin-1":             {"caf\xe9\nb\n", replacing("b", "c"), "caf\xe9\nc\n"},
		"CJK":                 {"日本語\r\n中文\r\n", replacing("中文", "中国"), "日本語\r\n中国\r\n"},
		"no final newline":    {"a\nb", replacing("b", "c"), "a\nc"},
		"LF against CRLF":     {"a\r\nb\r\nc\r\n", replacing("a\nb\n", "x\ny\nz\n"), "x\r\ny\r\nz\r\nc\r\n"},
		"one line made two":   {"a\r\nb", replacing("b", "b\nc"), "a\r\nb\r\nc"},
		"a line joined":       {"a\r\nb\r\n", replacing("\nb", "b"), "ab\r\n"},
		"CR given":            {"a\r\nb\r\n", replacing("a\r\n", "a\n"), "a\nb\r\n"},
		"literal":             {"a\n", replacing("a", `$1 \n & \1`), `$1 \n & \1` + "\n"},
		"deletion":            {"a\nb\n", replacing("a\n", ""), "b\n"},
		"insert at the top":   {byteOrderMark + "a\r\n", inserting(0, "x\ny"), byteOrderMark + "x\r\ny\r\na\r\n"},
		"insert after no EOL": {"a", inserting(1, "b"), "a\nb\n"},
		"insert a whole line": {"a\nc\n", inserting(1, "b\n"), "a\nb\nc\n"},
		"insert into nothing": {"", inserting(0, "a"), "a\n"},
	} {
		t.Run(name, func(t *testing.T) {
			env := newEnv(t, tree{"f": c.before})
			path := filepath.Join(env.Workspace, "f")
			require.NoError(t, os.Chmod(path, 0o771))
			succeed(t, env, c.req)
			assert.Equal(t, tree{"f": c.after}, contents(t, env))
			info, err := os.Stat(path)
			require.NoError(t, err)
			assert.EqualValues(t, 0o771, info.Mode())
			succeed(t, env, undoing)
			assert.Equal(t, tree{"f": c.before}, contents(t, env))
		})
	}
}

func TestRefusedEditsSayWhy(t *testing.T) {
	before := tree{"f": "one\nfunc total(items) {\n\treturn sum(items)\n}\none\naaa\n", "bin": "a\x00b", "d/x": ""}
	env := newEnv(t, before)
	for want, req := range map[string]Request{
		"at lines 1, 5":               replacing("one", "1"),
		"at lines 6, 6":               replacing("aa", "b"),
		"     3\t\treturn sum(items)": replacing("    return sum(items)\n}", ""),
		"     2\tfunc total(items) {": replacing("func totl(items) {", ""),
		"nor does anything like it":   replacing("zzzzzzzz", ""),
		"are the same":                replacing("aaa", "aaa"),
		"from 0 to 6":                 inserting(7, "x"),
		"no edit":                     undoing,
		"exists already":              {Op: OpCreate, Path: "f"},
		"binary":                      {Op: OpReplace, Path: "bin", Old: "a"},
		"is a directory":              {Op: OpInsert, Path: "d"},
		"does not exist":              {Op: OpReplace, Path: "g", Old: "a"},
		"not a directory":             {Op: OpCreate, Path: "f/g"},
		"over the limit of 32 MiB":    {Op: OpCreate, Path: "g", Text: strings.Repeat("x", MaxFileBytes+1)},
	} {
		assert.Contains(t, fail(t, env, req), want)
	}
	assert.Equal(t, before, contents(t, env))
}

func TestEditingThroughASymlinkKeepsIt(t *testing.T) {
	env := newEnv(t, tree{"target": "a\n"})
	require.NoError(t, os.Symlink("target", filepath.Join(env.Workspace, "f")))
	succeed(t, env, replacing("a", "b"))
	assert.Equal(t, tree{"target": "b\n"}, contents(t, env))
}

func TestUndoKeepsWhatOthersChanged(t *testing.T) {
	env := newEnv(t, tree{"f": "a\n"})
	succeed(t, env, replacing("a", "b"))
	write(t, env, tree{"f": "c\n"})
	assert.Contains(t, fail(t, env, undoing), "something else changed")
	assert.Equal(t, tree{"f": "c\n"}, contents(t, env))
}

func TestConcurrentEditsAllLand(t *testing.T) {
	env := newEnv(t, tree{"f": ""})
	var editors sync.WaitGroup
	for range 10 {
		editors.Go(func() { assert.False(t, Do(env, inserting(0, "x")).Failed) })
	}
	editors.Wait()
	assert.Equal(t, strings.Repeat("x\n", 10), contents(t, env)["f"])
}

// Random edits by all three means, each sent twice, match a model of the file's lines and undo to nothing.
func TestRandomEditsMatchAModel(t *testing.T) {
	for seed := range uint64(15) {
		random, serial := rand.New(rand.NewPCG(seed, 0)), 0
		fresh := func() (lines []string) {
			for range 1 + random.IntN(3) {
				serial++
				lines = append(lines, fmt.Sprintf("%s<%d>", []string{"", "\t", "語", "caf\xe9", "$1 ", "@@"}[random.IntN(6)], serial))
			}
			return lines
		}
		bom, ending := []string{"", byteOrderMark}[seed%2], []string{"\n", "\r\n", "\r\n"}[seed%3]
		lines := fresh()
		render := func() string { return bom + strings.Join(lines, ending) + ending }
		env, history := newEnv(t, nil), []string{render()}
		succeed(t, env, Request{Op: OpCreate, Path: "f", Text: render()})
		for step := range 10 {
			from, added := random.IntN(len(lines)), fresh()
			to := from + 1 + random.IntN(len(lines)-from)
			req := replacing(strings.Join(lines[from:to], "\n"), strings.Join(added, "\n"))
			switch random.IntN(3) {
			case 0:
				req, from = inserting(to, req.Text), to
			case 1:
				req = patching("*** Update File: f\n@@\n-" + strings.Join(lines[from:to], "\n-") + "\n+" + strings.Join(added, "\n+"))
			}
			lines, env.Key = slices.Replace(lines, from, to, added...), fmt.Sprint(step)
			require.Equal(t, succeed(t, env, req), succeed(t, env, req))
			require.Equal(t, render(), contents(t, env)["f"], "seed %d: %+v", seed, req)
			history = append(history, render())
		}
		env.Key = ""
		for _, want := range slices.Backward(history) {
			require.Equal(t, tree{"f": want}, contents(t, env), "seed %d", seed)
			succeed(t, env, undoing)
		}
		require.Empty(t, contents(t, env))
	}
}

func BenchmarkEditTenMegabytes(b *testing.B) {
	env := newEnv(b, tree{"f": strings.Repeat("an ordinary line of source code\n", 10<<20/32) + "tick\n"})
	for old, text := "tick", "tock"; b.Loop(); old, text = text, old {
		succeed(b, env, replacing(old, text))
	}
}
