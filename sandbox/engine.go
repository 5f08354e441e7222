package sandbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"github.com/containerd/errdefs"
	"github.com/docker/docker/api/types/network"
	"github.com/docker/docker/client"

	"github.com/steadyhands/steadyhands/config"
)

const (
	networkNone    = "none"
	networkBridge  = "bridge"
	enginePatience = 10 * time.Second
)

// engine is a Docker engine, with what is known of it.
type engine struct {
	*client.Client
	manager  *Manager
	platform platform
	version  string
	// rootless engines map the container's root to the caller.
	rootless                               bool
	bridged, limitsMemory, limitsProcesses bool
}

func (m *Manager) engine(ctx context.Context, cfg *config.Config) (*engine, error) {
	return m.engineAt(ctx, engineHost(cfg), cfg)
}

func (m *Manager) engineAt(ctx context.Context, host string, cfg *config.Config) (*engine, error) {
	m.mu.Lock()
	e := m.engines[host]
	m.mu.Unlock()
	if e != nil {
		return e, nil
	}
	e, err := dialEngine(ctx, host, cfg)
	if err != nil {
		return nil, err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if first := m.engines[host]; first != nil {
		return first, e.Close()
	}
	e.manager, m.engines[host] = m, e
	return e, nil
}

// engineError says that an engine did not answer.
type engineError struct {
	host  string
	cause error
}

func (e *engineError) Error() string {
	return fmt.Sprintf("cannot reach Docker at %s: %v", e.host, e.cause)
}
func (e *engineError) Unwrap() error { return e.cause }

func dialEngine(ctx context.Context, host string, cfg *config.Config) (*engine, error) {
	options := []client.Opt{client.WithHost(host), client.WithAPIVersionNegotiation()}
	if dir := cfg.Env["DOCKER_CERT_PATH"]; dir != "" {
		options = append(options, client.WithTLSClientConfig(filepath.Join(dir, "ca.pem"), filepath.Join(dir, "cert.pem"), filepath.Join(dir, "key.pem")))
	}
	api, err := client.NewClientWithOpts(options...)
	if err != nil {
		return nil, &engineError{host, err}
	}
	ctx, cancel := context.WithTimeout(ctx, enginePatience)
	defer cancel()
	info, err := api.Info(ctx)
	if err != nil {
		return nil, errors.Join(&engineError{host, err}, api.Close())
	}
	_, err = api.NetworkInspect(ctx, networkBridge, network.InspectOptions{})
	arch := cmp.Or(map[string]string{"x86_64": "amd64", "aarch64": "arm64"}[info.Architecture], info.Architecture)
	return &engine{
		Client: api, platform: platform{"linux", arch}, version: info.ServerVersion,
		rootless: slices.Contains(info.SecurityOptions, "name=rootless"),
		bridged:  !errdefs.IsNotFound(err), limitsMemory: info.MemoryLimit, limitsProcesses: info.PidsLimit,
	}, nil
}

// ErrNoEngine marks the SetupError which says that Docker does not answer.
var ErrNoEngine = errors.New("start Docker or set DOCKER_HOST; or run commands on this machine, with --sandbox local")

// unreachable turns a missing engine into a SetupError, for the time before a conversation has begun.
func unreachable(ctx context.Context, err error) error {
	if _, silent := errors.AsType[*engineError](err); ctx.Err() == nil && (silent || client.IsErrConnectionFailed(err)) {
		return setupErrorf("%w; %w", err, ErrNoEngine)
	}
	return err
}

// Check returns the version of the Docker engine.
func Check(ctx context.Context, cfg *config.Config) (string, error) {
	e, err := dialEngine(ctx, engineHost(cfg), cfg)
	if err != nil {
		return "", unreachable(ctx, err)
	}
	return e.version, e.Close()
}
