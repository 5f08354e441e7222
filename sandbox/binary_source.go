//go:build !release

package sandbox

import (
	"context"
	"crypto/sha256"
	"embed"
	"errors"
	"fmt"
	"go/build"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/gofrs/flock"
)

const runnerModule = "module github.com/steadyhands/steadyhands/sandbox\n\ngo 1.26\n"

//go:embed runner
var runnerSource embed.FS

var runnerDigest = sync.OnceValue(func() string {
	parts := []string{runnerModule}
	_ = fs.WalkDir(runnerSource, ".", func(path string, _ fs.DirEntry, _ error) error { // embedded files cannot fail
		if text, err := runnerSource.ReadFile(path); err == nil && !strings.HasSuffix(path, "_test.go") {
			parts = append(parts, path, fmt.Sprintf("%x", sha256.Sum256(text)))
		}
		return nil
	})
	return digest(parts...)
})

// runnerProgram compiles the runner, once for all homes if the user has a cache folder.
func runnerProgram(ctx context.Context, p platform, fallback string, progress func(string)) ([]byte, error) {
	cache, err := os.UserCacheDir()
	cached := filepath.Join(cache, "steadyhands", runnerName(p))
	lock := flock.New(cached + ".lock")
	if err == nil {
		err = os.MkdirAll(filepath.Dir(cached), 0o700)
	}
	if err == nil {
		_, err = lock.TryLockContext(ctx, 50*time.Millisecond)
	}
	if err != nil {
		return compileRunner(ctx, p, progress, "GOCACHE="+filepath.Join(fallback, "go-build"), "GOPATH="+filepath.Join(fallback, "go"))
	}
	defer lock.Close()
	if program, err := os.ReadFile(cached); err == nil {
		return program, nil
	}
	program, err := compileRunner(ctx, p, progress)
	if err == nil {
		_ = installProgram(cached, program) // without it, the next home compiles again
	}
	return program, err
}

func compileRunner(ctx context.Context, p platform, progress func(string), env ...string) ([]byte, error) {
	// The toolchain that built this program is sure to be new enough.
	compiler, err := exec.LookPath(filepath.Join(build.Default.GOROOT, "bin", "go"))
	if err != nil {
		if compiler, err = exec.LookPath("go"); err != nil {
			return nil, setupErrorf("a build from source needs Go to compile the sandbox's runner once; put go on PATH, or use a release")
		}
	}
	progress("Compiling the sandbox's runner, once")
	dir, err := os.MkdirTemp("", "steady-runner-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	if err := errors.Join(os.CopyFS(dir, runnerSource), os.WriteFile(filepath.Join(dir, "go.mod"), []byte(runnerModule), 0o600)); err != nil {
		return nil, err
	}
	cmd := exec.CommandContext(ctx, compiler, "build", "-trimpath", "-buildvcs=false", "-ldflags=-s -w", "-o", "program", "./runner")
	cmd.Dir = dir
	cmd.Env = append(append(cmd.Environ(), "GOOS="+p.os, "GOARCH="+p.arch, "CGO_ENABLED=0", "GOFLAGS=-mod=mod", "GOWORK=off"), env...)
	if printed, err := cmd.CombinedOutput(); ctx.Err() != nil {
		return nil, ctx.Err()
	} else if err != nil {
		return nil, setupErrorf("compile the sandbox's runner for %s: %w\n%s", p, err, printed)
	}
	return os.ReadFile(filepath.Join(dir, "program"))
}
