package cli

import (
	"context"

	"github.com/spf13/cobra"
)

// recapEvents is how many past events a person sees on reattaching.
const recapEvents = 6

func waitCommand(s *session) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "wait ID",
		Aliases: []string{"attach"},
		Short:   "Reattach to a conversation, and wait for its answer",
		Long: `Follow a conversation from here on, and print its answer. On a terminal, be asked whatever it
needs. With --json, print only its last status.

Exit codes: 0 finished, 1 error, 2 usage, 3 stopped or declined, 4 waiting for a person, 130 detached.`,
		Example: `  steady wait --last
  id=$(steady run --detach "update the changelog") && steady wait "$id"`,
	}
	return s.target(cmd, needsTemporal, func(ctx context.Context, id string, _ []string) error {
		if s.json {
			return s.watch(id, statusOnly).attend(ctx)
		}
		return s.watch(id, max(s.logLength(ctx, id)-recapEvents, 0)).attend(ctx)
	})
}
