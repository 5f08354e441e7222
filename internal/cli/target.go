package cli

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/steadyhands/steadyhands/event"
	"github.com/steadyhands/steadyhands/store"
)

// need is what a command wants of the session's client.
type need int

const (
	needsStore need = iota
	needsTemporal
)

// targetAction is the work of a command on one conversation. Its arguments are those after the id.
type targetAction func(ctx context.Context, id string, args []string) error

// target makes cmd act on the conversation that its first argument names, or --last. The names of its arguments are
// read from cmd.Use.
func (s *session) target(cmd *cobra.Command, needs need, work targetAction) *cobra.Command {
	names := strings.Fields(cmd.Use)[1:]
	last := cmd.Flags().Bool("last", false, "in place of ID, the conversation that was started last")
	s.jsonFlag(cmd)
	check := cmd.Args
	cmd.Args = func(cmd *cobra.Command, args []string) error {
		if *last {
			args = slices.Concat([]string{"--last"}, args)
		} else if len(args) == 0 || args[0] == "" {
			return errors.New("ID is missing; name a conversation, or give --last")
		}
		if err := takes(names...)(cmd, args); err != nil || check == nil {
			return err
		}
		return check(cmd, args[1:])
	}
	cmd.ValidArgsFunction = func(cmd *cobra.Command, args []string, _ string) ([]cobra.Completion, cobra.ShellCompDirective) {
		if len(args) > 0 || *last {
			return strings.Fields(cmd.Annotations[choices]), cobra.ShellCompDirectiveNoFileComp
		}
		return s.completeIDs(cmd.Context()), cobra.ShellCompDirectiveNoFileComp
	}
	cmd.RunE = s.does(func(ctx context.Context, args []string) error {
		if err := s.reach(ctx, needs == needsTemporal || *last); err != nil {
			return err
		}
		if !*last {
			return work(ctx, args[0], args[1:])
		}
		id, err := s.client.Last(ctx)
		if err != nil {
			return err
		}
		return work(ctx, id, args)
	})
	return cmd
}

// choices is the annotation that lists what completes the argument after the id.
const choices = "choices"

func (s *session) reach(ctx context.Context, temporal bool) error {
	if temporal {
		return s.connect(ctx)
	}
	s.reviveServer(ctx)
	return s.openStore(ctx)
}

// completeIDs reads only the store, so that a press of Tab never starts a server.
func (s *session) completeIDs(ctx context.Context) []cobra.Completion {
	if s.load() != nil || s.openStore(ctx) != nil {
		return nil
	}
	bases, _ := store.ListBases(ctx, s.client.Store) // what cannot be read is not offered
	var ids []cobra.Completion
	for _, base := range bases {
		if base.ID == event.Line(base.ID, 200) {
			ids = append(ids, cobra.CompletionWithDesc(base.ID, event.Line(base.Status.Task, 60)))
		}
	}
	return ids
}

// receipt is the result of a command that only tells a conversation something.
type receipt struct {
	ID   string `json:"id"`
	Sent string `json:"sent"`
	// note says what happens next.
	note string
}

func (r receipt) text(s *session) { s.notef("%s", r.note) }
