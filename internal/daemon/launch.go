package daemon

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/gofrs/flock"

	"github.com/steadyhands/steadyhands/config"
)

// The hidden arguments with which the program runs itself.
const (
	supervisorArgument = "__supervise"
	childArgument      = "__serve"
)

const lockPoll = 5 * time.Millisecond

// Main is the first call of a program that uses this package. If the process was started as the supervisor or the
// server, Main plays that part, with run as the server, and reports true; on a failure it exits.
func Main(run func(ctx context.Context, cfg *config.Config, child Child) error) bool {
	if len(os.Args) != 2 || (os.Args[1] != supervisorArgument && os.Args[1] != childArgument) {
		return false
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	cfg, err := config.Load(config.Source{Env: config.Environ()})
	switch {
	case err != nil:
		tell(parentLink(), reportOf(err))
	case os.Args[1] == supervisorArgument:
		err = superviseInBackground(ctx, cfg)
	default:
		err = Serve(ctx, cfg, func(ctx context.Context, child Child) error { return run(ctx, cfg, child) })
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	return true
}

// parentLink returns the descriptor that the starting process passed, and keeps it from programs that this one runs.
func parentLink() *os.File {
	const first = 3
	syscall.CloseOnExec(first)
	return os.NewFile(first, "link to the parent")
}

// tell sends a report to a process that may have lost interest.
func tell(link *os.File, r report) { _ = json.NewEncoder(link).Encode(r) }

func superviseInBackground(ctx context.Context, cfg *config.Config) error {
	starter := parentLink()
	err := supervise(ctx, cfg, nil, func() { _ = starter.Close() })
	if err != nil {
		tell(starter, reportOf(err))
	}
	return err
}

// launch starts a supervisor, unless another command has done so, and waits for its first server.
func launch(ctx context.Context, cfg *config.Config, program string) error {
	starter, err := acquire(ctx, cfg, starterLock)
	if err != nil {
		return err
	}
	defer starter.Close()
	probe := flock.New(inDir(cfg, supervisorLock))
	vacant, err := probe.TryLock()
	if err = errors.Join(err, probe.Close()); err != nil {
		return err
	}
	if !vacant {
		time.Sleep(lockPoll)
		return nil
	}
	outcome, link, err := os.Pipe()
	if err != nil {
		return err
	}
	defer outcome.Close()
	cmd := command(cfg, program, supervisorArgument, link)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := errors.Join(cmd.Start(), link.Close()); err != nil {
		return fmt.Errorf("start the background server: %w", err)
	}
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		_ = cmd.Wait()
	}()

	defer context.AfterFunc(ctx, func() { _ = outcome.Close() })()
	var failure report
	if json.NewDecoder(outcome).Decode(&failure) == nil {
		<-ended
		return errors.New(failure.Error)
	}
	if _, err := call(ctx, cfg, request{Verb: verbStatus}); !errors.Is(err, ErrNotRunning) {
		return err
	}
	return fmt.Errorf("the background server ended as it started; see %s, or run it in the foreground", LogFile(cfg))
}

// command prepares a run of the program in one of its hidden parts, with the settings of cfg.
func command(cfg *config.Config, program, part string, link *os.File) *exec.Cmd {
	cmd := exec.Command(program, part)
	cmd.Dir = cfg.Home
	cmd.ExtraFiles = []*os.File{link}
	env := map[string]string{}
	maps.Copy(env, cfg.Env)
	maps.Copy(env, cfg.Handover(nil))
	for name, value := range env {
		// Those point clients at a service; the server would take some of them for its own settings.
		if !strings.HasPrefix(name, "TEMPORAL_") && name != "PWD" {
			cmd.Env = append(cmd.Env, name+"="+value)
		}
	}
	return cmd
}

// acquire waits for one of the home's locks.
func acquire(ctx context.Context, cfg *config.Config, name string) (*flock.Flock, error) {
	if err := os.MkdirAll(Dir(cfg), 0o700); err != nil {
		return nil, fmt.Errorf("make the home; set STEADY_HOME to a folder that you can write: %w", err)
	}
	lock := flock.New(inDir(cfg, name))
	if _, err := lock.TryLockContext(ctx, lockPoll); err != nil {
		return nil, fmt.Errorf("wait for %s: %w", lock.Path(), err)
	}
	return lock, nil
}
