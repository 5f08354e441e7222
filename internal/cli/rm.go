package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/steadyhands/steadyhands/event"
	"github.com/steadyhands/steadyhands/store"
)

func rmCommand(s *session) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "rm ID",
		Short: "Remove a conversation and all that it holds",
		Long: `Remove an ended conversation: its events, checkpoints, delegates, container and copy of the
workspace. A folder of yours that it worked in is never touched.`,
		Example: `  steady rm fix-login
  steady rm --last --force`,
	}
	force := cmd.Flags().BoolP("force", "f", false, "stop it first if it is open, and discard work that is not applied")
	dryRun := dryRunFlag(cmd)
	return s.target(cmd, needsTemporal, func(ctx context.Context, id string, _ []string) error {
		result := holdings{DryRun: *dryRun}
		if err := s.rm(ctx, id, *force, &result); err != nil {
			return err
		}
		return s.print(result)
	})
}

func dryRunFlag(cmd *cobra.Command) *bool {
	return cmd.Flags().BoolP("dry-run", "n", false, "only show what would be freed")
}

func (s *session) rm(ctx context.Context, id string, force bool, result *holdings) error {
	status, err := s.client.Status(ctx, id)
	if _, damaged := errors.AsType[*store.DamageError](err); damaged && force {
		status = event.Status{State: event.Error}
	} else if err != nil {
		return err
	}
	h, err := s.housekeeper(ctx)
	switch {
	case err != nil:
		return err
	case status.Parent != "":
		return fmt.Errorf("%s is a delegate, and goes with its parent: %s", id, s.commandLine("rm", status.Parent))
	case !force && !status.State.Ended():
		return fmt.Errorf("%s is %s; end it with `%s`, or give --force", id, status.State, s.commandLine("stop", id))
	case !force && h.hasUnappliedWork(ctx, id):
		return fmt.Errorf("%s %s; take it with `%s`, or discard it with --force", id, keptUnapplied, s.commandLine("apply", id))
	case !status.State.Ended() && !result.DryRun:
		if status, err = s.stop(ctx, id); err != nil {
			return err
		}
	}
	bases, _ := store.ListBases(ctx, s.client.Store) // damage elsewhere must not keep this one from going
	for _, base := range bases {
		h.learn(base.Status)
	}
	held, err := h.measure(ctx, id, status.State)
	if err != nil {
		return err
	}
	return h.settle(ctx, held, result)
}
