// Package cli is the command line of the programs steady, starter and worker. It does not link the embedded server.
//
// Each command is one file with one constructor, which program.go lists. A command gets what it needs from the session.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/steadyhands/steadyhands/config"
	"github.com/steadyhands/steadyhands/event"
	"github.com/steadyhands/steadyhands/internal/cli/display"
)

// exitCode ends a command that has already said all there is to say.
type exitCode int

// The exit codes, beside 0.
const (
	exitError    exitCode = 1
	exitUsage    exitCode = 2
	exitStopped  exitCode = 3
	exitParked   exitCode = 4
	exitDetached exitCode = 130
)

func (c exitCode) Error() string { return fmt.Sprintf("exit code %d", int(c)) }

// exitFor returns the outcome of run, replay or wait for a conversation in this state.
func exitFor(state event.State) error {
	switch {
	case state == event.Finished:
		return nil
	case state == event.Error:
		return exitError
	case state.NeedsPerson():
		return exitParked
	}
	return exitStopped
}

// usageError is a mistake in the command line itself.
type usageError struct{ error }

func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

func asUsage(err error) error {
	if err == nil {
		return nil
	}
	return usageError{err}
}

// Main runs a program with the process's arguments, and exits.
func Main(program Program) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// A second Ctrl-C must end the process whatever it is doing.
	context.AfterFunc(ctx, stop)
	os.Exit(execute(ctx, program, os.Args[1:], config.Environ(), os.Stdin, os.Stdout, os.Stderr))
}

func execute(ctx context.Context, program Program, args []string, env map[string]string, stdin io.Reader, stdout, stderr io.Writer) int {
	s := &session{program: program, env: env, stdin: stdin, out: display.NewScreen(stdout, env), err: display.NewScreen(stderr, env)}
	root := program.command(s)
	root.SetArgs(append([]string{}, args...))
	root.SetOut(stdout)
	root.SetErr(stderr)
	cmd, err := root.ExecuteContextC(ctx)
	s.close()

	code, told := errors.AsType[exitCode](err)
	_, misused := errors.AsType[usageError](err)
	switch {
	case err == nil || told:
		return int(code)
	case ctx.Err() != nil:
		return int(exitDetached)
	}
	s.err.Linef("%s %s", s.err.Paint(display.Red, string(program)+":"), strings.TrimSpace(event.Plain(err.Error())))
	if misused || !s.begun {
		s.err.Linef("Usage: %s\nSee `%s --help`.", synopsis(cmd), cmd.CommandPath())
		return int(exitUsage)
	}
	return int(exitError)
}

func synopsis(cmd *cobra.Command) string {
	if cmd.HasSubCommands() {
		return cmd.CommandPath() + " COMMAND"
	}
	return cmd.UseLine()
}

// action is the work of a command.
type action func(ctx context.Context, args []string) error

// does makes an action a command's RunE. The action finds the configuration loaded.
func (s *session) does(work action) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		s.begun = true
		if err := s.load(); err != nil {
			return err
		}
		return work(cmd.Context(), args)
	}
}

// whereToFind says where a user gets an argument that they have left out.
var whereToFind = map[string]string{
	"ACTION": "; `status` shows the pending action and its number",
	"EVENT":  "; `logs` shows the events and their numbers",
	"HOW":    "; choose rewind, restart or stop",
}

// takes checks a command's arguments against their names, of which those in brackets may be left out.
func takes(names ...string) cobra.PositionalArgs {
	return func(_ *cobra.Command, args []string) error {
		switch {
		case len(args) > len(names):
			return fmt.Errorf("unexpected argument %q; put quotes around text that has spaces", event.Line(args[len(names)], 80))
		case len(args) < len(names) && !strings.HasPrefix(names[len(args)], "["):
			return fmt.Errorf("%s is missing%s", names[len(args)], whereToFind[names[len(args)]])
		}
		return nil
	}
}
