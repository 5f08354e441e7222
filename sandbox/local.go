package sandbox

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/steadyhands/steadyhands/sandbox/runner/wire"
)

// host is the place of local sandboxes: each has a detached runner on a socket.
type host struct{ manager *Manager }

// socket returns a path that only this user can reach. It is not in the home, whose path may be too long for one.
func (h host) socket(id string) (string, error) {
	dir := fmt.Sprintf("/tmp/steady-%d", os.Getuid())
	if err := os.Mkdir(dir, 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
		return "", err
	}
	info, err := os.Lstat(dir)
	if err != nil {
		return "", err
	}
	if !info.IsDir() || info.Mode().Perm() != 0o700 || int(info.Sys().(*syscall.Stat_t).Uid) != os.Getuid() {
		return "", setupErrorf("%s is not a folder of yours alone; remove it", dir)
	}
	return filepath.Join(dir, digest(h.manager.home, id)), nil
}

func scratchBeside(socket string) string { return socket + ".pipes" }

func (h host) attach(ctx context.Context, id string) (io.ReadWriteCloser, error) {
	socket, err := h.socket(id)
	if err != nil {
		return nil, err
	}
	conn, err := new(net.Dialer).DialContext(ctx, "unix", socket)
	if errors.Is(err, syscall.ECONNREFUSED) || errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return conn, err
}

// remove deletes the socket. A runner that still lives notices that, and exits.
func (h host) remove(_ context.Context, id string) error {
	socket, err := h.socket(id)
	if err != nil {
		return err
	}
	return errors.Join(os.RemoveAll(socket), os.RemoveAll(scratchBeside(socket)))
}

func (m *Manager) planLocal(ctx context.Context, spec Spec) (launch, error) {
	runner, err := m.runner(ctx, hostPlatform, func(string) {})
	return launch{
		setup: wire.Setup{Env: slices.Concat(unattended, spec.Settings.Env)},
		start: func(ctx context.Context) (io.ReadWriteCloser, error) { return host{m}.start(ctx, spec, runner) },
	}, err
}

// start listens on the runner's behalf, so that the first connection need not wait for it.
func (h host) start(ctx context.Context, spec Spec, runner string) (io.ReadWriteCloser, error) {
	socket, err := h.socket(spec.ID)
	if err == nil {
		err = h.remove(ctx, spec.ID)
	}
	if err != nil {
		return nil, err
	}
	listener, err := net.ListenUnix("unix", &net.UnixAddr{Name: socket})
	if err != nil {
		return nil, err
	}
	listener.SetUnlinkOnClose(false)
	defer listener.Close()
	inherited, err := listener.File()
	if err != nil {
		return nil, err
	}
	defer inherited.Close()

	cmd := exec.Command(runner, "-workspace", spec.Workspace, "-state", h.manager.folders(spec.ID).journal, "-scratch", scratchBeside(socket))
	cmd.Dir, cmd.Env, cmd.ExtraFiles = "/", append([]string{"PATH=/usr/bin:/bin"}, callerEnv(spec.Config)...), []*os.File{inherited}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	go func() { _ = cmd.Wait() }()
	return new(net.Dialer).DialContext(ctx, "unix", socket)
}
