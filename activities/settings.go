package activities

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/steadyhands/steadyhands/config"
	"github.com/steadyhands/steadyhands/event"
)

// withDefaults fills in what the input leaves to the worker's configuration.
func withDefaults(asked event.Settings, cfg *config.Config) event.Settings {
	settings := event.Settings{
		Agent: cfg.Run.Agent, MaxIterations: cfg.Run.MaxIterations, MaxBudget: cfg.Run.MaxBudget,
		Sandbox: cfg.Sandbox.Kind, Confirm: cfg.Security.Confirm,
	}.Overlaid(asked)
	settings.Env, settings.Secrets = union(cfg.Sandbox.Env, asked.Env), union(cfg.Security.Secrets, asked.Secrets)
	if settings.ConfirmTimeout == "" && cfg.Security.ConfirmTimeout > 0 {
		settings.ConfirmTimeout = cfg.Security.ConfirmTimeout.String()
	}
	if settings.Sandbox == event.SandboxLocal {
		settings.Confirm = cmp.Or(settings.Confirm, event.ConfirmAlways)
		return settings
	}
	settings.Mounts = union(cfg.Sandbox.Mounts, asked.Mounts)
	return event.Settings{
		Confirm: event.ConfirmRisky, Image: cfg.Sandbox.Image, Setup: cfg.Sandbox.Setup, Network: cfg.Sandbox.Network,
	}.Overlaid(settings)
}

// union keeps the order, and of two equal items the later.
func union(first, second []string) []string {
	return append(slices.DeleteFunc(slices.Clone(first), func(item string) bool { return slices.Contains(second, item) }), second...)
}

// permit refuses settings that reach further than the worker's configuration allows.
func (a *Activities) permit(settings event.Settings, cfg *config.Config) error {
	folder := settings.Folder()
	if settings.Workspace != "" && !filepath.IsAbs(settings.Workspace) {
		return fmt.Errorf("the workspace %q is not an absolute path; give the whole path on the worker's host", settings.Workspace)
	}
	if folder != "" && !filepath.IsAbs(folder) {
		return fmt.Errorf("%q is neither an absolute path on the worker's host nor the URL of a repository", folder)
	}
	if a.Trusted {
		return nil
	}
	worker := cfg.Worker
	switch {
	case folder != "" && !under(folder, worker.WorkspaceRoots):
		return fmt.Errorf("this worker may not use %s, or it does not exist; add a folder above it to the worker's worker.workspace_roots", folder)
	case settings.Sandbox == event.SandboxLocal && !worker.AllowLocal && cfg.Sandbox.Kind != event.SandboxLocal:
		return fmt.Errorf("this worker does not run commands on its host; use the docker sandbox, or set the worker's worker.allow_local")
	case settings.Network != cfg.Sandbox.Network && settings.Network != "none" && settings.Sandbox != event.SandboxLocal:
		return fmt.Errorf("this worker does not offer the network %q; leave it out, choose none, or set the worker's sandbox.network", settings.Network)
	}
	for _, mount := range settings.Mounts {
		if source, _, _ := strings.Cut(mount, ":"); !slices.Contains(cfg.Sandbox.Mounts, mount) && !under(source, worker.MountRoots) {
			return fmt.Errorf("this worker may not mount %s; add a folder above it to the worker's worker.mount_roots", source)
		}
	}
	for _, name := range settings.Secrets {
		if !slices.Contains(cfg.Security.Secrets, name) && !slices.Contains(worker.AllowSecrets, name) {
			return fmt.Errorf("this worker does not hand out the secret %s; add it to the worker's worker.allow_secrets", name)
		}
	}
	return nil
}

// under reports whether path, with its links resolved, lies in one of the roots.
func under(path string, roots []string) bool {
	path, err := filepath.EvalSymlinks(path)
	return err == nil && slices.ContainsFunc(roots, func(root string) bool {
		root, err := filepath.EvalSymlinks(root)
		if err != nil {
			return false
		}
		relative, err := filepath.Rel(root, path)
		return err == nil && filepath.IsLocal(relative)
	})
}
