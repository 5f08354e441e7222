package cli

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/steadyhands/steadyhands/client"
	"github.com/steadyhands/steadyhands/event"
)

func stopCommand(s *session) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "stop ID",
		Short: "Interrupt a conversation and end it",
		Long: `Interrupt the model call or command in hand, and return once the conversation has ended and its
sandbox is down. Nothing is lost: send or resume makes it go on.`,
		Example: "  steady stop --last",
	}
	return s.target(cmd, needsTemporal, func(ctx context.Context, id string, _ []string) error {
		status, err := s.stop(ctx, id)
		if err != nil {
			return err
		}
		return s.print(ended(status))
	})
}

// stop returns the last status, also of a conversation that had ended before.
func (s *session) stop(ctx context.Context, id string) (event.Status, error) {
	if err := s.client.Stop(ctx, id); err != nil && !errors.Is(err, client.ErrEnded) {
		return event.Status{}, err
	}
	defer s.expectWorker()()
	return s.client.Wait(ctx, id, client.Ended)
}

type ended event.Status

func (r ended) text(s *session) {
	s.err.Println(s.err.Headline(event.Status(r)))
	s.suggest(event.Status(r))
}
