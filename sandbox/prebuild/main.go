// Command prebuild compiles the runners that a release embeds. `go generate ./sandbox` runs it, for all platforms
// unless arguments such as linux-amd64 name some.
package main

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

const folder = "prebuilt"

func main() {
	platforms := os.Args[1:]
	if len(platforms) == 0 {
		platforms = []string{"linux-amd64", "linux-arm64", "darwin-amd64", "darwin-arm64"}
	}
	if err := buildAll(platforms); err != nil {
		log.Fatal(err)
	}
}

func buildAll(platforms []string) error {
	if err := errors.Join(os.RemoveAll(folder), os.Mkdir(folder, 0o755)); err != nil {
		return err
	}
	sum := sha256.New()
	for _, platform := range platforms {
		packed, err := build(platform)
		if err == nil {
			err = os.WriteFile(filepath.Join(folder, platform+".gz"), packed, 0o644)
		}
		if err != nil {
			return fmt.Errorf("build the runner for %s: %w", platform, err)
		}
		sum.Write(packed)
	}
	return os.WriteFile(filepath.Join(folder, "digest"), fmt.Appendf(nil, "%x", sum.Sum(nil)[:8]), 0o644)
}

func build(platform string) ([]byte, error) {
	system, arch, _ := strings.Cut(platform, "-")
	path := filepath.Join(folder, platform)
	defer os.Remove(path)
	cmd := exec.Command("go", "build", "-trimpath", "-buildvcs=false", "-ldflags=-s -w", "-o", path, "./runner")
	cmd.Env, cmd.Stderr = append(cmd.Environ(), "GOOS="+system, "GOARCH="+arch, "CGO_ENABLED=0"), os.Stderr
	if err := cmd.Run(); err != nil {
		return nil, err
	}
	program, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	var packed bytes.Buffer
	writer := gzip.NewWriter(&packed)
	_, err = writer.Write(program)
	err = errors.Join(err, writer.Close())
	return packed.Bytes(), err
}
