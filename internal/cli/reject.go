package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/steadyhands/steadyhands/workflows"
)

func rejectCommand(s *session) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "reject ID [ACTION]",
		Short: "Refuse the pending action",
		Long:  "Refuse the pending action. With a reason the agent reads it and goes on; without one the conversation stops.",
		Example: `  steady reject fix-login --reason "open a pull request instead"
  steady reject --last`,
	}
	var rejection workflows.Rejection
	cmd.Flags().StringVar(&rejection.Reason, "reason", "", "the `TEXT` that the agent reads")
	cmd.Args = func(_ *cobra.Command, args []string) error {
		if len(args) == 0 {
			return nil
		}
		return parseAction(args[0], &rejection.Action)
	}
	return s.target(cmd, needsTemporal, func(ctx context.Context, id string, _ []string) error {
		defer s.expectWorker()()
		if err := s.client.Reject(ctx, id, rejection); err != nil {
			return err
		}
		note := s.goesOn("Rejected; the agent goes on without it.", id)
		if strings.TrimSpace(rejection.Reason) == "" {
			note = "Rejected, and the conversation stops. Go on with: " + s.commandLine("send", id, `"..."`)
		}
		return s.print(receipt{ID: id, Sent: workflows.SignalReject, note: note})
	})
}
