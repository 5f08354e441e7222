package host

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/gofrs/flock"
)

// holderFile names the conversation that works in a folder. Claims are kept in a tree that mirrors the file
// system's, so that those above and below a folder are found without reading the others.
const holderFile = ".steady-holder"

func (h *Host) claimsRoot() string { return filepath.Join(h.config.Home, "claims") }

func (h *Host) lockClaims() (unlock func() error, err error) {
	lock := flock.New(h.claimsRoot() + ".lock")
	return lock.Unlock, lock.Lock()
}

// claim gives a user's folder to one conversation at a time.
func (h *Host) claim(ctx context.Context, place Place, isOpen func(context.Context, string) (bool, error)) error {
	folder, err := CheckWorkspace(place.Settings.Workspace, h.config.Home)
	if err != nil {
		return err
	}
	unlock, err := h.lockClaims()
	if err != nil {
		return err
	}
	defer func() { _ = unlock() }()
	mirror := filepath.Join(h.claimsRoot(), folder)
	if err := os.MkdirAll(mirror, 0o700); err != nil {
		return err
	}
	for _, path := range h.claimsAround(mirror) {
		holder, err := os.ReadFile(path)
		if err != nil || string(holder) == place.ID || len(holder) == 0 {
			continue
		}
		if open, err := isOpen(ctx, string(holder)); err != nil {
			return err
		} else if open {
			return refusef("the folder %s is in use by conversation %s; work on a copy with --repo, or end that one with `steady stop`",
				strings.TrimPrefix(filepath.Dir(path), h.claimsRoot()), holder)
		}
		_ = os.Remove(path) // its workflow was terminated; if the claim stays, it is found stale again
	}
	return os.WriteFile(filepath.Join(mirror, holderFile), []byte(place.ID), 0o600)
}

// claimsAround lists where the claims on a folder, on those above it and on those below it would be.
func (h *Host) claimsAround(mirror string) (paths []string) {
	for dir := mirror; dir != h.claimsRoot(); {
		dir = filepath.Dir(dir)
		paths = append(paths, filepath.Join(dir, holderFile))
	}
	_ = filepath.WalkDir(mirror, func(path string, _ fs.DirEntry, err error) error {
		if err == nil && filepath.Base(path) == holderFile {
			paths = append(paths, path)
		}
		return nil
	})
	return paths
}

func (h *Host) unclaim(place Place) error {
	folder, err := filepath.EvalSymlinks(place.Settings.Workspace)
	if place.Settings.Workspace == "" || err != nil {
		return nil
	}
	unlock, err := h.lockClaims()
	if err != nil {
		return err
	}
	path := filepath.Join(h.claimsRoot(), folder, holderFile)
	if holder, _ := os.ReadFile(path); string(holder) == place.ID {
		for path != h.claimsRoot() && os.Remove(path) == nil {
			path = filepath.Dir(path)
		}
	}
	return unlock()
}
