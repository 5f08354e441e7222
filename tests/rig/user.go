package rig

import (
	"bufio"
	"encoding/json"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/steadyhands/steadyhands/event"
	"github.com/steadyhands/steadyhands/internal/testenv"
	"github.com/steadyhands/steadyhands/llm/llmtest"
)

// User is somebody at a shell, with a home of their own, in a workspace.
type User struct {
	T               testing.TB
	Home, Workspace string
	// Env is the whole environment of the user's commands.
	Env   map[string]string
	Model *llmtest.Server
	// Program is the one that Run and Start call: steady, or starter.
	Program string
	// Account, if set, is whom the commands run as.
	Account *syscall.Credential
}

// New sets up a user whose conversations run in the busybox image against a scripted model. A nil script gives
// no model and no key. The background server is stopped when the test ends.
func New(t testing.TB, script llmtest.Script, options ...llmtest.Option) *User {
	t.Helper()
	testenv.Docker(t)
	dir := t.TempDir()
	u := &User{T: t, Home: filepath.Join(dir, "home"), Workspace: filepath.Join(dir, "work"), Program: "steady"}
	require.NoError(t, os.Mkdir(u.Workspace, 0o755))
	u.Env = map[string]string{
		"STEADY_HOME": u.Home, "STEADY_SANDBOX_IMAGE": testenv.BusyboxImage, "STEADY_SANDBOX_NETWORK": "none",
		"TEMPORAL_DISABLE_CONFIG_FILE": "true", "AWS_EC2_METADATA_DISABLED": "true",
	}
	for _, name := range []string{"PATH", "HOME", "TMPDIR", "DOCKER_HOST", "XDG_CACHE_HOME", "GOCACHE"} {
		if value, ok := os.LookupEnv(name); ok {
			u.Env[name] = value
		}
	}
	if script != nil {
		u.UseModel(llmtest.New(t, script, options...))
	}
	Binary(t, "steady")
	t.Cleanup(u.leave)
	return u
}

// UseModel points the user's environment at a model server.
func (u *User) UseModel(model *llmtest.Server) {
	u.Model = model
	maps.Copy(u.Env, model.Env())
}

// For returns the same user for a subtest, in a new workspace and with a new model if a script is given. Subtests
// that share a home spare a server each.
func (u *User) For(t testing.TB, script llmtest.Script, options ...llmtest.Option) *User {
	other := *u
	other.T, other.Env, other.Workspace = t, maps.Clone(u.Env), t.TempDir()
	if script != nil {
		other.UseModel(llmtest.New(t, script, options...))
	}
	return &other
}

// Command makes a command that runs in the user's workspace and environment.
func (u *User) Command(path string, args ...string) *exec.Cmd {
	command := exec.Command(path, args...)
	command.Dir = u.Workspace
	if u.Account != nil {
		command.SysProcAttr = &syscall.SysProcAttr{Credential: u.Account}
	}
	for name, value := range u.Env {
		command.Env = append(command.Env, name+"="+value)
	}
	return command
}

// Start starts the user's program.
func (u *User) Start(args ...string) *Process {
	u.T.Helper()
	return Launch(u.T, u.Command(Binary(u.T, u.Program), args...))
}

// Run runs the user's program to its end.
func (u *User) Run(args ...string) Result {
	u.T.Helper()
	return u.Start(args...).Wait()
}

// Expect is Run, and fails the test on any other exit code.
func (u *User) Expect(code int, args ...string) Result {
	u.T.Helper()
	result := u.Run(args...)
	require.Equal(u.T, code, result.Code, "%v\n%s%s", args, result.Stdout, result.Stderr)
	return result
}

// Must is Expect with exit code 0.
func (u *User) Must(args ...string) Result {
	u.T.Helper()
	return u.Expect(0, args...)
}

// Status is what `status --json` prints.
func (u *User) Status(id string) (status event.Status) {
	u.T.Helper()
	require.NoError(u.T, json.Unmarshal([]byte(u.Must("status", id, "--json").Stdout), &status))
	return status
}

// Await waits until a conversation is in a state, and fails at once if it ends in ERROR instead.
func (u *User) Await(id string, state event.State) (status event.Status) {
	u.T.Helper()
	Until(u.T, id+" to be "+string(state), func() bool {
		status = u.Status(id)
		require.False(u.T, status.State == event.Error && state != event.Error, "it failed: %s", status.Reason)
		return status.State == state
	})
	return status
}

// Events is what `logs --json` prints.
func (u *User) Events(id string) (events []event.Event) {
	u.T.Helper()
	lines := bufio.NewScanner(strings.NewReader(u.Must("logs", id, "--json").Stdout))
	for lines.Buffer(nil, 1<<28); lines.Scan(); {
		var e event.Event
		require.NoError(u.T, json.Unmarshal(lines.Bytes(), &e))
		events = append(events, e)
	}
	return events
}

// Write puts a file in the workspace.
func (u *User) Write(name, content string) {
	u.T.Helper()
	path := filepath.Join(u.Workspace, name)
	require.NoError(u.T, os.MkdirAll(filepath.Dir(path), 0o755))
	require.NoError(u.T, os.WriteFile(path, []byte(content), 0o644))
}

// Read returns a file of the workspace, or "" if there is none.
func (u *User) Read(name string) string {
	content, _ := os.ReadFile(filepath.Join(u.Workspace, name))
	return string(content)
}

// Server is what `server status --json` prints.
type Server struct {
	PID         int
	Address, UI string
}

// Server describes the background server.
func (u *User) Server() (server Server) {
	u.T.Helper()
	require.NoError(u.T, json.Unmarshal([]byte(u.Must("server", "status", "--json").Stdout), &server))
	return server
}

// KillServer is kill -9 of the server and worker. Their supervisor lives on.
func (u *User) KillServer() {
	u.T.Helper()
	pid := u.Server().PID
	require.Positive(u.T, pid)
	require.NoError(u.T, syscall.Kill(pid, syscall.SIGKILL))
}

// Temporal runs the stock Temporal CLI, against the user's outside service or else after `eval "$(steady env)"`.
func (u *User) Temporal(args ...string) Result {
	u.T.Helper()
	temporal := testenv.Program(u.T, "temporal")
	if u.Env["TEMPORAL_ADDRESS"] != "" {
		return Launch(u.T, u.Command(temporal, args...)).Wait()
	}
	script := []string{"-c", `eval "$("$0" env)" && exec "$@"`, Binary(u.T, "steady"), temporal}
	return Launch(u.T, u.Command("sh", append(script, args...)...)).Wait()
}

// leave stops the server and removes the home's containers, and shows the server's log if the test failed.
func (u *User) leave() {
	_ = u.Command(Binary(u.T, "steady"), "server", "stop").Run() // there may be none
	RemoveContainers(u.T, u.Home)
	logs, _ := filepath.Glob(filepath.Join(u.Home, "*", "*.log"))
	for _, path := range logs {
		if text, _ := os.ReadFile(path); u.T.Failed() {
			u.T.Logf("%s:\n%s", path, text[max(len(text)-8000, 0):])
		}
	}
}
