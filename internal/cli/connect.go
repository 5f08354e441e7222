package cli

import (
	"cmp"
	"context"
	"os"
	"slices"
	"time"

	temporal "go.temporal.io/sdk/client"

	"github.com/steadyhands/steadyhands/client"
	"github.com/steadyhands/steadyhands/event"
	"github.com/steadyhands/steadyhands/internal/daemon"
	"github.com/steadyhands/steadyhands/store"
)

const (
	serverCheckInterval = time.Second
	dialTries           = 10
	dialPause           = 200 * time.Millisecond
	// unwatchedPace suits progress that goes to a file or a program, of which there may be many at once.
	unwatchedPace = 200 * time.Millisecond
	// workerPatience is how long an outside service may be silent before the user is told.
	workerPatience = 4 * time.Second
)

// ClientOptions returns the options that reach an embedded server.
func ClientOptions(server daemon.Info) temporal.Options {
	return temporal.Options{
		HostPort:          server.Address,
		Credentials:       temporal.NewAPIKeyStaticCredentials(server.Token),
		ConnectionOptions: temporal.ConnectionOptions{TLSDisabled: true},
	}
}

// chooseService decides between the home's embedded server and an outside service.
func (s *session) chooseService() (err error) {
	if s.outside, err = client.Outside(s.cfg); err != nil {
		return err
	}
	s.embedded = s.outside.HostPort == "" && s.program == Steady || daemon.Owns(s.cfg, s.outside.HostPort)
	return nil
}

// openStore gives the session a client that can read the store.
func (s *session) openStore(ctx context.Context) error {
	if s.client != nil {
		return nil
	}
	files, err := store.Open(ctx, s.cfg)
	if err != nil {
		return err
	}
	s.client = &client.Client{Store: files, TaskQueue: s.cfg.Worker.TaskQueue, Config: s.cfg, Embedded: s.embedded}
	if !s.err.Terminal {
		s.client.Pace = unwatchedPace
	}
	return nil
}

// connect gives the session a client that can do everything. It starts the embedded server if that is called for.
func (s *session) connect(ctx context.Context) error {
	if err := s.openStore(ctx); err != nil || s.client.Temporal != nil {
		return err
	}
	// The supervisor may name a server that is just dying. Asked again, it waits for the next.
	for try := 1; ; try++ {
		reached, err := s.dial(ctx)
		if err == nil || !reached || !s.embedded || try == dialTries || ctx.Err() != nil {
			return err
		}
		time.Sleep(dialPause)
	}
}

// dial connects to Temporal, and reports whether it got as far as having an address.
func (s *session) dial(ctx context.Context) (reached bool, err error) {
	options := s.outside
	if s.embedded {
		if s.server, err = s.ensureServer(ctx); err != nil {
			return false, err
		}
		options, s.client.Introduce = ClientOptions(s.server), s.introduce
	}
	s.client.Temporal, err = client.Dial(ctx, options)
	return true, err
}

func (s *session) ensureServer(ctx context.Context) (daemon.Info, error) {
	if s.program == Steady {
		return daemon.Ensure(ctx, s.cfg)
	}
	server, running, err := daemon.Find(ctx, s.cfg)
	if !running {
		return server, cmp.Or(err, daemon.ErrNotRunning)
	}
	return server, nil
}

// hasHadServer reports whether there is an embedded server for this program to bring back.
func (s *session) hasHadServer() bool {
	_, err := os.Stat(daemon.Dir(s.cfg))
	return s.embedded && s.program == Steady && err == nil
}

// reviveServer brings the embedded server back after a reboot, beside a command that has no need of it.
func (s *session) reviveServer(ctx context.Context) {
	if !s.hasHadServer() {
		return
	}
	s.background.Go(func() {
		if _, err := daemon.Ensure(ctx, s.cfg); err != nil && ctx.Err() == nil {
			s.notef("The background server is down: %v", err)
		}
	})
}

// keepServer brings the embedded server back whenever its supervisor is gone too, until ctx ends. One that was stopped
// on purpose is awaited instead. The keys went with the supervisor, so those of the conversation id are handed over again.
func (s *session) keepServer(ctx context.Context, id string) error {
	for awaiting := false; ; {
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(serverCheckInterval):
		}
		if !s.hasHadServer() {
			continue
		}
		_, running, err := daemon.Find(ctx, s.cfg)
		switch {
		case err != nil || running && !awaiting:
			continue
		case !running && daemon.Stopped(s.cfg):
			if !awaiting {
				s.notef("The background server was stopped; waiting for `steady server start`. Ctrl-C detaches.")
			}
			awaiting = true
			continue
		case !running:
			s.notef("The background server is gone; starting it again.")
		}
		awaiting = false
		if err := s.restartServer(ctx, id); err != nil && ctx.Err() == nil {
			return err
		}
	}
}

// stopIdleServer ends a server that this command started in vain.
func (s *session) stopIdleServer(ctx context.Context) {
	if !s.startedServer || s.client == nil || s.client.Temporal == nil {
		return
	}
	all, err := s.client.List(ctx)
	if err == nil && !slices.ContainsFunc(all, func(status event.Status) bool { return !status.State.Ended() }) {
		err = daemon.Stop(ctx, s.cfg)
	}
	if err != nil {
		s.notef("The background server was left running: %v", err)
	}
}

// expectWorker tells the user if an outside service stays silent. The caller calls heard when it has not.
func (s *session) expectWorker() (heard func() bool) {
	if s.embedded {
		return func() bool { return false }
	}
	return time.AfterFunc(workerPatience, func() {
		s.notef("No worker has answered yet. Check that one polls the task queue %q at %s; the conversation waits for it.",
			s.cfg.Worker.TaskQueue, cmp.Or(s.outside.HostPort, temporal.DefaultHostPort))
	}).Stop
}
