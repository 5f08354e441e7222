package sandbox

import (
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/docker/docker/api/types/mount"

	"github.com/steadyhands/steadyhands/config"
)

// Where things are inside a container.
const (
	insideWorkspace = "/workspace"
	insideOurs      = "/steady"
	insideRunner    = insideOurs + "/runner"
	insideJournal   = insideOurs + "/journal"
	insideHome      = insideOurs + "/home"
	insideOutputs   = insideOurs + "/outputs"
	insideScratch   = "/dev/shm/.steady"
)

// unattended keeps programs from waiting for a person or drawing for a terminal.
var unattended = []string{
	"TERM=dumb", "NO_COLOR=1", "PAGER=cat", "GIT_PAGER=cat", "MANPAGER=cat", "EDITOR=false", "VISUAL=false",
	"GIT_EDITOR=true", "GIT_TERMINAL_PROMPT=0", "DEBIAN_FRONTEND=noninteractive", "PYTHONUNBUFFERED=1",
}

var (
	variableName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)
	// localVariables are all that the local sandbox takes from the caller's environment, which holds keys.
	localVariables = regexp.MustCompile(`^(PATH|HOME|USER|LOGNAME|SHELL|TMPDIR|TZ|LANG|LANGUAGE|LC_[A-Z]+|SSL_CERT_(FILE|DIR)|` +
		`XDG_[A-Z]+_(HOME|DIRS?)|GIT_(AUTHOR|COMMITTER)_(NAME|EMAIL)|(?i:(https?|all|no)_proxy))$`)
)

func validate(spec Spec) error {
	if info, err := os.Stat(spec.Workspace); err != nil || !info.IsDir() || !filepath.IsAbs(spec.Workspace) {
		return setupErrorf("the workspace %q is not a folder on this host; give the absolute path of one with --workspace", spec.Workspace)
	}
	s := spec.Settings
	for _, pair := range s.Env {
		if name, _, hasValue := strings.Cut(pair, "="); !variableName.MatchString(name) || !hasValue || strings.Contains(pair, "\x00") {
			return setupErrorf("--env %q is not NAME=VALUE; to pass one of your own variables by name, use --secret", name)
		}
	}
	if spec.local() {
		if s.Setup != "" || len(s.Mounts) > 0 || s.Network == networkNone {
			return setupErrorf("--setup, --mount and --network none need a container; drop them, or use --sandbox docker")
		}
		return nil
	}
	// Another network, such as the host's, is the worker's to grant and not the workflow input's.
	if n := s.Network; n != "" && n != networkNone && n != networkBridge && n != spec.Config.Sandbox.Network {
		return setupErrorf("the network is %q; give %q or %q, or name it in the worker's sandbox.network", n, networkBridge, networkNone)
	}
	_, err := userMounts(spec)
	return err
}

// callerEnv returns the harmless part of the caller's environment, over that of the worker's.
func callerEnv(cfg *config.Config) (env []string) {
	all := config.Environ()
	maps.Copy(all, cfg.Env)
	for _, name := range slices.Sorted(maps.Keys(all)) {
		if localVariables.MatchString(name) {
			env = append(env, name+"="+all[name])
		}
	}
	return env
}

func userMounts(spec Spec) (mounts []mount.Mount, err error) {
	targets := map[string]bool{"/": true, insideWorkspace: true}
	for _, text := range spec.Settings.Mounts {
		parts := append(strings.Split(text, ":"), "rw")
		if len(parts) < 3 || len(parts) > 4 || !filepath.IsAbs(parts[0]) || !path.IsAbs(parts[1]) || parts[2] != "ro" && parts[2] != "rw" {
			return nil, setupErrorf("--mount %q is not HOST:CONTAINER[:ro] with two absolute paths", text)
		}
		if _, err := os.Stat(parts[0]); err != nil {
			return nil, setupErrorf("--mount %q: %w; create it first", text, err)
		}
		target := path.Clean(parts[1])
		if targets[target] || within(insideOurs, target) {
			return nil, setupErrorf("--mount %q: %s is taken; choose another path in the container", text, target)
		}
		targets[target] = true
		mounts = append(mounts, bind(parts[0], target, parts[2] == "ro"))
	}
	return mounts, nil
}

func bind(source, target string, readOnly bool) mount.Mount {
	return mount.Mount{Type: mount.TypeBind, Source: source, Target: target, ReadOnly: readOnly}
}

// within reports whether path is dir or lies below it, going by the names alone.
func within(dir, path string) bool {
	relative, err := filepath.Rel(dir, path)
	return err == nil && filepath.IsLocal(relative)
}
