// Package version tells which build of the program this is.
package version

import (
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"runtime/debug"
	"sync"
	"time"
)

// release is set by the linker: -X github.com/steadyhands/steadyhands/internal/version.release=v1.2.3
var release string

// String returns the release, or else the module version that the Go toolchain recorded, or else "devel".
func String() string {
	if release != "" {
		return release
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" && info.Main.Version != "(devel)" {
		return info.Main.Version
	}
	return "devel"
}

// A Build tells executables apart, also those of one version.
type Build struct {
	// ID is the same for copies of one executable.
	ID string `json:"id"`
	// Time is when the executable was written.
	Time time.Time `json:"time"`
}

// Supersedes reports whether b is another build than old, and a later one. Of two builds at most one supersedes the
// other.
func (b Build) Supersedes(old Build) bool { return b.ID != old.ID && b.Time.After(old.Time) }

var current = sync.OnceValues(func() (Build, error) {
	path, err := os.Executable()
	if err != nil {
		return Build{}, err
	}
	return Of(path)
})

// Current returns the build of this process.
func Current() (Build, error) { return current() }

// headSize covers an executable's headers, where the linker leaves a hash of the whole.
const headSize = 16 << 10

// Of returns the build of an executable.
func Of(path string) (Build, error) {
	file, err := os.Open(path)
	if err != nil {
		return Build{}, err
	}
	defer file.Close()
	stat, err := file.Stat()
	if err != nil {
		return Build{}, err
	}
	head, err := io.ReadAll(io.LimitReader(file, headSize))
	if err != nil {
		return Build{}, err
	}
	sum := sha256.Sum256(fmt.Append(head, stat.Size()))
	return Build{ID: fmt.Sprintf("%x", sum[:8]), Time: stat.ModTime()}, nil
}
