package host

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/steadyhands/steadyhands/event"
	"github.com/steadyhands/steadyhands/sandbox"
)

// IDs returns the safe names of the conversations that hold anything on this host.
func (h *Host) IDs() (names []string) {
	for _, dir := range []string{h.workspacesDir(), h.sandboxes.StateDir()} {
		entries, _ := os.ReadDir(dir) // it is missing until its first use
		for _, entry := range entries {
			if entry.IsDir() {
				names = append(names, strings.TrimSuffix(entry.Name(), scaffoldSuffix))
			}
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// Remove deletes what a conversation holds on this host: its container, journal, home folder and copy of the
// workspace. It never touches a user's folder.
func (h *Host) Remove(ctx context.Context, id string) error {
	_ = os.Remove(h.markerFile(id)) // there is one only after a crash
	return errors.Join(h.sandboxes.Remove(ctx, h.config, id), sandbox.RemoveAll(h.Workspace(id)),
		sandbox.RemoveAll(h.Workspace(id)+scaffoldSuffix), h.dropClaims(id, h.claimsAround(h.claimsRoot())...))
}

// Held is the size in bytes of what Remove would delete.
func (h *Host) Held(id string) int64 {
	return sizeOf(h.Workspace(id)) + sizeOf(filepath.Join(h.sandboxes.StateDir(), event.SafeName(id)))
}

func sizeOf(dir string) (bytes int64) {
	_ = filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			if info, err := entry.Info(); err == nil {
				bytes += info.Size()
			}
		}
		return nil
	})
	return bytes
}
