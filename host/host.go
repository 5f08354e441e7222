// Package host is the machine that holds conversations' sandboxes: their workspaces, the claims on users' folders,
// the order of writes and snapshots, and the limit on how many it takes.
package host

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/steadyhands/steadyhands/config"
	"github.com/steadyhands/steadyhands/event"
	"github.com/steadyhands/steadyhands/sandbox"
	"github.com/steadyhands/steadyhands/store"
)

// concurrentWarmUps is how many containers are started ahead of need at a time. In a burst the rest start on first use.
const concurrentWarmUps = 2

const idFile = "host-id"

// ErrFull means that the host works on as many conversations as it may.
var ErrFull = errors.New("waiting for room: the host is at its limit of sandboxes (worker.max_sandboxes)")

// RefusedError is a request that no retry can mend.
type RefusedError struct{ error }

func refusef(format string, args ...any) error { return &RefusedError{fmt.Errorf(format, args...)} }

// Host is this machine, as one home sees it.
type Host struct {
	id        string
	config    *config.Config
	sandboxes *sandbox.Manager
	warmUps   *semaphore.Weighted

	mu    sync.Mutex
	sites map[string]*Site
	swept time.Time
}

// Place says where and how a conversation works.
type Place struct {
	// ID is the root conversation, whose sandbox its delegates share.
	ID       string
	Settings event.Settings
	// Commit is where the clone of Settings.Repo started, once that is known.
	Commit string
	Config *config.Config
	// Files is the conversation's part of the store.
	Files store.FileStore
}

// New returns the host of a home. Its id is made on first use and lasts as long as the home.
func New(ctx context.Context, cfg *config.Config) (*Host, error) {
	home := store.NewLocal(cfg.Home)
	id, err := home.Read(ctx, idFile)
	if errors.Is(err, fs.ErrNotExist) {
		if err = home.Create(ctx, idFile, []byte(strings.ToLower(rand.Text()[:12])+"\n")); err == nil || errors.Is(err, fs.ErrExist) {
			id, err = home.Read(ctx, idFile)
		}
	}
	if err != nil {
		return nil, fmt.Errorf("reading the host's id: %w", err)
	}
	return &Host{
		id: strings.TrimSpace(string(id)), config: cfg, sandboxes: sandbox.NewManager(cfg.Home),
		warmUps: semaphore.NewWeighted(concurrentWarmUps), sites: map[string]*Site{},
	}, nil
}

// ID names the host in conversations' logs and in its task queue.
func (h *Host) ID() string { return h.id }

// Running counts the sandboxes that are up.
func (h *Host) Running() int { return h.sandboxes.Running() }

// Close lets go of everything. Commands go on in their sandboxes.
func (h *Host) Close() {
	h.mu.Lock()
	sites := h.sites
	h.sites = map[string]*Site{}
	h.mu.Unlock()
	for _, site := range sites {
		site.snapshots.close()
	}
	h.sandboxes.Close()
}

// Workspace returns where a conversation's copy is, if it works on one.
func (h *Host) Workspace(id string) string {
	return filepath.Join(h.workspacesDir(), event.SafeName(id))
}

func (h *Host) workspacesDir() string { return filepath.Join(h.config.Home, "workspaces") }

// markerFile names the write in progress in a conversation's workspace.
func (h *Host) markerFile(id string) string {
	return filepath.Join(h.config.Home, "writing", event.SafeName(id))
}

func (h *Host) spec(place Place) sandbox.Spec {
	workspace := place.Settings.Workspace
	if workspace == "" {
		workspace = h.Workspace(place.ID)
	}
	return sandbox.Spec{ID: place.ID, Workspace: workspace, Settings: place.Settings, Config: place.Config}
}
