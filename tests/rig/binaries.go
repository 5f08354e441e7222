// Package rig drives the built programs as a user would: each test gets a home, a workspace and a scripted model.
package rig

import (
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"

	"github.com/gofrs/flock"
	"github.com/stretchr/testify/require"

	"github.com/steadyhands/steadyhands/internal/testenv"
)

var builds sync.Map

// Binary builds one of the programs under cmd, once, and returns its path. STEADY_TEST_BIN names a folder of
// programs that are already built.
func Binary(t testing.TB, name string) string {
	t.Helper()
	if dir := os.Getenv("STEADY_TEST_BIN"); dir != "" {
		return filepath.Join(dir, name)
	}
	once, _ := builds.LoadOrStore(name, sync.OnceValues(func() (string, error) { return build(name) }))
	path, err := once.(func() (string, error))()
	require.NoError(t, err)
	return path
}

// build uses the same folder every time, so that Go links a program only when it has changed.
func build(name string) (string, error) {
	checkout := sha256.Sum256([]byte(testenv.Root()))
	dir := filepath.Join(os.TempDir(), fmt.Sprintf("steady-test-%d-%x", os.Getuid(), checkout[:4]))
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return "", err
	}
	path := filepath.Join(dir, name)
	lock := flock.New(path + ".lock")
	if err := lock.Lock(); err != nil {
		return "", err
	}
	defer lock.Close()
	command := exec.Command("go", "build", "-ldflags=-s -w", "-o", path, "./cmd/"+name)
	command.Dir = testenv.Root()
	if output, err := command.CombinedOutput(); err != nil {
		return "", fmt.Errorf("building %s: %w\n%s", name, err, output)
	}
	return path, nil
}
