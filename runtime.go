package steadyhands

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"reflect"
	"slices"
	"sync"

	temporal "go.temporal.io/sdk/client"

	"github.com/steadyhands/steadyhands/client"
	"github.com/steadyhands/steadyhands/config"
	"github.com/steadyhands/steadyhands/event"
	"github.com/steadyhands/steadyhands/host"
	"github.com/steadyhands/steadyhands/store"
	"github.com/steadyhands/steadyhands/worker"
)

// runtime is what a conversation runs on. Each conversation has a folder, a task queue and a worker of its own. So it
// meets no worker that lacks its tools, agent or key, and no program takes up what another has left.
type runtime struct {
	config *config.Config
	client *client.Client
	worker *worker.Worker

	closers   []func() error
	releasing sync.Once
}

// connect completes the options and readies all that they ask for. The worker takes nothing until work is called.
func (r *runtime) connect(ctx context.Context, options *Options) (err error) {
	if err := options.check(); err != nil {
		return err
	}
	if r.config, err = configure(options.Config, options.LLM); err != nil {
		return err
	}
	folder := host.GuestOf(r.config.Home, options.ID)
	if !options.Remote {
		if err := r.occupy(folder, options); err != nil {
			return err
		}
	}
	r.client = &client.Client{TaskQueue: r.config.Worker.TaskQueue, Config: r.config}
	if r.client.Store, err = store.Open(ctx, r.config); err != nil {
		return err
	}
	if r.client.Temporal, err = r.dial(ctx, folder.Dir, options); err != nil || options.Remote {
		return err
	}
	return r.addWorker(ctx, r.client.Temporal, worker.Options{
		Tools: options.Tools, HostHome: folder.Dir, Trusted: options.Server != nil,
		ConfigOf: func(string) (*config.Config, bool, error) { return r.config, true, nil },
	})
}

func (o *Options) check() error {
	switch {
	case o.Server != nil && (o.Temporal != nil || o.Remote):
		return errors.New("a Server is for this conversation alone; leave out either it, or Temporal and Remote")
	case o.Remote && (len(o.Tools) > 0 || !reflect.ValueOf(o.LLM).IsZero()):
		return errors.New("a Remote conversation cannot use this program's Tools or LLM; give them to the workers, with Register")
	}
	return o.Settings.Validate()
}

// configure returns a configuration that is ours to change.
func configure(given *config.Config, model LLM) (_ *config.Config, err error) {
	if given == nil {
		if given, err = config.Load(config.Source{Env: config.Environ()}); err != nil {
			return nil, err
		}
	}
	if given.Home == "" {
		return nil, errors.New("the Config has no Home; get one from config.Load, or name a folder for local state")
	}
	cfg := *given
	if !reflect.ValueOf(model).IsZero() {
		cfg.LLM = model
	}
	return &cfg, nil
}

// occupy takes a conversation's folder, and fits the settings and the configuration to a worker in this process.
func (r *runtime) occupy(folder host.Guest, options *Options) error {
	if err := r.lock(folder); err != nil {
		return fmt.Errorf("opening conversation %s: %w", options.ID, err)
	}
	cfg, settings := r.config, &options.Settings
	if err := settings.ResolveFolder(); err != nil {
		return err
	}
	settings.Sandbox = cmp.Or(settings.Sandbox, cfg.Sandbox.Kind)
	cfg.Worker.TaskQueue = "steady-sdk-" + folder.Name()
	// In the home's own store, the background server would take the conversation for one that it has lost.
	if options.Server != nil && (cfg.Store.URL == "" || cfg.Store.URL == filepath.Join(cfg.Home, "store")) {
		cfg.Store.URL = folder.Store()
	}
	allow(cfg, *settings)
	return nil
}

// allow lets the worker do what this program asks, and no more: on an outside service others can reach its task queue.
func allow(cfg *config.Config, asked Settings) {
	if folder := asked.Folder(); folder != "" {
		cfg.Worker.WorkspaceRoots = slices.Concat(cfg.Worker.WorkspaceRoots, []string{folder})
	}
	cfg.Worker.AllowLocal = cfg.Worker.AllowLocal || asked.Sandbox == event.SandboxLocal
	cfg.Worker.AllowSecrets = slices.Concat(cfg.Worker.AllowSecrets, asked.Secrets)
	cfg.Sandbox.Mounts = slices.Concat(cfg.Sandbox.Mounts, asked.Mounts)
	cfg.Sandbox.Network = cmp.Or(asked.Network, cfg.Sandbox.Network)
}

func (r *runtime) lock(folder host.Guest) error {
	leave, err := folder.Occupy()
	if err == nil {
		r.closers = append(r.closers, leave)
	}
	return err
}

func (r *runtime) dial(ctx context.Context, dir string, options *Options) (temporal.Client, error) {
	if options.Temporal != nil {
		return options.Temporal, nil
	}
	if options.Server != nil {
		connection, stop, err := options.Server(ctx, filepath.Join(dir, "temporal"))
		if err == nil {
			r.closers = append(r.closers, stop)
		}
		return connection, err
	}
	outside, err := client.Outside(r.config)
	if err != nil {
		return nil, err
	}
	if outside.HostPort == "" {
		return nil, errors.New("no Temporal service is named; set Options.Server to embedded.Temporal, or Options.Temporal, or TEMPORAL_ADDRESS")
	}
	connection, err := client.Dial(ctx, outside)
	if err == nil {
		r.onRelease(connection.Close)
	}
	return connection, err
}

func (r *runtime) addWorker(ctx context.Context, connection temporal.Client, options worker.Options) (err error) {
	options.Config = r.config
	if r.worker, err = worker.New(ctx, connection, options); err == nil {
		r.onRelease(r.worker.Stop)
	}
	return err
}

func (r *runtime) work() error {
	if r.worker == nil {
		return nil
	}
	r.worker.Poll(r.client.TaskQueue)
	return r.worker.Start()
}

func (r *runtime) onRelease(closer func()) {
	r.closers = append(r.closers, func() error { closer(); return nil })
}

func (r *runtime) release() (err error) {
	r.releasing.Do(func() {
		for _, closer := range slices.Backward(r.closers) {
			err = errors.Join(err, closer())
		}
	})
	return err
}
