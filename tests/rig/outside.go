package rig

import (
	"fmt"
	"maps"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/steadyhands/steadyhands/internal/testenv"
)

// OutsideTemporal starts a stock Temporal service with the Temporal CLI, and returns its address.
func OutsideTemporal(t testing.TB) string {
	t.Helper()
	address, _ := StartTemporal(t)
	return address
}

// StartTemporal is OutsideTemporal for a test that needs the process too.
func StartTemporal(t testing.TB) (string, *Process) {
	t.Helper()
	temporal, port := testenv.Program(t, "temporal"), testenv.FreePort(t)
	address := fmt.Sprintf("127.0.0.1:%d", port)
	server := Launch(t, exec.Command(temporal, "server", "start-dev", "--headless", "--ip", "127.0.0.1", "--port", strconv.Itoa(port),
		"--db-filename", filepath.Join(t.TempDir(), "temporal.db"), "--log-level", "error"))
	Until(t, "Temporal to start", func() bool {
		return exec.Command(temporal, "operator", "namespace", "describe", "--namespace", "default", "--address", address).Run() == nil
	})
	return address, server
}

// GoOutside makes the user run cmd/starter against an outside service, whose workers may use the workspace.
func (u *User) GoOutside(address string) {
	u.Program, u.Env["TEMPORAL_ADDRESS"], u.Env["STEADY_WORKER_WORKSPACE_ROOTS"] = "starter", address, u.Workspace
}

// StartWorker starts cmd/worker in the user's environment with some changes, and returns once it polls.
func (u *User) StartWorker(changes map[string]string) *Process {
	u.T.Helper()
	operator := *u
	operator.Env = maps.Clone(u.Env)
	maps.Copy(operator.Env, changes)
	u.T.Cleanup(func() { RemoveContainers(u.T, operator.Env["STEADY_HOME"]) })
	worker := Launch(u.T, operator.Command(Binary(u.T, "worker")))
	Until(u.T, "the worker to start", func() bool {
		select {
		case <-worker.done:
			u.T.Fatalf("the worker ended:\n%s", worker.Output())
		default:
		}
		return strings.Contains(worker.Output(), "The worker is ready.")
	})
	return worker
}
