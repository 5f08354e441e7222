package cli

import (
	"context"
	"slices"
	"strconv"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/steadyhands/steadyhands/event"
	"github.com/steadyhands/steadyhands/internal/cli/display"
)

func listCommand(s *session) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "list",
		Aliases: []string{"ls"},
		Short:   "List conversations, those that wait for a person first",
		Example: `  steady list
  steady list --json | jq -r '.[] | select(.pending) | .id'`,
		Args: takes(),
	}
	delegates := cmd.Flags().BoolP("all", "a", false, "list delegates too")
	s.jsonFlag(cmd)
	cmd.RunE = s.does(func(ctx context.Context, _ []string) error {
		if err := s.connect(ctx); err != nil {
			return err
		}
		all, unread := s.client.List(ctx)
		if all == nil {
			return unread
		}
		all = slices.DeleteFunc(all, func(status event.Status) bool { return status.Parent != "" && !*delegates })
		if err := s.print(listing(all)); err != nil {
			return err
		}
		return unread
	})
	return cmd
}

type listing []event.Status

func (l listing) text(s *session) {
	if len(l) == 0 {
		s.notef("There are no conversations. Start one with: %s run TASK", s.program)
		return
	}
	rows := [][]string{s.out.Heading("ID", "STATE", "STEPS", "COST", "STARTED", "TASK")}
	for _, status := range l {
		started := ""
		if !status.Started.IsZero() {
			started = humanize.Time(status.Started)
		}
		rows = append(rows, []string{
			display.Line(status.ID), s.out.State(status.State), strconv.Itoa(status.Iteration), status.Total.Price(),
			started, event.Line(status.Task, 100),
		})
	}
	s.out.Table(rows)
}
