// Package server is the background process of a home: the embedded Temporal service with a worker beside it.
package server

import (
	"context"
	"fmt"

	"github.com/steadyhands/steadyhands/config"
	"github.com/steadyhands/steadyhands/embedded"
	"github.com/steadyhands/steadyhands/internal/daemon"
	"github.com/steadyhands/steadyhands/worker"
)

// Run serves until ctx is done.
func Run(ctx context.Context, cfg *config.Config, child daemon.Child) error {
	logger := worker.Logger(cfg.Log)
	service, err := embedded.Start(ctx, embedded.Options{Dir: daemon.Dir(cfg), UI: true, Logger: logger})
	if err != nil {
		return fmt.Errorf("starting the embedded Temporal server: %w", err)
	}
	defer service.Close()
	if err := service.Recover(ctx); err != nil {
		logger.Warn("Work in progress will go on only after its timeouts.", "error", err)
	}
	return worker.Run(ctx, worker.Options{
		Config: cfg, Temporal: service.ClientOptions(), Logger: logger, Trusted: true,
		// The file is read anew each time, so that a change to it needs no restart.
		ConfigOf: func(conversation string) (*config.Config, bool, error) {
			env, own := child.Env(conversation)
			loaded, err := config.Load(config.Source{Env: env})
			return loaded, own, err
		},
		Ready: func() { child.Ready(daemon.Info{Address: service.Address, UI: service.UI, Token: service.Token}) },
	})
}
