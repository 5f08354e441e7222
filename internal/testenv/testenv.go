// Package testenv finds the real services and data that tests need. A test skips where one is missing, unless
// STEADY_TEST_STRICT is set, as it is in CI.
package testenv

import (
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/docker/docker/client"
	"github.com/stretchr/testify/require"
)

// The images that tests run in.
const (
	BusyboxImage = "steady-test:busybox" // sh and nothing more
	DebianImage  = "steady-test:debian"  // bash, git and python3
)

func missing(t testing.TB, format string, args ...any) {
	t.Helper()
	if os.Getenv("STEADY_TEST_STRICT") != "" {
		t.Fatalf(format, args...)
	}
	t.Skipf(format, args...)
}

// Docker returns a client of the engine, which holds the test images.
func Docker(t testing.TB) *client.Client {
	t.Helper()
	engine, err := client.NewClientWithOpts(client.FromEnv, client.WithAPIVersionNegotiation())
	require.NoError(t, err)
	t.Cleanup(func() { _ = engine.Close() })
	for _, image := range []string{BusyboxImage, DebianImage} {
		if _, err := engine.ImageInspect(t.Context(), image); err != nil {
			missing(t, "needs Docker and the image %s (see `make test-images`): %v", image, err)
		}
	}
	return engine
}

// Program returns the path of a program on PATH.
func Program(t testing.TB, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	if err != nil {
		missing(t, "needs %s on PATH", name)
	}
	return path
}

// Root returns the folder of this module.
func Root() string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Join(filepath.Dir(file), "..", "..")
}

// Data returns the path of one of the OpenHands recordings, which are kept beside the checkout.
func Data(t testing.TB, name string) string {
	t.Helper()
	path := filepath.Join(Root(), "..", "shared", "data", "openhands", name)
	if _, err := os.Stat(path); err != nil {
		t.Skipf("needs the recording %s", path)
	}
	return path
}

// FreePort returns a loopback port that nothing listens on.
func FreePort(t testing.TB) int {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer listener.Close()
	return listener.Addr().(*net.TCPAddr).Port
}
