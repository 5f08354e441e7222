package sandbox

import (
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steadyhands/steadyhands/internal/testenv"
	"github.com/steadyhands/steadyhands/sandbox/runner/files"
	"github.com/steadyhands/steadyhands/sandbox/runner/wire"
)

func TestShell(t *testing.T) {
	everywhere(t, func(t *testing.T, r *rig) {
		r.row(t, "state carries over", testStateCarriesOver)
		r.row(t, "odd values carry over", testOddValues)
		r.row(t, "exit codes are true", testExitCodes)
		r.row(t, "scripts run as scripts", testScripts)
		r.row(t, "output is plain", testPlainOutput)
		r.row(t, "output is bounded", testBoundedOutput)
		r.row(t, "secrets stay hidden", testSecrets)
		r.row(t, "files are the caller's", testOwnership)
		r.row(t, "edits start at the shell's directory", testFiles)
	})
}

func testStateCarriesOver(t *testing.T, r *rig) {
	root := r.sandbox().Workspace()
	for i, c := range []struct{ before, after, output string }{
		{},
		{after: "exit 3"},
		{before: "set -eu", after: "false"},
		{before: "trap 'echo bye $?' EXIT", output: "bye 0\n"},
		{before: "set -e; trap 'echo bye $?' INT EXIT", after: "(exit 4)", output: "bye 4\n"},
		{before: "trap - EXIT; trap '' 0; set -Cfa; IFS=x"},
		{before: "exec >/dev/null 2>&1 3>&1 4>&1 9>&1"},
		{before: "echo() { :; }; (trap : EXIT; cd /)"},
	} {
		result := r.run(fmt.Sprintf("%s\nmkdir -p %s/sub%d && cd %[2]s/sub%[3]d && export A=%[3]d\n%s", c.before, root, i, c.after))
		assert.Equal(t, c.output, result.Output, c)
		assert.Equal(t, fmt.Sprintf("%s/sub%d", root, i), result.Dir, c)
		assert.Equal(t, fmt.Sprintf("%s/sub%d %[2]d", root, i), r.ok(`echo "$(pwd) $A"`), c)
	}
	assert.Equal(t, root+"/sub6", r.ok("cd -"))
	assert.NotContains(t, r.run("set -x; true").Output, "steady")
	r.ok("unset A PAGER")
	assert.Equal(t, "none none", r.ok("echo ${A-none} ${PAGER-none}"))
	assert.Equal(t, root+"\n", r.do(Command{Shell: "another", Script: "pwd"}).Output)
	assert.Equal(t, root+" cat\n", r.do(Command{Script: "cat; echo $PWD $PAGER; cd /", Apart: true}).Output)
	assert.Equal(t, root+"/sub6", r.ok("pwd"))
}

func testOddValues(t *testing.T, r *rig) {
	r.ok(`export ODD="$(printf 'a "b" \047c\047 $d \\ \140 \t\001\033\377 é\nend\nexport X=1')" EMPTY=; printf %s "$ODD" >odd`)
	assert.Equal(t, "set", r.ok(`printf %s "$ODD" | cmp - odd && echo ${EMPTY+set}${X-}`))

	r.ok(`export HUGE=$(head -c 1500000 /dev/zero | tr '\0' x)`)
	result := r.run("echo ${HUGE-reset}")
	assert.Equal(t, "reset\n", result.Output)
	assert.Len(t, result.Notes, 1)
}

func testExitCodes(t *testing.T, r *rig) {
	for script, code := range map[string]int{
		"set -e; false; echo no": 1, "exit 3": 3, "exec true": 0, "kill $$": 143, "kill -9 $$": 137, "kill 0": 143,
		"trap 'exit 7' EXIT": 7, "no-such-program": 127, `mkdir gone && cd gone && rm -rf "$PWD"`: 0, "kill $PPID": 0,
	} {
		result := r.run(script)
		assert.Equal(t, wire.Exited, result.State, script)
		assert.Equal(t, code, result.ExitCode, script)
		assert.Equal(t, r.sandbox().Workspace(), r.ok("pwd"), script)
	}
}

func testScripts(t *testing.T, r *rig) {
	for script, output := range map[string]string{
		"cat <<'END'\n$a 'b' \\\n\nEND":                         "$a 'b' \\",
		"echo 1\necho 2 \\\n3 # it's a comment":                 "1\n2 3",
		`echo "hi!" !!; ! false`:                                "hi! !!",
		"# nothing":                                             "",
		"echo out; echo err >&2; echo again >/dev/stderr":       "out\nerr\nagain",
		"wc -c <<END\n" + strings.Repeat("x", 99_999) + "\nEND": "100000",
	} {
		assert.Equal(t, output, r.ok(script))
	}
	result := r.run("echo 'unclosed")
	assert.Equal(t, wire.Exited, result.State)
	assert.NotZero(t, result.ExitCode)
	assert.Regexp(t, "(?i)unexpected|unterminated", result.Output)
}

func testPlainOutput(t *testing.T, r *rig) {
	assert.Equal(t, "red\n100%\nab\nc\uFFFDd",
		r.ok(`printf '\033[31mred\033[0m\r\n1%%\r50%%\r100%%\n\033]0;title\007a\033]52;c;aGk=\033\\b\nc\000\377d'`))
}

func testBoundedOutput(t *testing.T, r *rig) {
	size := 50_000_000
	if r.spec.local() {
		size = 1_000_000_000
	}
	output := r.ok(fmt.Sprintf(`printf head; yes %s | tr -d '\n' | head -c %d; printf tail`, strings.Repeat("é", 500), size))
	assert.True(t, utf8.ValidString(output))
	assert.Regexp(t, fmt.Sprintf(`^headé+\n\[%d bytes left out\.\]\né+tail$`, size+8-30_000), output)
	if status := r.run(`grep VmHWM /proc/$PPID/status`); status.ExitCode == 0 {
		var kilobytes int
		_, err := fmt.Sscanf(status.Output, "VmHWM: %d", &kilobytes)
		require.NoError(t, err)
		assert.Less(t, kilobytes, 50_000)
	}
}

func testSecrets(t *testing.T, r *rig) {
	const secret = "tok-0123456789"
	r.secrets = map[string]string{"TOKEN": secret}
	for _, script := range []string{
		`env | grep ^TOKEN= | cut -d= -f2`,
		`printf %.5s "$TOKEN"; sleep 0.1; echo "${TOKEN#?????}"`,
		`printf '%.5s\033[1m%s' "$TOKEN" "${TOKEN#?????}"`,
	} {
		assert.Equal(t, "<secret-hidden>", r.ok(script), script)
	}
	assert.NotContains(t, r.ok(`yes "$TOKEN" | head -n 10000`), "789")
	r.ok(`export AUTH="Bearer $TOKEN"; mkdir "$TOKEN"; cd "$TOKEN"`)
	assert.Equal(t, "Bearer <secret-hidden> 21", r.ok(`test "${PWD##*/}" = "$TOKEN" && echo $AUTH ${#AUTH}`))
	assert.False(t, r.stateHolds(secret))
	if !r.spec.local() {
		_, raw, err := r.engine().ContainerInspectWithRaw(t.Context(), r.engine().name(r.spec.ID), false)
		require.NoError(t, err)
		assert.NotContains(t, string(raw), secret)
	}
}

func testOwnership(t *testing.T, r *rig) {
	r.ok(`test -w "$HOME" && touch mine`)
	info, err := os.Stat(r.path("mine"))
	require.NoError(t, err)
	assert.EqualValues(t, os.Getuid(), info.Sys().(*syscall.Stat_t).Uid)
}

func testFiles(t *testing.T, r *rig) {
	r.ok("mkdir edits && cd edits && echo one >f")
	for range 2 {
		response, err := r.sandbox().Files(t.Context(), "insert", t.Name(), nil, files.Request{Op: files.OpInsert, Path: "f", Line: 1, Text: "two"})
		require.NoError(t, err)
		require.False(t, response.Failed, response.Text)
	}
	assert.Equal(t, "one\ntwo\n", r.read("edits/f"))
}

func TestBashAndItsPrograms(t *testing.T) {
	t.Parallel()
	r := newRig(t, testenv.DebianImage)
	r.ok("python3 -m venv --without-pip env && . env/bin/activate")
	assert.Equal(t, "/workspace/env", r.ok(`python -c 'import sys; print(sys.prefix)'`))
	assert.Equal(t, "body\nreturned", r.ok("f() { trap 'echo returned' RETURN; echo body; }; f"))
	assert.Contains(t, r.run("true\nnope").Output, "line 2: nope")

	r.ok("git init -q && seq 1000 >f && git add f && git commit -qF f && git log && echo more >>f")
	assert.Contains(t, r.run("git commit -a").Output, "empty commit message")

	assert.Equal(t, wire.WantsInput, r.run("python3 -i").State)
	assert.Contains(t, r.do(Command{Input: wire.Input{Text: "6*7\n"}}).Output, "42")
	assert.Contains(t, r.do(Command{Input: wire.Input{Interrupt: true}}).Output, "KeyboardInterrupt")
	assert.Equal(t, wire.Exited, r.do(Command{Input: wire.Input{Close: true}}).State)
}

func TestLocalSandboxGetsNoKeys(t *testing.T) {
	t.Setenv("WORKERS_API_KEY", "sk-worker")
	r := newRig(t, local)
	r.spec.Config.Env = map[string]string{"OPENAI_API_KEY": "sk-caller", "LANG": "C.UTF-8"}
	r.spec.Settings.Env = []string{"GIVEN=a=b"}
	env := r.ok("env")
	assert.NotContains(t, env, "sk-worker")
	assert.NotContains(t, env, "sk-caller")
	assert.Contains(t, env, "LANG=C.UTF-8")
	assert.Contains(t, env, "GIVEN=a=b")
}
