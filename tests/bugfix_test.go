package tests

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steadyhands/steadyhands/event"
	"github.com/steadyhands/steadyhands/internal/testenv"
	"github.com/steadyhands/steadyhands/llm/llmtest"
	"github.com/steadyhands/steadyhands/tests/rig"
)

// bugFixer runs the test, and mends the bug only once it has seen the test fail.
func bugFixer(r llmtest.Request) llmtest.Reply {
	switch last := r.Last().Text; {
	case r.Turn == 0 || r.Turn == 2:
		return llmtest.Bash("sh test.sh && id -u > tested-by")
	case r.Turn == 1 && strings.Contains(last, "FAIL: got -1"):
		return llmtest.Use("str_replace_editor", llmtest.Args{"command": "str_replace", "path": "/workspace/add.sh", "old_str": "$1 - $2", "new_str": "$1 + $2"})
	case r.Turn == 3 && strings.Contains(last, "PASS"):
		return llmtest.Finish("It subtracted.")
	default:
		return llmtest.Fail(400, "unexpected: "+last)
	}
}

func fixTheBug(t *testing.T, u *rig.User, uid int, image string) {
	u.Write("add.sh", "add() { echo $(($1 - $2)); }\n")
	u.Write("test.sh", `. ./add.sh; if [ "$(add 2 3)" = 5 ]; then echo PASS; else echo "FAIL: got $(add 2 3)"; exit 1; fi`)
	u.Write("AGENTS.md", "Tests run with sh test.sh.")
	for _, name := range []string{"", "add.sh"} {
		require.NoError(t, os.Chown(filepath.Join(u.Workspace, name), uid, -1))
	}

	result := u.Must("run", "--image", image, "make the failing test pass")

	assert.Equal(t, "It subtracted.\n", result.Stdout)
	assert.Contains(t, result.Stderr, "FAIL: got -1")
	assert.Equal(t, "add() { echo $(($1 + $2)); }\n", u.Read("add.sh"))
	assert.Equal(t, fmt.Sprintln(uid), u.Read("tested-by"))
	assert.True(t, u.Model.Requests()[0].Contains("Tests run with sh test.sh."))
	for _, name := range []string{"add.sh", "tested-by"} {
		info, err := os.Stat(filepath.Join(u.Workspace, name))
		require.NoError(t, err)
		assert.EqualValues(t, uid, info.Sys().(*syscall.Stat_t).Uid, name)
	}
	assert.Empty(t, u.Containers())
}

func TestAModelFixesABug(t *testing.T) {
	images := []string{testenv.BusyboxImage, testenv.DebianImage}
	caller := rig.New(t, nil)
	for _, image := range images {
		t.Run(image, func(t *testing.T) { fixTheBug(t, caller.For(t, bugFixer), os.Getuid(), image) })
	}
	// The first home's server is still up, so this also shows that two homes do not collide.
	t.Run("as a caller who is not root", func(t *testing.T) {
		other := unprivilegedUser(t)
		for _, image := range images {
			u := other.For(t, bugFixer)
			u.Workspace = filepath.Join(filepath.Dir(other.Home), event.SafeName(image))
			fixTheBug(t, u, int(other.Account.Uid), image)
		}
		assert.NotEqual(t, caller.Server().Address, other.Server().Address)
	})
}

// unprivilegedUser has a uid that no image knows, in the group of Docker's socket.
func unprivilegedUser(t *testing.T) *rig.User {
	const uid = 54321
	if os.Getuid() != 0 {
		t.Skip("only root can become another user")
	}
	u := rig.New(t, nil)
	socket, err := os.Stat(strings.TrimPrefix(testenv.Docker(t).DaemonHost(), "unix://"))
	require.NoError(t, err)
	u.Account = &syscall.Credential{Uid: uid, Gid: uid, Groups: []uint32{socket.Sys().(*syscall.Stat_t).Gid}}
	dir := filepath.Dir(u.Home)
	u.Env["HOME"], u.Env["XDG_CACHE_HOME"] = dir, filepath.Join(dir, "cache")
	delete(u.Env, "GOCACHE")
	// Root's runner spares this user a compilation of the standard library.
	cache, err := os.UserCacheDir()
	require.NoError(t, err)
	runners, _ := filepath.Glob(filepath.Join(cache, "steadyhands", "runner-*"))
	own := filepath.Join(dir, "cache", "steadyhands")
	require.NoError(t, os.MkdirAll(own, 0o700))
	_ = exec.Command("cp", append(runners, own)...).Run() // one that is missing gets compiled
	require.NoError(t, exec.Command("chown", "-R", fmt.Sprintf("%d:%d", uid, uid), dir).Run())
	require.NoError(t, os.Chmod(filepath.Dir(dir), 0o755))
	return u
}

func TestGoRunIsEnough(t *testing.T) {
	u := rig.New(t, llmtest.Replies(llmtest.Bash("echo hi > made"), llmtest.Finish("Made.")))
	command := exec.Command("go", "run", "-ldflags=-s -w", "./cmd/steady", "run", "--id", "first", "--workspace", u.Workspace, "make a file")
	command.Dir, command.Env = testenv.Root(), u.Command("").Env
	for _, variable := range os.Environ() {
		if strings.HasPrefix(variable, "GO") || strings.HasPrefix(variable, "CGO_") {
			command.Env = append(command.Env, variable)
		}
	}

	result := rig.Launch(t, command).WaitUpTo(4 * rig.Patience)

	require.Equal(t, "Made.\n", result.Stdout, result.Stderr)
	assert.Equal(t, "hi\n", u.Read("made"))
	// Go has deleted its temporary program by now, and the server must come back without it.
	killed := u.Server().PID
	u.KillServer()
	rig.Until(t, "a new server", func() bool { return !u.ServerIsDown() && u.Server().PID != killed })
	assert.Equal(t, event.Finished, u.Status("first").State)
}
