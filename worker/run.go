package worker

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"
	"go.temporal.io/sdk/log"
	sdk "go.temporal.io/sdk/worker"

	"github.com/steadyhands/steadyhands/client"
	"github.com/steadyhands/steadyhands/config"
)

// cachedWorkflows bounds the memory of conversations that wait. One that drops out is replayed when it wakes.
const cachedWorkflows = 320

// Run is a whole worker process: it connects, serves its metrics and health, and works until ctx is done.
func Run(ctx context.Context, options Options) error {
	cfg := options.Config
	options.Logger = cmp.Or(options.Logger, Logger(cfg.Log))
	options.Temporal.Logger = log.NewStructuredLogger(options.Logger)
	if err := os.MkdirAll(cfg.Home, 0o700); err != nil {
		return err
	}
	// Two workers of one home would each take the other's sandboxes for their own.
	lock := flock.New(filepath.Join(cfg.Home, "worker.lock"))
	if locked, err := lock.TryLock(); !locked {
		return cmp.Or(err, fmt.Errorf("another worker uses the home %s; stop it, or give this one another STEADY_HOME", cfg.Home))
	}
	defer lock.Close()
	telemetry, err := observe(ctx, cfg, &options.Temporal)
	if err != nil {
		return err
	}
	defer telemetry.close()
	connection, err := client.Dial(ctx, options.Temporal)
	if err != nil {
		return err
	}
	defer connection.Close()
	sdk.SetStickyWorkflowCacheSize(cachedWorkflows)
	w, err := New(ctx, connection, options)
	if err != nil {
		return err
	}
	defer w.Stop()
	w.Poll(cfg.Worker.TaskQueue)
	if err := w.Start(); err != nil {
		return err
	}
	if err := telemetry.serve(ctx, w); err != nil {
		return err
	}
	options.Logger.Info("The worker is ready.", "task_queue", cfg.Worker.TaskQueue, "host", w.host.ID())
	if options.Ready != nil {
		options.Ready()
	}
	<-ctx.Done()
	return nil
}

// Logger writes structured logs to standard error.
func Logger(settings config.Log) *slog.Logger {
	var level slog.Level
	_ = level.UnmarshalText([]byte(settings.Level)) // checked when the configuration was read
	options := &slog.HandlerOptions{Level: level}
	if settings.Format == "json" {
		return slog.New(slog.NewJSONHandler(os.Stderr, options))
	}
	return slog.New(slog.NewTextHandler(os.Stderr, options))
}
