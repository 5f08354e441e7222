//go:build chaos && linux

package chaos

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/client"
	"github.com/stretchr/testify/require"

	"github.com/steadyhands/steadyhands/internal/testenv"
	"github.com/steadyhands/steadyhands/tests/rig"
)

// machine is one host of the fleet: a small disk for its home, a Docker daemon, and a worker.
type machine struct {
	name, dir, home string
	dockerd, worker *service
	engine          *client.Client
}

// startMachine starts all but the worker. With liveRestore, containers outlive their daemon.
func startMachine(t *testing.T, dir, name string, liveRestore bool) *machine {
	m := &machine{name: name, dir: filepath.Join(dir, name), home: filepath.Join(dir, name, "home")}
	require.NoError(t, os.MkdirAll(m.home, 0o755))
	t.Cleanup(func() { unmountUnder(m.dir) })
	require.NoError(t, syscall.Mount("tmpfs", m.home, "tmpfs", 0, "size=128m"))
	at := func(name string) string { return filepath.Join(m.dir, name) }
	require.NoError(t, os.WriteFile(at("containerd.toml"), fmt.Appendf(nil,
		"version = 2\nroot = %q\nstate = %q\ndisabled_plugins = [%q, %q]\n[grpc]\naddress = %q\n",
		at("root"), at("state"), "io.containerd.grpc.v1.cri", "io.containerd.internal.v1.opt", at("containerd.sock")), 0o600))
	supervise(t, at("containerd.log"), syscall.SIGTERM, func() *exec.Cmd { return exec.Command("containerd", "--config", at("containerd.toml")) })
	socket, space := "unix://"+at("docker.sock"), filepath.Base(dir)+"-"+name
	m.dockerd = supervise(t, at("dockerd.log"), syscall.SIGTERM, func() *exec.Cmd {
		return exec.Command("dockerd", "--iptables=false", "--ip-forward=false", "--bridge=none", fmt.Sprint("--live-restore=", liveRestore),
			"--data-root", at("data"), "--exec-root", at("exec"), "--pidfile", at("pid"), "--host", socket,
			"--containerd", at("containerd.sock"), "--containerd-namespace", space, "--containerd-plugins-namespace", space+"-plugins")
	})
	var err error
	m.engine, err = client.NewClientWithOpts(client.WithHost(socket), client.WithAPIVersionNegotiation())
	require.NoError(t, err)
	rig.Until(t, "Docker to start", m.dockerIsUp)
	t.Cleanup(func() {
		for _, left := range m.containers(true) {
			_ = m.engine.ContainerRemove(context.Background(), left.ID, container.RemoveOptions{Force: true}) // the audit has named it
		}
	})
	m.copyImage(t)
	return m
}

func (m *machine) copyImage(t *testing.T) {
	saved, err := testenv.Docker(t).ImageSave(t.Context(), []string{testenv.BusyboxImage})
	require.NoError(t, err)
	defer saved.Close()
	loaded, err := m.engine.ImageLoad(t.Context(), saved)
	require.NoError(t, err)
	defer loaded.Body.Close()
	_, err = io.Copy(io.Discard, loaded.Body)
	require.NoError(t, err)
}

// unmountUnder also finds the mounts that a killed daemon has left.
func unmountUnder(dir string) {
	table, _ := os.ReadFile("/proc/self/mounts")
	for _, line := range slices.Backward(strings.Split(string(table), "\n")) {
		if fields := strings.Fields(line); len(fields) > 1 && strings.HasPrefix(fields[1], dir+"/") {
			_ = syscall.Unmount(fields[1], syscall.MNT_DETACH) // it may have gone with the one above it
		}
	}
}

func (m *machine) startWorker(t *testing.T, program string, env []string) {
	m.worker = supervise(t, filepath.Join(m.dir, "worker.log"), syscall.SIGKILL, func() *exec.Cmd {
		command := exec.Command(program)
		// Each worker has a key of its own, by which the model server knows it.
		command.Env = slices.Concat(env, []string{"STEADY_HOME=" + m.home, "DOCKER_HOST=" + m.engine.DaemonHost(), "STEADY_LLM_API_KEY=" + m.name})
		return command
	})
}

func (m *machine) dockerIsUp() bool {
	ctx, cancel := context.WithTimeout(context.Background(), callTimeout)
	defer cancel()
	_, err := m.engine.ContainerList(ctx, container.ListOptions{})
	return err == nil
}

// containers lists those that run, or all. An engine that is down has none.
func (m *machine) containers(all bool) []container.Summary {
	ctx, cancel := context.WithTimeout(context.Background(), callTimeout)
	defer cancel()
	found, _ := m.engine.ContainerList(ctx, container.ListOptions{All: all})
	return found
}
