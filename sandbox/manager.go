package sandbox

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/steadyhands/steadyhands/config"
	"github.com/steadyhands/steadyhands/sandbox/runner/wire"
)

const startTimeout = 2 * time.Minute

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

// launch is a sandbox that is ready to be started.
type launch struct {
	setup    wire.Setup
	censuses []census
	start    func(ctx context.Context) (io.ReadWriteCloser, error)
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

// connect returns the link to a sandbox, which it starts if need be.
func (m *Manager) connect(ctx context.Context, spec Spec) (l *link, err error) {
	err = m.withSlot(ctx, spec.ID, func(s *slot) error {
		if !s.link.alive() {
			if err := ctx.Err(); err != nil {
				return err
			}
			if _, err := m.reattach(ctx, s, spec.Config); err != nil {
				return err
			}
		}
		if !s.link.alive() {
			if err := m.start(ctx, s, spec); err != nil {
				return err
			}
		}
		l = s.link
		return nil
	})
	return l, err
}

// reattach returns the link to a sandbox if that is running, or else nil.
func (m *Manager) reattach(ctx context.Context, s *slot, cfg *config.Config) (*link, error) {
	if s.link.alive() {
		return s.link, nil
	}
	record, found := m.readRecord(s.id)
	if !found {
		return nil, nil
	}
	where, err := m.placeOf(ctx, record, cfg)
	if err != nil {
		return nil, err
	}
	// A runner that is dying still lets a worker attach. The second try finds it gone.
	for range 2 {
		var stream io.ReadWriteCloser
		if stream, err = where.attach(ctx, s.id); err == nil && stream != nil {
			err = m.adopt(ctx, s, stream, record)
		}
		if err == nil && stream != nil {
			return s.link, nil
		}
		if err == nil || ctx.Err() != nil {
			return nil, err
		}
		if errors.Is(err, context.DeadlineExceeded) { // it runs, and is deaf
			return nil, where.remove(ctx, s.id)
		}
	}
	return nil, err
}

func (m *Manager) adopt(ctx context.Context, s *slot, stream io.ReadWriteCloser, r record) error {
	l, err := greet(ctx, stream, r)
	if err != nil {
		return err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if s.link = l; m.closed {
		l.close(errDetached)
		return errDetached
	}
	return nil
}

func (m *Manager) start(ctx context.Context, s *slot, spec Spec) error {
	if err := validate(spec); err != nil {
		return err
	}
	if err := m.folders(spec.ID).create(); err != nil {
		return err
	}
	// What a sandbox that died has left must not pass for the user's own in the next census.
	if err := m.clear(ctx, s, spec.Config); err != nil {
		return err
	}
	plan := m.planContainer
	if spec.local() {
		plan = m.planLocal
	}
	launch, err := plan(ctx, spec)
	if err != nil {
		return err
	}
	r := record{ID: spec.ID, Local: spec.local(), Engine: engineHost(spec.Config), Setup: launch.setup, Censuses: launch.censuses}
	if err := m.writeRecord(r); err != nil {
		return err
	}
	// A start that was cut short could leave a container that appears after the Stop that was meant to remove it.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), startTimeout)
	defer cancel()
	stream, err := launch.start(ctx)
	if err == nil {
		err = m.adopt(ctx, s, stream, r)
	}
	if err != nil {
		return errors.Join(fmt.Errorf("start the sandbox: %w", err), m.clear(ctx, s, spec.Config))
	}
	return nil
}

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

// RemoveAll also removes read-only folders, such as Go's module cache, and follows no link out of dir.
func RemoveAll(dir string) error {
	if os.RemoveAll(dir) == nil {
		return nil
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	_ = fs.WalkDir(root.FS(), ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = root.Chmod(path, 0o700) // the removal below names what is left
		}
		return nil
	})
	return os.RemoveAll(dir)
}

// digest is a short name for some values.
func digest(values ...string) string {
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%q", values)))[:16]
}
