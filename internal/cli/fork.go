package cli

import (
	"cmp"
	"context"

	"github.com/spf13/cobra"

	"github.com/steadyhands/steadyhands/checkpoint"
	"github.com/steadyhands/steadyhands/client"
	"github.com/steadyhands/steadyhands/internal/cli/display"
	"github.com/steadyhands/steadyhands/llm"
)

const lastEvent = -1

func forkCommand(s *session) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "fork ID [MESSAGE]",
		Short: "Start a new conversation from any event of another, on a copy",
		Long: `Copy a conversation and its files as they were just after an event, and print the new id. The
original is left alone. The fork then waits for send or resume. With a MESSAGE or --resume it
goes on at once, and is followed as by run.`,
		Example: `  steady fork --last
  steady fork fix-login --at 14 "use a table test instead"
  steady fork fix-login --at 1 --model big --resume --detach`,
	}
	at := cmd.Flags().Int("at", 0, "the `EVENT` to go on from, as logs numbers them (default: the last)")
	resume := resumeFlag(cmd)
	flags := s.addAttendanceFlags(cmd)
	return s.target(cmd, needsTemporal, func(ctx context.Context, id string, args []string) error {
		if !cmd.Flags().Changed("at") {
			*at = lastEvent
		} else if *at < 1 {
			return usagef("--at is %d; events count from 1, which is the task", *at)
		}
		next, err := s.sequelOf(args, *resume)
		if err != nil {
			return err
		}
		return s.fork(ctx, flags, id, *at, next)
	})
}

func (s *session) fork(ctx context.Context, flags *startFlags, from string, at int, next sequel) error {
	settings, err := flags.resolve(s)
	if err != nil {
		return err
	}
	base, err := s.client.Base(ctx, from)
	if err != nil {
		return err
	}
	// The fork cannot inherit the original's keys, so this shell must have them before it goes on.
	if s.embedded && next != (sequel{}) {
		_, err := llm.Open(s.cfg, cmp.Or(settings.Model, base.Status.Model))
		if err = cmp.Or(err, s.checkSecrets(base.Settings.Secrets)); err != nil {
			return err
		}
	}
	id := cmp.Or(flags.id, client.NewID())
	if err := s.client.Fork(ctx, from, id, at, settings); err != nil {
		return err
	}
	gaps, _ := checkpoint.Gaps(ctx, s.client.Files(id), checkpoint.Latest) // the fork is made, and reports a damaged store itself
	for _, gap := range gaps {
		s.notef("Left out of the copy: %s is %s.", display.Line(gap.Path), gap.Reason)
	}
	return s.carryOn(ctx, flags, settings, id, next)
}
