package sandbox

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"runtime"

	"github.com/google/renameio/v2"
)

//go:generate go run ./prebuild

// platform is what a runner is built for.
type platform struct{ os, arch string }

func (p platform) String() string { return p.os + "-" + p.arch }

var hostPlatform = platform{runtime.GOOS, runtime.GOARCH}

// runner returns the path of the runner for a platform. It lies in the home, which the engine can mount from even
// where the worker is in a container itself.
func (m *Manager) runner(ctx context.Context, p platform, progress func(string)) (string, error) {
	path := filepath.Join(m.home, "sandboxes", "runners", runnerName(p))
	if _, err := os.Stat(path); err == nil {
		return path, nil
	}
	return path, m.withSlot(ctx, path, func(*slot) error {
		if _, err := os.Stat(path); err == nil {
			return nil
		}
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			return fmt.Errorf("install the runner: %w", err)
		}
		program, err := runnerProgram(ctx, p, filepath.Dir(path), progress)
		if err != nil {
			return err
		}
		return installProgram(path, program)
	})
}

func runnerName(p platform) string { return fmt.Sprintf("runner-%s-%s", p, runnerDigest()) }

// installProgram writes a file that every user can run, whatever the umask.
func installProgram(path string, program []byte) error {
	if err := renameio.WriteFile(path, program, 0o755, renameio.IgnoreUmask(), renameio.WithTempDir(filepath.Dir(path))); err != nil {
		return fmt.Errorf("install the runner: %w", err)
	}
	return nil
}
