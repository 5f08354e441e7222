package client

import (
	"context"
	"fmt"
	"log/slog"
	"time"

	temporal "go.temporal.io/sdk/client"
	"go.temporal.io/sdk/contrib/envconfig"
	"go.temporal.io/sdk/log"

	"github.com/steadyhands/steadyhands/config"
)

const dialTimeout = 4 * time.Second

type environment map[string]string

func (e environment) LookupEnv(name string) (string, bool) {
	value, ok := e[name]
	return value, ok
}

func (e environment) Environ() []string {
	pairs := make([]string, 0, len(e))
	for name, value := range e {
		pairs = append(pairs, name+"="+value)
	}
	return pairs
}

// Outside reads Temporal's own environment configuration and profiles. HostPort is empty where they name no service.
func Outside(cfg *config.Config) (temporal.Options, error) {
	options, err := envconfig.LoadClientOptions(envconfig.LoadClientOptionsRequest{EnvLookup: environment(cfg.Env)})
	if err != nil {
		return options, fmt.Errorf("reading Temporal's configuration (TEMPORAL_* and temporal.toml): %w", err)
	}
	return options, nil
}

// Dial connects to Temporal, and says within seconds if it cannot.
func Dial(ctx context.Context, options temporal.Options) (temporal.Client, error) {
	if options.Logger == nil {
		options.Logger = log.NewStructuredLogger(slog.New(slog.DiscardHandler))
	}
	if options.HostPort == "" {
		options.HostPort = temporal.DefaultHostPort
	}
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	connection, err := temporal.DialContext(ctx, options)
	if err != nil {
		return nil, fmt.Errorf("cannot reach Temporal at %s: %w; check that it runs, and TEMPORAL_ADDRESS, TEMPORAL_API_KEY and the TLS settings",
			options.HostPort, err)
	}
	return connection, nil
}
