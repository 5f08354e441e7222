package host

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// IDs returns the safe names of the conversations that hold anything on this host.
func (h *Host) IDs() (names []string) {
	for _, dir := range []string{"workspaces", "sandboxes/state"} {
		entries, _ := os.ReadDir(filepath.Join(h.config.Home, dir)) // it is missing until its first use
		for _, entry := range entries {
			if entry.IsDir() {
				names = append(names, strings.TrimSuffix(entry.Name(), scaffoldSuffix))
			}
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}
