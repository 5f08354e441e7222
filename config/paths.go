package config

import (
	"errors"
	"fmt"
	"os/user"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
)

// holdsPaths reports whether the value of k is a path or a list of them. A mount counts: it starts with one.
func holdsPaths(k key) bool {
	return k.field == "api_key_file" ||
		slices.Contains([]string{"store.url", "mcp.file", "sandbox.mounts", "worker.workspace_roots", "worker.mount_roots"}, k.String())
}

// resolvePaths makes the paths in field absolute.
func (c *Config) resolvePaths(k key, field reflect.Value, dir string) error {
	if !holdsPaths(k) {
		return nil
	}
	if field.Kind() == reflect.Slice {
		for _, item := range field.Seq2() {
			if err := c.resolvePaths(k, item, dir); err != nil {
				return err
			}
		}
		return nil
	}
	path, rest := field.String(), ""
	if strings.Contains(path, "://") {
		return nil
	}
	if at := strings.Index(path, ":"); at >= 0 && k.field == "mounts" {
		path, rest = path[:at], path[at:]
	}
	if path == "" {
		return errors.New("has an empty path; remove it")
	}
	path, err := c.absolute(path, dir)
	field.SetString(path + rest)
	return err
}

// absolute expands ~ and takes a relative path from dir, or from the current folder if dir is empty.
func (c *Config) absolute(path, dir string) (string, error) {
	if path == "~" || strings.HasPrefix(path, "~/") {
		home := c.Env["HOME"]
		if home == "" {
			account, err := user.Current()
			if err != nil {
				return "", fmt.Errorf("cannot expand %s; set HOME or give a full path: %w", path, err)
			}
			home = account.HomeDir
		}
		path = home + path[1:]
	}
	if !filepath.IsAbs(path) {
		path = filepath.Join(dir, path)
	}
	return filepath.Abs(path)
}
