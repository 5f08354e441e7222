package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/steadyhands/steadyhands/workflows"
)

func pauseCommand(s *session) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "pause ID",
		Short:   "Hold a conversation at its next safe point",
		Long:    "Hold a conversation once the model call or command in hand is done. To interrupt that, use stop.",
		Example: "  steady pause --last",
	}
	return s.target(cmd, needsTemporal, func(ctx context.Context, id string, _ []string) error {
		if err := s.client.Pause(ctx, id); err != nil {
			return err
		}
		note := "It holds at its next safe point. Go on with: " + s.commandLine("resume", id)
		return s.print(receipt{ID: id, Sent: workflows.SignalPause, note: note})
	})
}
