package files

import (
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steadyhands/steadyhands/internal/testenv"
)

func globbed(t *testing.T, env Env, pattern, path string) []string {
	text := succeed(t, env, Request{Op: OpGlob, Pattern: pattern, Path: path}).Text
	return strings.Split(strings.TrimSuffix(strings.ReplaceAll(text, env.Workspace+"/", ""), "\n"), "\n")
}

func TestIgnoredFilesAreThoseThatGitIgnores(t *testing.T) {
	git := testenv.Program(t, "git")
	content := tree{
		".gitignore":     byteOrderMark + "*.log\r\n!keep.log\n/top\nbuild/\ndocs/**/gen\n# no\n\\#hash\nspace  \nall/**\n!all/kept\n[!a]x\n!build/in\n",
		"sub/.gitignore": "!again.log\n/local\ndeep/*.tmp\n",
	}
	for name := range strings.FieldsSeq(`a.log keep.log sub/b.log sub/again.log top sub/top build/in sub/build docs/gen docs/a/b/gen
		#hash space all/x all/kept ax bx sub/local sub/x/local local sub/deep/a.tmp sub/deep/er/a.tmp .env private`) {
		content[name] = ""
	}
	env := newEnv(t, content)
	require.NoError(t, exec.Command(git, "init", "-q", env.Workspace).Run())
	write(t, env, tree{".git/info/exclude": "private\n"})
	for _, dir := range []string{".", "sub", "sub/deep"} {
		want, err := exec.Command(git, "-C", env.Workspace, "-c", "core.excludesFile=", "ls-files", "-o", "--exclude-standard", dir).Output()
		require.NoError(t, err)
		assert.ElementsMatch(t, strings.Fields(string(want)), globbed(t, env, "*", dir), dir)
	}
	assert.Equal(t, []string{"build/in"}, globbed(t, env, "*", "build"))
}

func TestGlob(t *testing.T) {
	env := newEnv(t, tree{"a.go": "", "src/b.go": "", "src/x/c.ts": "", "src/x/d.tsx": ""})
	require.NoError(t, os.Symlink(".", filepath.Join(env.Workspace, "loop")))
	require.NoError(t, os.Chtimes(filepath.Join(env.Workspace, "a.go"), time.Time{}, time.Unix(1, 0)))
	assert.Equal(t, []string{"src/b.go", "a.go"}, globbed(t, env, "*.go", ""))
	for pattern, want := range map[string]string{
		"**/*.go": "a.go src/b.go", "./*.go": "a.go", "src/*": "src/b.go", "src/**/*.{ts,tsx}": "src/x/c.ts src/x/d.tsx",
		"*/x/?.ts": "src/x/c.ts", "src/x/": "src/x/c.ts src/x/d.tsx", env.Workspace + "/src/*.go": "src/b.go", "src/b.go": "src/b.go",
	} {
		assert.ElementsMatch(t, strings.Fields(want), globbed(t, env, pattern, ""), pattern)
	}
	assert.Contains(t, globbed(t, env, "*.py", "")[0], "No file")
	assert.Contains(t, fail(t, env, Request{Op: OpGlob, Pattern: "[a"}), "not a valid glob")
	assert.Contains(t, fail(t, env, Request{Op: OpGlob, Pattern: strings.Repeat("{a,b}", 30)}), "alternatives")
}

func TestGrep(t *testing.T) {
	env := newEnv(t, tree{
		"a.go": byteOrderMark + "Needle\r\nhay\r\nneedle", "b.txt": strings.Repeat("x", 999) + "needle" + strings.Repeat("x", 999),
		"bin": "needle\x00", "ignored": "needle", ".gitignore": "ignored",
	})
	grep := func(req Request) string {
		req.Op = OpGrep
		return strings.ReplaceAll(succeed(t, env, req).Text, env.Workspace+"/", "")
	}
	assert.Equal(t, "a.go\n     1\tNeedle\n     3\tneedle\n", grep(Request{Pattern: "^needle$"}))
	assert.Equal(t, "a.go\n     3\tneedle\n", grep(Request{Pattern: "needle", Include: "*.{go,c}", CaseSensitive: true}))
	assert.Regexp(t, `^b.txt\n     1\tx{100}needlex+ \[line cut\]\n$`, grep(Request{Pattern: "needle", Path: "b.txt"}))
	assert.Equal(t, "ignored\n     1\tneedle\n", grep(Request{Pattern: "needle", Path: "ignored"}))
	assert.Contains(t, grep(Request{Pattern: "thread"}), "No match")
	assert.Contains(t, fail(t, env, Request{Op: OpGrep, Pattern: "f("}), "missing closing )")

	write(t, env, tree{"huge": strings.Repeat("x", MaxFileBytes+1)})
	assert.Contains(t, grep(Request{Pattern: "thread"}), "Not searched")
}

func TestSearchesAdmitWhenTheyAreCut(t *testing.T) {
	content := tree{}
	for i := range 150 {
		content[fmt.Sprintf("%d/%03d", i/10, i)] = "hit\nhit\n"
	}
	env := newEnv(t, content)
	assert.Contains(t, globbed(t, env, "*", "")[maxGlobFiles], "100 of 150")
	text := succeed(t, env, Request{Op: OpGrep, Pattern: "hit"}).Text
	assert.Contains(t, text, "[Cut after 200 lines")
	assert.Equal(t, text, succeed(t, env, Request{Op: OpGrep, Pattern: "hit"}).Text)
}

func TestNeedlesLoseNoMatch(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	join := func(n int, parts ...string) (text string) {
		for range 1 + random.IntN(n) {
			text += parts[random.IntN(len(parts))]
		}
		return text
	}
	for range 3000 {
		expression := join(5, "a", "B", "z", "É", "|", "(ab|Z)", "?", "+", "*", ".", "^", "$", "[aZ]", "@")
		m, err := newMatcher(expression, random.IntN(2) == 0)
		if err != nil {
			continue
		}
		text := join(30, "a", "A", "b", "B", "z", "Z", "é", "É", "@", "[", "\n")
		var want, got []string
		for line := range strings.Lines(text) {
			if line = withoutEnding(line); m.regexp.MatchString(line) {
				want = append(want, line)
			}
		}
		for _, line := range m.lines([]byte(text), new([]byte)) {
			got = append(got, string(line))
		}
		require.Equal(t, want, got, "%q in %q", m.regexp, text)
	}
}

func BenchmarkSearchFiftyThousandFiles(b *testing.B) {
	content, source := tree{".gitignore": "*.log\nbuild/\n"}, strings.Repeat("func Ordinary(source string) error { return nil }\n", 60)
	for i := range 50_000 {
		content[fmt.Sprintf("%d/%d/%d.go", i/1000, i/50, i)] = source
	}
	env := newEnv(b, content)
	for _, req := range []Request{{Op: OpGlob, Pattern: "*.go"}, {Op: OpGrep, Pattern: `func \w+Handler\(`}} {
		b.Run(string(req.Op), func(b *testing.B) {
			for b.Loop() {
				succeed(b, env, req)
			}
		})
	}
}
