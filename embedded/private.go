package embedded

import (
	"context"
	"errors"

	"go.temporal.io/sdk/client"
)

// Temporal starts a service in dir for the workers of this process, and connects to it. It is the value for
// steadyhands.Options.Server.
func Temporal(ctx context.Context, dir string) (connection client.Client, stop func() error, err error) {
	server, err := Start(ctx, Options{Dir: dir})
	if err != nil {
		return nil, nil, err
	}
	_ = server.Recover(ctx) // what is not handed back now comes back when it times out
	if connection, err = server.Dial(ctx); err != nil {
		return nil, nil, errors.Join(err, server.Close())
	}
	return connection, func() error {
		connection.Close()
		return server.Close()
	}, nil
}
