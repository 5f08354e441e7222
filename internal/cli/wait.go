package cli

import (
	"context"
	"slices"

	"github.com/spf13/cobra"

	"github.com/steadyhands/steadyhands/event"
)

// recapEvents is how many past events a person sees on reattaching, and recapSearch how far back they may begin instead.
const recapEvents, recapSearch = 6, 32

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
		return s.watch(id, s.recapStart(ctx, id)).attend(ctx)
	})
}

// recapStart returns a recent reply or message, so that no result is shown without its action.
func (s *session) recapStart(ctx context.Context, id string) int {
	log, err := s.client.Log(ctx, id)
	if err != nil {
		return 0
	}
	start := max(log.Len()-recapEvents, 0)
	before, _ := log.Read(ctx, max(start-recapSearch, 0), min(start+1, log.Len())) // following will meet the same fault
	for _, e := range slices.Backward(before) {
		if e.Kind == event.KindReply || e.Kind == event.KindMessage {
			return e.ID
		}
	}
	return start
}
