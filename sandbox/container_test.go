package sandbox

import (
	"context"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/docker/docker/api/types/container"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steadyhands/steadyhands/internal/testenv"
)

func TestContainerIsConfined(t *testing.T) {
	t.Parallel()
	r := newRig(t, testenv.BusyboxImage)
	readable, writable := t.TempDir(), t.TempDir()
	r.spec.Settings.Mounts, r.spec.Settings.Network = []string{readable + ":/in:ro", writable + ":/out"}, "none"
	outputs, inside := r.sandbox().Outputs("child/1")
	require.NoError(t, os.WriteFile(filepath.Join(outputs, "3.txt"), []byte("kept"), 0o600))

	assert.Equal(t, "kept", r.ok(`! touch /in/x 2>/dev/null && ! touch `+inside+`/x 2>/dev/null && touch /out/x && cat `+inside+`/3.txt`))
	assert.FileExists(t, filepath.Join(writable, "x"))
	found, err := r.engine().ContainerInspect(t.Context(), r.engine().name(r.spec.ID))
	require.NoError(t, err)
	assert.EqualValues(t, []string{"ALL"}, found.HostConfig.CapDrop)
	assert.EqualValues(t, "none", found.HostConfig.NetworkMode)
	assert.EqualValues(t, 8<<30, found.HostConfig.Memory)
	assert.EqualValues(t, 4096, *found.HostConfig.PidsLimit)
	assert.Equal(t, map[string]string{LabelHome: r.home, LabelConversation: r.spec.ID}, found.Config.Labels)

	r.ok(`echo lasting >~/note; mkdir -p ~/cache/x; chmod 500 ~/cache`)
	require.NoError(t, r.manager.Stop(t.Context(), r.spec))
	assert.Equal(t, "lasting", r.ok("cat ~/note"))
	require.NoError(t, r.manager.Remove(t.Context(), r.spec.Config, r.spec.ID))
	assert.NoDirExists(t, r.manager.folders(r.spec.ID).root)
}

func TestSweepRemovesStrays(t *testing.T) {
	t.Parallel()
	r := newRig(t, testenv.BusyboxImage)
	e := r.engine()
	stray := &container.Config{Image: testenv.BusyboxImage, Cmd: []string{"true"}, Labels: e.labels("stray")}
	_, err := e.ContainerCreate(t.Context(), stray, nil, nil, nil, e.name("stray"))
	require.NoError(t, err)
	require.NoError(t, r.manager.Sweep(t.Context(), r.spec.Config, nil))
	assert.Empty(t, r.containers())
}

func engineSocket(r *rig) string {
	socket, ok := strings.CutPrefix(engineHost(r.spec.Config), "unix://")
	if !ok {
		r.Skip("needs an engine on a socket")
	}
	return socket
}

// relay stands between a manager and the engine, until the function that it returns cuts all connections.
func relay(t *testing.T, from, to string) (cut func()) {
	listener, err := net.Listen("unix", from)
	require.NoError(t, err)
	ctx, cancel := context.WithCancel(context.Background())
	go func() {
		for near, err := listener.Accept(); err == nil; near, err = listener.Accept() {
			if far, err := net.Dial("unix", to); err == nil {
				hangUp := func() { _, _ = near.Close(), far.Close() }
				context.AfterFunc(ctx, hangUp)
				go func() { _, _ = io.Copy(near, far); hangUp() }()
				go func() { _, _ = io.Copy(far, near); hangUp() }()
			}
		}
	}()
	return func() { _ = listener.Close(); cancel() }
}

func TestAnEngineThatGoesAwayIsWorthARetry(t *testing.T) {
	t.Parallel()
	cut := func() {}
	dir, err := os.MkdirTemp("", "relay")
	require.NoError(t, err)
	t.Cleanup(func() { cut(); _ = os.RemoveAll(dir) })
	r := newRig(t, testenv.BusyboxImage)
	socket, engine := filepath.Join(dir, "s"), engineSocket(r)
	r.spec.Config.Env = map[string]string{"DOCKER_HOST": "unix://" + socket}
	cut = relay(t, socket, engine)

	command := Command{Key: "once", Script: "echo x | tee -a n; " + untilFile("go")}
	end := r.begin(t.Context(), command)
	cut()
	err = (<-end).err
	require.Error(t, err)
	assert.NotErrorAs(t, err, new(*SetupError))

	cut = relay(t, socket, engine)
	r.write("go", "")
	assert.Equal(t, "x\n", r.do(command).Output)
	assert.Equal(t, "x\n", r.read("n"))
}

// Run by root, this runs container tests again as a user whom neither the host nor the images know.
func TestAsAnotherUser(t *testing.T) {
	if os.Getuid() != 0 {
		t.Skip("the other tests run without root already")
	}
	t.Parallel()
	const uid = 54321
	r := newRig(t, testenv.BusyboxImage)
	socket, err := os.Stat(engineSocket(r))
	require.NoError(t, err)
	runner, err := r.manager.runner(t.Context(), r.engine().platform, func(string) {})
	require.NoError(t, err)
	dir, err := os.MkdirTemp("", "user")
	require.NoError(t, err)
	defer os.RemoveAll(dir)
	self, err := os.Executable()
	require.NoError(t, err)
	install := `mkdir -p .cache/steadyhands && cp "$0" .cache/steadyhands && cp "$1" test && chown -R 54321 .`
	prepare := exec.Command("sh", "-c", install, runner, self)
	prepare.Dir = dir
	require.NoError(t, prepare.Run())

	cmd := exec.Command(dir+"/test", "-test.run", "^Test(Shell|Jobs|ContainerIsConfined|GitIsProtected|LinkedWorktree)$/busybox")
	cmd.Dir, cmd.Env = dir, append(os.Environ(), "HOME="+dir, "TMPDIR="+dir, "XDG_CACHE_HOME=", "STEADY_TEST_STRICT=1")
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: uid, Gid: uid, Groups: []uint32{socket.Sys().(*syscall.Stat_t).Gid}}}
	printed, err := cmd.CombinedOutput()
	assert.NoError(t, err, "%s", printed)
}

func BenchmarkEcho(b *testing.B) {
	for _, image := range []string{local, testenv.BusyboxImage, testenv.DebianImage} {
		b.Run(image, func(b *testing.B) {
			r := newRig(b, image)
			r.ok("true")
			for b.Loop() {
				b.StopTimer()
				time.Sleep(5 * time.Millisecond) // the rest of a step, in which the next shell starts
				b.StartTimer()
				r.ok("echo hello")
			}
		})
	}
}
