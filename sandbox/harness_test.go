package sandbox

import (
	"context"
	"crypto/rand"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/steadyhands/steadyhands/config"
	"github.com/steadyhands/steadyhands/event"
	"github.com/steadyhands/steadyhands/internal/testenv"
	"github.com/steadyhands/steadyhands/sandbox/runner/wire"
)

const (
	local    = "local"
	patience = time.Minute
	poll     = 20 * time.Millisecond
)

// rig is one sandbox with a home and a workspace of its own.
type rig struct {
	testing.TB
	home    string
	manager *Manager
	spec    Spec
	secrets map[string]string
}

func newRig(t testing.TB, image string) *rig {
	r := &rig{TB: t, home: t.TempDir(), spec: Spec{ID: "test", Workspace: t.TempDir(), Config: config.Default()}}
	if r.spec.Settings.Sandbox = event.SandboxLocal; image != local {
		testenv.Docker(t)
		r.spec.Settings = event.Settings{Sandbox: event.SandboxDocker, Image: image}
	}
	r.manager = NewManager(r.home)
	t.Cleanup(func() {
		require.NoError(t, r.manager.Remove(context.Background(), r.spec.Config, r.spec.ID))
		r.manager.Close()
	})
	return r
}

func everywhere(t *testing.T, test func(*testing.T, *rig)) {
	t.Parallel()
	for _, image := range []string{local, testenv.BusyboxImage, testenv.DebianImage} {
		t.Run(strings.TrimPrefix(image, "steady-test:"), func(t *testing.T) {
			t.Parallel()
			test(t, newRig(t, image))
		})
	}
}

// row runs a subtest in the same sandbox, in a shell of its own.
func (r *rig) row(t *testing.T, name string, test func(*testing.T, *rig)) {
	t.Run(name, func(t *testing.T) {
		shared := *r
		shared.TB = t
		test(t, &shared)
	})
}

func (r *rig) sandbox() *Sandbox { return r.manager.Open(r.spec) }

func (r *rig) fill(command Command) Command {
	if command.Key == "" {
		command.Key = rand.Text()
	}
	if command.Shell == "" {
		command.Shell = r.Name()
	}
	command.Secrets = r.secrets
	return command
}

func (r *rig) do(command Command) CommandResult {
	r.Helper()
	result, err := r.sandbox().Run(r.Context(), r.fill(command), nil)
	require.NoError(r, err)
	return result
}

func (r *rig) run(script string) CommandResult { r.Helper(); return r.do(Command{Script: script}) }

// ok returns the trimmed output of a script that must succeed.
func (r *rig) ok(script string) string {
	r.Helper()
	result := r.run(script)
	require.Equal(r, wire.Exited, result.State, result)
	require.Zero(r, result.ExitCode, result)
	return strings.TrimSpace(result.Output)
}

type finished struct {
	CommandResult
	err error
}

// begin starts a command that prints something, and returns once it has.
func (r *rig) begin(ctx context.Context, command Command) <-chan finished {
	printed, end := make(chan string, 100), make(chan finished, 1)
	box, command := r.sandbox(), r.fill(command)
	go func() {
		result, err := box.Run(ctx, command, func(text string) { printed <- text })
		end <- finished{result, err}
	}()
	select {
	case <-printed:
	case early := <-end:
		r.Fatalf("the command ended early: %+v", early)
	}
	return end
}

func (r *rig) replaceWorker() {
	r.manager.Close()
	r.manager = NewManager(r.home)
}

func (r *rig) path(name string) string { return filepath.Join(r.spec.Workspace, name) }

func (r *rig) write(name, text string) {
	require.NoError(r, os.MkdirAll(filepath.Dir(r.path(name)), 0o755))
	require.NoError(r, os.WriteFile(r.path(name), []byte(text), 0o644))
}

func (r *rig) read(name string) string {
	text, err := os.ReadFile(r.path(name))
	require.NoError(r, err)
	return string(text)
}

func (r *rig) engine() *engine {
	e, err := r.manager.engine(r.Context(), r.spec.Config)
	require.NoError(r, err)
	return e
}

func (r *rig) containers() []string {
	ids, err := r.engine().list(r.Context())
	require.NoError(r, err)
	return ids
}

// killer returns a function that kills the runner without warning.
func (r *rig) killer() func() {
	if !r.spec.local() {
		e := r.engine()
		return func() { require.NoError(r, e.ContainerKill(r.Context(), e.name(r.spec.ID), "KILL")) }
	}
	pid, err := strconv.Atoi(r.ok("echo $PPID"))
	require.NoError(r, err)
	return func() { require.NoError(r, syscall.Kill(pid, syscall.SIGKILL)) }
}

// awaitGone waits until the processes whose ids are in a file have ended.
func (r *rig) awaitGone(file string) {
	r.ok(`test -s ` + file + ` && for pid in $(cat ` + file + `); do while kill -0 $pid 2>/dev/null; do sleep 0.05; done; done`)
}

// untilFile is a script that waits for a file, and gives up if its workspace is removed.
func untilFile(name string) string {
	return `until [ -e ` + name + ` ] || [ ! -d "$PWD" ]; do sleep 0.05; done`
}

func (r *rig) eventually(condition func() bool) {
	r.Helper()
	for deadline := time.Now().Add(patience); !condition(); time.Sleep(poll) {
		require.True(r, time.Now().Before(deadline), "the condition was never met")
	}
}

// stateHolds reports whether any file of the sandbox's state holds the text.
func (r *rig) stateHolds(text string) (found bool) {
	_ = filepath.WalkDir(r.manager.folders(r.spec.ID).root, func(path string, _ os.DirEntry, _ error) error {
		data, _ := os.ReadFile(path)
		found = found || strings.Contains(string(data), text)
		return nil
	})
	return found
}
