package host

import (
	"context"
	"maps"
	"slices"
)

// RestAll stops the sandboxes that have no live process, for a worker that may not be back soon.
func (h *Host) RestAll(ctx context.Context) {
	h.mu.Lock()
	sites := slices.Collect(maps.Values(h.sites))
	h.mu.Unlock()
	for _, site := range sites {
		site.snapshots.close()
		_ = h.sandboxes.Rest(ctx, site.spec) // the next worker here sweeps what is left
	}
}
