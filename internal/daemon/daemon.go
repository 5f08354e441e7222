// Package daemon keeps one background server running for each home.
//
// A supervisor holds the home's lock and socket, and remembers the environments that callers hand over. Its child is
// the server, which it restarts after a crash and swaps for a newer build. What the child runs is up to the program.
package daemon

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/steadyhands/steadyhands/config"
	"github.com/steadyhands/steadyhands/internal/version"
)

// patience bounds every wait for another process.
const patience = 2 * time.Minute

// Info describes a running server.
type Info struct {
	// PID is the server's, not its supervisor's.
	PID     int    `json:"pid"`
	Address string `json:"address"`
	UI      string `json:"ui"`
	Token   string `json:"-"`
	Build   string `json:"-"`
}

// ErrNotRunning says that the home has no supervisor.
var ErrNotRunning = errors.New("the background server is not running; start it with `steady server start`")

// The files in Dir.
const (
	socketFile     = "socket"
	programFile    = "steady"
	addressesFile  = "addresses"
	stoppedFile    = "stopped"
	starterLock    = "starter.lock"
	supervisorLock = "supervisor.lock"
	childLock      = "server.lock"
)

// Dir returns the owner-only folder of the home's server.
func Dir(cfg *config.Config) string { return filepath.Join(cfg.Home, "server") }

// LogFile returns the path of the server's log.
func LogFile(cfg *config.Config) string { return inDir(cfg, "server.log") }

func inDir(cfg *config.Config, name string) string { return filepath.Join(Dir(cfg), name) }

// Ensure returns the home's server once it is ready. It starts one if there is none, and replaces one of an older
// build. The program must call Main first.
func Ensure(ctx context.Context, cfg *config.Config) (Info, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	path, err := os.Executable()
	if err != nil {
		return Info{}, err
	}
	build, err := version.Current()
	if err != nil {
		return Info{}, fmt.Errorf("read this program: %w", err)
	}
	ask := request{Verb: verbStatus, Program: &program{path, build}}
	for {
		info, err := call(ctx, cfg, ask)
		if !errors.Is(err, ErrNotRunning) {
			return info, err
		}
		if err := launch(ctx, cfg, path); err != nil {
			return Info{}, err
		}
	}
}

// Find returns the home's server if there is one; it waits for one that is starting.
func Find(ctx context.Context, cfg *config.Config) (Info, bool, error) {
	info, err := call(ctx, cfg, request{Verb: verbStatus})
	if errors.Is(err, ErrNotRunning) {
		return Info{}, false, nil
	}
	return info, err == nil, err
}

// Stop ends the home's server and supervisor, if there are any, and returns when they are gone.
func Stop(ctx context.Context, cfg *config.Config) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	if _, err := os.Stat(Dir(cfg)); errors.Is(err, os.ErrNotExist) {
		return nil
	}
	// Holding this lock keeps other commands from starting a new server while the old one is awaited.
	starter, err := acquire(ctx, cfg, starterLock)
	if err != nil {
		return err
	}
	defer starter.Close()
	if _, err := call(ctx, cfg, request{Verb: verbStop}); err != nil && !errors.Is(err, ErrNotRunning) {
		return err
	}
	orphan, err := acquire(ctx, cfg, childLock)
	if err != nil {
		return err
	}
	return orphan.Close()
}

// Stopped reports whether the home's last server was told to end, by Stop or a signal, and none has started since.
func Stopped(cfg *config.Config) bool {
	_, err := os.Stat(inDir(cfg, stoppedFile))
	return err == nil
}

// Hand gives the worker the environment of a conversation, or with "" the one for conversations that have none of
// their own. The worker sees it before Hand returns. It outlasts crashes of the worker and is never written to disk.
func Hand(ctx context.Context, cfg *config.Config, conversation string, env map[string]string) error {
	_, err := call(ctx, cfg, request{Verb: verbHand, Handover: handover{conversation: env}})
	return err
}

// Forget drops what Hand gave for a conversation.
func Forget(ctx context.Context, cfg *config.Config, conversation string) error {
	if err := Hand(ctx, cfg, conversation, nil); !errors.Is(err, ErrNotRunning) {
		return err
	}
	return nil
}

// Owns reports whether address is or was that of the home's server, whether or not it runs now.
func Owns(cfg *config.Config, address string) bool {
	known, err := os.ReadFile(inDir(cfg, addressesFile))
	return err == nil && slices.Contains(strings.Fields(string(known)), strings.Replace(address, "localhost:", "127.0.0.1:", 1))
}

func recordAddress(cfg *config.Config, address string) error {
	if Owns(cfg, address) {
		return nil
	}
	file, err := os.OpenFile(inDir(cfg, addressesFile), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintln(file, address)
	return errors.Join(err, file.Close())
}
