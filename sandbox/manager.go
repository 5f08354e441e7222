package sandbox

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"path/filepath"
	"sync"

	"github.com/steadyhands/steadyhands/config"
)

// Manager keeps the sandboxes of one home. It is safe for concurrent use.
type Manager struct {
	home string

	mu      sync.Mutex
	slots   map[string]*slot
	engines map[string]*engine
	closed  bool
}

// NewManager returns the Manager of a home.
func NewManager(home string) *Manager {
	if absolute, err := filepath.Abs(home); err == nil {
		home = absolute
	}
	return &Manager{home: home, slots: map[string]*slot{}, engines: map[string]*engine{}}
}

// place is where a runner runs.
type place interface {
	// attach returns a stream to the runner, or nil if there is none.
	attach(ctx context.Context, id string) (io.ReadWriteCloser, error)
	// remove ends the runner if it can, and clears away what it leaves.
	remove(ctx context.Context, id string) error
}

// slot orders the starts and stops of one sandbox. It exists only while it is in use or holds a link.
type slot struct {
	id    string
	turn  chan struct{}
	users int
	link  *link
}

func (m *Manager) withSlot(ctx context.Context, id string, use func(*slot) error) error {
	m.mu.Lock()
	if m.slots[id] == nil {
		m.slots[id] = &slot{id: id, turn: make(chan struct{}, 1)}
	}
	s := m.slots[id]
	s.users++
	m.mu.Unlock()
	defer func() {
		m.mu.Lock()
		defer m.mu.Unlock()
		if s.users--; s.users == 0 && !s.link.alive() {
			delete(m.slots, id)
		}
	}()
	select {
	case s.turn <- struct{}{}:
		defer func() { <-s.turn }()
		return use(s)
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Prepare checks the Spec and, for Docker, picks, pulls and sets up the image. It starts no sandbox. The image that
// it returns is the one before setup: keep it in Settings.Image, so that the choice lasts.
func (m *Manager) Prepare(ctx context.Context, spec Spec, progress func(line string)) (image string, err error) {
	if progress == nil {
		progress = func(string) {}
	}
	if err := validate(spec); err != nil {
		return "", err
	}
	if spec.local() {
		_, err := m.runner(ctx, hostPlatform, progress)
		return "", err
	}
	e, err := m.engine(ctx, spec.Config)
	if err != nil {
		return "", unreachable(ctx, err)
	}
	if spec.Settings.Image, err = chooseImage(spec); err != nil {
		return "", err
	}
	if _, err := e.readyImage(ctx, spec, progress); err != nil {
		return "", unreachable(ctx, err)
	}
	_, err = m.runner(ctx, e.platform, progress)
	return spec.Settings.Image, err
}

// Open returns the sandbox of a Spec, without starting it. Handles with one ID share one sandbox.
func (m *Manager) Open(spec Spec) *Sandbox { return &Sandbox{manager: m, spec: spec} }

func (m *Manager) placeOf(ctx context.Context, r record, cfg *config.Config) (place, error) {
	if r.Local {
		return host{m}, nil
	}
	return m.engineAt(ctx, r.Engine, cfg)
}

// Running counts the sandboxes of this home that have been started and not stopped, by any worker.
func (m *Manager) Running() int { return len(m.records()) }

// Close detaches from all sandboxes. Their commands go on.
func (m *Manager) Close() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.closed = true
	for _, s := range m.slots {
		if s.link != nil {
			s.link.close(errDetached)
		}
	}
	for _, e := range m.engines {
		_ = e.Close() // it only drops idle connections
	}
}

// digest is a short name for some values.
func digest(values ...string) string {
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%q", values)))[:16]
}
