package tests

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/steadyhands/steadyhands/internal/testenv"
	"github.com/steadyhands/steadyhands/llm/llmtest"
	"github.com/steadyhands/steadyhands/tests/rig"
)

const releaseVersion = "v9.8.7"

// buildRelease builds steady as .goreleaser.yaml does, but with only the runners that this machine needs, and without
// -trimpath, which would compile every dependency again. An overlay keeps the runners out of the checkout.
var buildRelease = sync.OnceValues(func() ([]byte, error) {
	dir, err := os.MkdirTemp("", "steady-release-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	root := testenv.Root()
	replaced := map[string]string{}
	for _, name := range []string{"digest", "linux-" + runtime.GOARCH + ".gz"} {
		replaced[filepath.Join(root, "sandbox", "prebuilt", name)] = filepath.Join(dir, "sandbox", "prebuilt", name)
	}
	overlay, err := json.Marshal(map[string]map[string]string{"Replace": replaced})
	if err != nil {
		return nil, err
	}
	build := exec.Command("sh", "-ec", `
		cp -R go.mod go.sum sandbox "$DIR"
		go run -C "$DIR/sandbox" ./prebuild "linux-$(go env GOARCH)"
		printf %s "$OVERLAY" >"$DIR/overlay.json"
		go build -overlay "$DIR/overlay.json" -tags release -o "$DIR/steady" \
			-ldflags "-s -w -X github.com/steadyhands/steadyhands/internal/version.release=$VERSION" ./cmd/steady`)
	build.Dir, build.Env = root, append(os.Environ(), "DIR="+dir, "OVERLAY="+string(overlay), "VERSION="+releaseVersion)
	if output, err := build.CombinedOutput(); err != nil {
		return nil, fmt.Errorf("building a release: %w\n%s", err, output)
	}
	return os.ReadFile(filepath.Join(dir, "steady"))
})

// installRelease puts a release in a folder of its own beside the user's home, and returns the program's path.
func installRelease(u *rig.User) string {
	u.T.Helper()
	program, err := buildRelease()
	require.NoError(u.T, err)
	path := filepath.Join(filepath.Dir(u.Home), "bin", "steady")
	require.NoError(u.T, os.Mkdir(filepath.Dir(path), 0o755))
	// A process that another test forks while the file is open for writing would keep it from being run.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	require.NoError(u.T, os.WriteFile(path, program, 0o755))
	return path
}

// mustRunAt is User.Must for a program at a path.
func mustRunAt(u *rig.User, path string, args ...string) rig.Result {
	u.T.Helper()
	result := rig.Launch(u.T, u.Command(path, args...)).Wait()
	require.Zero(u.T, result.Code, "%v\n%s%s", args, result.Stdout, result.Stderr)
	return result
}

// dropRoot gives the user's folders and commands to an account that can only use Docker, if the test runs as root.
func dropRoot(u *rig.User) (uid int) {
	if os.Getuid() != 0 {
		return os.Getuid()
	}
	const nobody = 65534
	socket, err := os.Stat(strings.TrimPrefix(testenv.Docker(u.T).DaemonHost(), "unix://"))
	require.NoError(u.T, err)
	u.Account = &syscall.Credential{Uid: nobody, Gid: nobody, Groups: []uint32{socket.Sys().(*syscall.Stat_t).Gid}}
	dir := filepath.Dir(u.Home)
	require.NoError(u.T, os.Chmod(filepath.Dir(dir), 0o755))
	require.NoError(u.T, os.Chown(dir, nobody, nobody))
	require.NoError(u.T, os.Chown(u.Workspace, nobody, nobody))
	return nobody
}

func TestAReleaseRunsWithNoGoAndNoRoot(t *testing.T) {
	u := rig.New(t, llmtest.Replies(llmtest.Bash("id -u > uid"), llmtest.Finish("Noted.")))
	steady := installRelease(u)
	u.Env["PATH"], u.Env["HOME"] = filepath.Dir(steady), filepath.Dir(u.Home)
	delete(u.Env, "XDG_CACHE_HOME")
	uid := dropRoot(u)
	t.Cleanup(func() { mustRunAt(u, steady, "server", "stop") })

	require.Equal(t, "steady "+releaseVersion+"\n", mustRunAt(u, steady, "--version").Stdout)
	result := mustRunAt(u, steady, "run", "note who you are")

	require.Equal(t, "Noted.\n", result.Stdout)
	require.NotContains(t, result.Stderr, "Compiling")
	require.Equal(t, fmt.Sprintln(uid), u.Read("uid"))
	require.Contains(t, mustRunAt(u, steady, "diff", "--last").Stdout, fmt.Sprintf("+%d\n", uid))
}
