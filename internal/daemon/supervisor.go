package daemon

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"os"
	"runtime/debug"
	"time"

	"github.com/steadyhands/steadyhands/config"
	"github.com/steadyhands/steadyhands/internal/version"
)

const (
	// A server that lives for steadyAfter clears the record of crashes. The first few restarts come at once.
	steadyAfter  = 10 * time.Second
	freeRestarts = 3
	maxBackoff   = 30 * time.Second
	homeCheck    = 2 * time.Second
)

// A supervisor's fields belong to the goroutine of its loop.
type supervisor struct {
	cfg     *config.Config
	output  io.Writer
	log     *slog.Logger
	onReady func()

	build   version.Build
	envs    handover
	server  *process // nil between two runs
	started time.Time
	// ready and ended are the server's channels while they are worth waiting for.
	ready, ended <-chan struct{}
	restart      <-chan time.Time
	crashes      int
	everReady    bool
	waiting      []net.Conn
	stopping     []net.Conn
}

type caller struct {
	request
	conn net.Conn
}

// Supervise runs the home's server in the foreground and restarts it whenever it ends. It returns when ctx ends, Stop
// is called, the home is deleted or the first start fails. The log also goes to standard error.
func Supervise(ctx context.Context, cfg *config.Config) error {
	return supervise(ctx, cfg, os.Stderr, func() {})
}

func supervise(ctx context.Context, cfg *config.Config, echo io.Writer, onReady func()) error {
	s := &supervisor{cfg: cfg, onReady: onReady, envs: handover{}, output: &logFile{path: LogFile(cfg), limit: maxLogSize}}
	if echo != nil {
		s.output = io.MultiWriter(s.output, echo)
	}
	s.log = slog.New(slog.NewTextHandler(s.output, nil))
	if cfg.Log.Format == "json" {
		s.log = slog.New(slog.NewJSONHandler(s.output, nil))
	}
	err := s.own(ctx)
	for _, conn := range s.waiting {
		_ = conn.Close()
	}
	answer(s.stopping, report{})
	return err
}

// own holds the home's lock and socket while the loop runs.
func (s *supervisor) own(ctx context.Context) error {
	brief, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	lock, err := acquire(brief, s.cfg, supervisorLock)
	if errors.Is(err, context.DeadlineExceeded) {
		return fmt.Errorf("a server already runs for %s; end it with `steady server stop`", s.cfg.Home)
	} else if err != nil {
		return err
	}
	defer lock.Close()
	listener, err := listen(s.cfg)
	if err != nil {
		return fmt.Errorf("open the supervisor's socket: %w", err)
	}
	defer listener.Close()
	_ = os.Remove(inDir(s.cfg, stoppedFile))
	if s.build, err = version.Current(); err != nil {
		return err
	}
	path, err := os.Executable()
	if err != nil {
		return err
	}
	if err := keep(s.cfg, path); err != nil {
		return err
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	defer s.halt()
	return s.loop(ctx, accept(ctx, listener))
}

func (s *supervisor) loop(ctx context.Context, callers <-chan caller) error {
	socket, err := os.Stat(inDir(s.cfg, socketFile))
	if err != nil {
		return err
	}
	check := time.NewTicker(homeCheck)
	defer check.Stop()
	for err = s.start(); err == nil && len(s.stopping) == 0; {
		select {
		case <-ctx.Done():
			s.markStopped()
			return nil
		case <-check.C:
			if now, err := os.Stat(inDir(s.cfg, socketFile)); err != nil || !os.SameFile(socket, now) {
				return nil
			}
		case c := <-callers:
			err = s.serve(c)
		case <-s.ready:
			s.announce()
		case <-s.ended:
			err = s.crashed(s.server.cause)
		case <-s.restart:
			err = s.start()
		}
	}
	return err
}

func (s *supervisor) start() (err error) {
	s.started, s.restart = time.Now(), nil
	if s.server, err = spawn(s.cfg, s.build, s.envs, s.output); err != nil {
		return s.crashed(err)
	}
	s.ready, s.ended = s.server.ready, s.server.ended
	return nil
}

func (s *supervisor) announce() {
	s.log.Info("server ready", "pid", s.server.info.PID, "address", s.server.info.Address, "build", s.build.ID)
	answer(s.waiting, report{Ready: &s.server.info})
	s.ready, s.waiting = nil, nil
	if !s.everReady {
		s.everReady = true
		s.onReady()
		go debug.FreeOSMemory()
	}
}

// crashed plans the next start. It returns an error if no server has ever been ready.
func (s *supervisor) crashed(cause error) error {
	failed := s.server == nil || !closed(s.server.ready)
	s.server, s.ready, s.ended = nil, nil, nil
	s.log.Error("server ended", "cause", cause)
	if failed {
		cause = fmt.Errorf("the background server failed to start (its log is %s): %w", LogFile(s.cfg), cause)
		answer(s.waiting, reportOf(cause))
		s.waiting = nil
	}
	if !s.everReady {
		return cause
	}
	if time.Since(s.started) >= steadyAfter {
		s.crashes = 0
	}
	s.crashes++
	s.restart = time.After(backoff(s.crashes))
	return nil
}

func backoff(crashes int) time.Duration {
	if crashes <= freeRestarts {
		return 0
	}
	return min(50*time.Millisecond<<min(crashes-freeRestarts, 10), maxBackoff)
}

// markStopped tells attached commands to leave the server down.
func (s *supervisor) markStopped() {
	if err := os.WriteFile(inDir(s.cfg, stoppedFile), nil, 0o600); err != nil {
		s.log.Warn("an attached command may start the server again", "cause", err)
	}
}

// halt ends the server, if one runs.
func (s *supervisor) halt() {
	if s.server != nil {
		s.server.stop()
	}
	s.server, s.ready, s.ended = nil, nil, nil
}

func (s *supervisor) serve(c caller) error {
	switch c.Verb {
	case verbStatus:
		return s.status(c)
	case verbStop:
		s.markStopped()
		s.stopping = append(s.stopping, c.conn)
	case verbHand:
		s.envs.merge(c.Handover)
		if s.server != nil {
			s.server.hand(c.Handover)
		}
		answer([]net.Conn{c.conn}, report{})
	default:
		answer([]net.Conn{c.conn}, report{Error: "the background server is too old for this; end it with `steady server stop`"})
	}
	return nil
}

// status answers once a server is ready. A caller with a newer program gets a server of that one.
func (s *supervisor) status(c caller) error {
	if c.Program != nil && c.Program.Build.Supersedes(s.build) {
		if err := keep(s.cfg, c.Program.Path); err != nil {
			answer([]net.Conn{c.conn}, reportOf(err))
			return nil
		}
		s.log.Info("replacing the server", "old", s.build.ID, "new", c.Program.Build.ID)
		s.halt()
		s.build, s.crashes = c.Program.Build, 0
	}
	if s.server != nil && s.ready == nil && !closed(s.ended) {
		answer([]net.Conn{c.conn}, report{Ready: &s.server.info})
		return nil
	}
	s.waiting = append(s.waiting, c.conn)
	if s.server == nil {
		// Whoever asks may have mended the cause, and should not sit out the backoff.
		return s.start()
	}
	return nil
}

func answer(conns []net.Conn, r report) {
	for _, conn := range conns {
		_ = json.NewEncoder(conn).Encode(r)
		_ = conn.Close()
	}
}
