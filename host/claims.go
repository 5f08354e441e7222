package host

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/gofrs/flock"

	"github.com/steadyhands/steadyhands/sandbox"
)

// holderFile names the conversation that works in a folder. Claims are kept in a tree that mirrors the file
// system's, so that those above and below a folder are found without reading the others.
const holderFile = ".steady-holder"

func (h *Host) claimsRoot() string { return filepath.Join(h.config.Home, "claims") }

func (h *Host) lockClaims() (unlock func() error, err error) {
	lock := flock.New(h.claimsRoot() + ".lock")
	return lock.Unlock, lock.Lock()
}

// Claim says which conversation took a folder. One that was terminated leaves its claim behind.
type Claim struct{ Folder, Holder string }

// Refusal is what another conversation is told while the holder is open.
func (c Claim) Refusal() error {
	return refusef("the folder %s is in use by conversation %s; work on a copy with --repo, or end that one with `steady stop`",
		c.Folder, c.Holder)
}

// Claims returns the claims on a folder, given by its real path, and on those above and below it.
func (h *Host) Claims(folder string) (claims []Claim) {
	for _, path := range h.claimsAround(filepath.Join(h.claimsRoot(), folder)) {
		if holder, _ := os.ReadFile(path); len(holder) > 0 {
			claims = append(claims, Claim{Folder: strings.TrimPrefix(filepath.Dir(path), h.claimsRoot()), Holder: string(holder)})
		}
	}
	return claims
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
	for _, claim := range h.Claims(folder) {
		if claim.Holder == place.ID {
			continue
		}
		if open, err := isOpen(ctx, claim.Holder); err != nil {
			return err
		} else if open {
			return claim.Refusal()
		}
		// Its workflow was terminated. If this fails, the sweep ends its commands, and the claim is found stale again.
		_ = h.sandboxes.Stop(ctx, sandbox.Spec{ID: claim.Holder, Config: place.Config})
		h.dropClaim(filepath.Join(h.claimsRoot(), claim.Folder, holderFile), claim.Holder)
	}
	mirror := filepath.Join(h.claimsRoot(), folder)
	if err := os.MkdirAll(mirror, 0o700); err != nil {
		return err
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

// claimFile is where the claim on a conversation's folder would be, or "" if the folder is gone.
func (h *Host) claimFile(place Place) string {
	folder, err := filepath.EvalSymlinks(place.Settings.Workspace)
	if err != nil {
		return ""
	}
	return filepath.Join(h.claimsRoot(), folder, holderFile)
}

func heldBy(path, id string) bool {
	holder, err := os.ReadFile(path)
	return err == nil && string(holder) == id
}

// owns reports whether a conversation's workspace is its own to snapshot.
func (h *Host) owns(place Place) bool {
	return place.Settings.Workspace == "" || heldBy(h.claimFile(place), place.ID)
}

func (h *Host) unclaim(place Place) error {
	if place.Settings.Workspace == "" {
		return nil
	}
	return h.dropClaims(place.ID, h.claimFile(place))
}

// dropClaims removes those of the claims that a conversation holds.
func (h *Host) dropClaims(id string, paths ...string) error {
	unlock, err := h.lockClaims()
	if err != nil {
		return err
	}
	for _, path := range paths {
		h.dropClaim(path, id)
	}
	return unlock()
}

// dropClaim also removes the folders that it leaves empty. The caller holds the lock.
func (h *Host) dropClaim(path, id string) {
	if heldBy(path, id) {
		for path != h.claimsRoot() && os.Remove(path) == nil {
			path = filepath.Dir(path)
		}
	}
}
