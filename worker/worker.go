// Package worker assembles a Temporal worker that runs conversations: the workflows, the activities, the store
// and this machine as a host of sandboxes.
package worker

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"sync"
	"time"

	temporal "go.temporal.io/sdk/client"
	sdk "go.temporal.io/sdk/worker"

	"github.com/steadyhands/steadyhands/activities"
	"github.com/steadyhands/steadyhands/config"
	"github.com/steadyhands/steadyhands/host"
	"github.com/steadyhands/steadyhands/store"
	"github.com/steadyhands/steadyhands/tools"
	"github.com/steadyhands/steadyhands/workflows"
)

const (
	// drainTime is how long model calls and external tools get to finish at shutdown. Commands need none.
	drainTime = 5 * time.Second
	// maxActivities is far above any real load, since an activity mostly waits for a model or a command.
	maxActivities = 10_000
)

// Options says what a worker runs on.
type Options struct {
	Config *config.Config
	// Temporal says how to reach the service. Only Run uses it.
	Temporal temporal.Options
	// Logger is by default the one that the configuration describes.
	Logger *slog.Logger
	// Tools, Trusted and ConfigOf are described at activities.Options.
	Tools    []tools.Tool
	Trusted  bool
	ConfigOf func(conversation string) (cfg *config.Config, own bool, err error)
	// HostHome, if set, is the folder for the sandboxes and workspaces of a worker inside somebody's program, which
	// keeps them apart from the home's own. Such a worker may not be back soon, so Stop also stops idle sandboxes.
	HostHome string
	// Ready, if set, is called once Run's worker polls.
	Ready func()
}

// Worker is Steadyhands' share of a process.
type Worker struct {
	activities *activities.Activities
	connection temporal.Client
	host       *host.Host
	guest      bool

	workers     []sdk.Worker
	stopTidying context.CancelFunc
	tidying     sync.WaitGroup
}

// New makes a worker that polls nothing yet. Give it a task queue with Poll or Register, and then call Start.
func New(ctx context.Context, connection temporal.Client, options Options) (*Worker, error) {
	files, err := store.Open(ctx, options.Config)
	if err != nil {
		return nil, err
	}
	ofHost := *options.Config
	ofHost.Home = cmp.Or(options.HostHome, ofHost.Home)
	machine, err := host.New(ctx, &ofHost)
	if err != nil {
		return nil, err
	}
	w := &Worker{connection: connection, host: machine, guest: options.HostHome != "", activities: activities.New(activities.Options{
		Config: options.Config, Temporal: connection, Store: files, Host: machine, Logger: cmp.Or(options.Logger, Logger(options.Config.Log)),
		Tools: options.Tools, Trusted: options.Trusted, ConfigOf: options.ConfigOf,
	})}
	own := SDKOptions()
	own.DisableWorkflowWorker = true
	hostWorker := sdk.New(connection, activities.QueueOf(machine.ID()), own)
	w.activities.Register(hostWorker)
	w.workers = []sdk.Worker{hostWorker}
	return w, nil
}

// SDKOptions are the options of a Temporal worker that conversations run best under.
func SDKOptions() sdk.Options {
	return sdk.Options{
		MaxConcurrentActivityExecutionSize: maxActivities,
		// A workflow task that finds no poller is written to the database, and read and deleted again.
		MaxConcurrentWorkflowTaskPollers: 16,
		MaxHeartbeatThrottleInterval:     activities.HeartbeatInterval * 2 / 3,
		StickyScheduleToStartTimeout:     2 * time.Second,
		WorkerStopTimeout:                drainTime,
		// A loaded machine can hold a workflow task up for longer than the stock second.
		DeadlockDetectionTimeout: 10 * time.Second,
	}
}

// Register adds the workflows and activities to a Temporal worker of the caller's, who starts and stops it.
func (w *Worker) Register(registry sdk.Registry) {
	workflows.Register(registry)
	w.activities.Register(registry)
}

// Poll makes the worker take conversations from a task queue.
func (w *Worker) Poll(taskQueue string) {
	worker := sdk.New(w.connection, taskQueue, SDKOptions())
	w.Register(worker)
	w.workers = append(w.workers, worker)
}

// Start begins to poll, and to tidy up after conversations that wait or are gone.
func (w *Worker) Start() error {
	ctx, cancel := context.WithCancel(context.Background())
	w.stopTidying = cancel
	for _, worker := range w.workers {
		if err := worker.Start(); err != nil {
			return fmt.Errorf("starting the worker: %w; check the namespace and this worker's rights in it", err)
		}
	}
	w.tidying.Go(func() { w.activities.Tidy(ctx) })
	return nil
}

// Stop drains the worker. Commands go on in their sandboxes, for the next worker of this home to reattach to.
func (w *Worker) Stop() {
	if w.stopTidying != nil {
		w.stopTidying()
	}
	for _, worker := range w.workers {
		w.tidying.Go(worker.Stop)
	}
	w.tidying.Wait()
	w.activities.Close()
	if w.guest {
		ctx, cancel := context.WithTimeout(context.Background(), drainTime)
		defer cancel()
		w.host.RestAll(ctx)
	}
	w.host.Close()
}
