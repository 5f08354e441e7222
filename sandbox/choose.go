package sandbox

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"strings"
	"syscall"

	"github.com/tailscale/hujson"

	"github.com/steadyhands/steadyhands/config"
)

const (
	defaultImage   = "python:3" // it has git, curl and a C compiler too
	maxProjectFile = 1 << 20
)

// toolchains are tried in order. Node comes late, because projects in many languages have a package.json.
var toolchains = []struct {
	image string
	files []string
}{
	{"golang:1", []string{"go.mod", "go.work"}},
	{"rust:1", []string{"Cargo.toml"}},
	{"python:3", []string{"pyproject.toml", "setup.py", "requirements.txt", "Pipfile"}},
	{"maven:3", []string{"pom.xml"}},
	{"gradle:jdk21", []string{"build.gradle", "build.gradle.kts"}},
	{"ruby:3", []string{"Gemfile"}},
	{"composer:2", []string{"composer.json"}},
	{"elixir:1", []string{"mix.exs"}},
	{"node:lts", []string{"package.json"}},
}

// chooseImage returns the image that was asked for, or else devcontainer.json's, or else a stock one that suits the
// project's files.
func chooseImage(spec Spec) (string, error) {
	if spec.Settings.Image != "" {
		return spec.Settings.Image, nil
	}
	root, err := os.OpenRoot(spec.Workspace)
	if err != nil {
		return "", setupErrorf("open the workspace: %w", err)
	}
	defer root.Close()
	for _, name := range []string{".devcontainer/devcontainer.json", ".devcontainer.json"} {
		image, err := devcontainerImage(root, name)
		if err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, syscall.ENOTDIR) {
			return "", setupErrorf("read %s: %w; mend it, or name an image with --image", name, err)
		}
		if image != "" {
			return image, nil
		}
	}
	for _, toolchain := range toolchains {
		for _, name := range toolchain.files {
			if _, err := root.Lstat(name); err == nil {
				return toolchain.image, nil
			}
		}
	}
	return defaultImage, nil
}

// devcontainerImage reads the image alone. The file's commands, mounts and arguments are the project's word, and
// not the user's.
func devcontainerImage(root *os.Root, name string) (string, error) {
	text, err := readProjectFile(root, name)
	if err != nil || strings.TrimSpace(text) == "" {
		return "", err
	}
	standard, err := hujson.Standardize([]byte(text + "\n"))
	if err != nil {
		return "", err
	}
	var file struct{ Image string }
	err = json.Unmarshal(standard, &file)
	return strings.TrimSpace(file.Image), err
}

func readProjectFile(root *os.Root, name string) (string, error) {
	data, err := readPlainFile(root, name)
	if err != nil {
		return "", err
	}
	return config.DecodeText(data)
}

// readPlainFile reads a small file that a sandbox may have made: it follows no link out, and waits for no pipe.
func readPlainFile(root *os.Root, name string) ([]byte, error) {
	return config.ReadRegular(root.OpenFile, name, maxProjectFile)
}
