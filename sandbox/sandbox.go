// Package sandbox runs an agent's commands in a Docker container or on the host. In both, a runner owns the commands
// and their journal, so that a command runs once whatever happens to the worker.
package sandbox

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/steadyhands/steadyhands/config"
	"github.com/steadyhands/steadyhands/event"
	"github.com/steadyhands/steadyhands/sandbox/runner/files"
	"github.com/steadyhands/steadyhands/sandbox/runner/wire"
)

// Spec says which sandbox is meant, and how it is made.
type Spec struct {
	// ID is that of the root conversation.
	ID string
	// Workspace is an absolute path on the host.
	Workspace string
	// Settings gives Sandbox, Image, Setup, Network, Mounts and Env.
	Settings event.Settings
	Config   *config.Config
}

func (s Spec) local() bool { return s.Settings.Sandbox == event.SandboxLocal }

// Command is a script to start, or a job to wait for or feed.
type Command = wire.Command

// CommandResult is what came of a Command.
type CommandResult = wire.Result

// SetupError is a fault that no retry can mend. All other errors of this package are worth a retry.
type SetupError struct{ Err error }

func (e *SetupError) Error() string { return e.Err.Error() }
func (e *SetupError) Unwrap() error { return e.Err }

func setupErrorf(format string, args ...any) error { return &SetupError{fmt.Errorf(format, args...)} }

// Sandbox is a handle on one conversation's sandbox, which starts when it is first needed. It is safe for
// concurrent use.
type Sandbox struct {
	manager *Manager
	spec    Spec
}

// Start starts the sandbox ahead of its first use, or reattaches to it.
func (s *Sandbox) Start(ctx context.Context) error {
	_, err := s.manager.connect(ctx, s.spec)
	return err
}

// Workspace returns the workspace's path as commands see it.
func (s *Sandbox) Workspace() string {
	if s.spec.local() {
		return s.spec.Workspace
	}
	return insideWorkspace
}

// Outputs returns a folder that the worker writes and that commands in a container can only read.
func (s *Sandbox) Outputs(conversation string) (host, inside string) {
	name := event.SafeName(conversation)
	host = filepath.Join(s.manager.folders(s.spec.ID).outputs, name)
	_ = os.MkdirAll(host, 0o700) // whoever writes there learns of a failure
	if s.spec.local() {
		return host, host
	}
	return host, insideOutputs + "/" + name
}

// Run carries out a command. onOutput, which may be nil, gets the lines of a slow one as they come. Cancelling ctx
// only detaches: the same Key reattaches, or collects the result.
func (s *Sandbox) Run(ctx context.Context, command Command, onOutput func(string)) (CommandResult, error) {
	if command.Key == "" {
		return CommandResult{}, setupErrorf("a command needs a key")
	}
	reply, err := s.request(ctx, wire.Request{Op: wire.OpRun, Command: command}, onOutput)
	return reply.Result, err
}

// Files views, edits or searches files inside the sandbox. Relative paths start at the shell's directory.
func (s *Sandbox) Files(ctx context.Context, key, shell string, secrets map[string]string, request files.Request) (files.Response, error) {
	command := Command{Key: key, Shell: shell, Secrets: secrets}
	reply, err := s.request(ctx, wire.Request{Op: wire.OpFiles, Command: command, Files: &request}, nil)
	if err != nil {
		return files.Response{}, err
	}
	if reply.Files == nil {
		return files.Response{}, errors.New("the runner's reply is empty")
	}
	return *reply.Files, nil
}

// Interrupt ends one shell's commands and jobs, so that a Run that waits for them returns. It starts no sandbox.
func (s *Sandbox) Interrupt(ctx context.Context, shell string) error {
	return s.manager.withSlot(ctx, s.spec.ID, func(slot *slot) error {
		link, err := s.manager.reattach(ctx, slot, s.spec.Config)
		if link != nil {
			_, err = link.request(ctx, wire.Request{Op: wire.OpInterrupt, Command: Command{Shell: shell}}, nil)
		}
		return err
	})
}

// reconnects is how often a request is sent again at once, before the caller's slower retries take over.
const reconnects = 2

func (s *Sandbox) request(ctx context.Context, request wire.Request, onOutput func(string)) (wire.Reply, error) {
	key := request.Command.Key
	for attempt := 0; ; attempt++ {
		link, err := s.manager.connect(ctx, s.spec)
		if err != nil {
			return wire.Reply{}, err
		}
		request.Command.Key = journalKey(key)
		reply, err := link.request(ctx, request, onOutput)
		if err == nil && reply.Exiting {
			link.lose(errors.New("its runner is exiting"))
			err = context.Cause(link.ended)
		}
		if err == nil {
			var notes []string
			notes, err = disarmTop(ctx, link.censuses)
			reply.Result.Notes = append(reply.Result.Notes, notes...)
		}
		if !errors.Is(err, errLost) || attempt == reconnects {
			return reply, err
		}
	}
}
