package cli

import (
	"context"
	"encoding/json"

	"github.com/spf13/cobra"

	"github.com/steadyhands/steadyhands/event"
	"github.com/steadyhands/steadyhands/workflows"
)

func confirmCommand(s *session) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "confirm ID ACTION",
		Short: "Let the pending action run",
		Long:  "Approve one action, by the number that status shows with the whole of it. No other is ever approved.",
		Example: `  steady confirm fix-login 7
  steady confirm fix-login 7.3    # action 3 of the delegate that action 7 started`,
	}
	var action event.ActionRef
	cmd.Args = func(_ *cobra.Command, args []string) error { return parseAction(args[0], &action) }
	return s.target(cmd, needsTemporal, func(ctx context.Context, id string, _ []string) error {
		defer s.expectWorker()()
		if err := s.client.Confirm(ctx, id, action); err != nil {
			return err
		}
		return s.print(receipt{ID: id, Sent: workflows.SignalConfirm, note: s.goesOn("Action "+string(action)+" is confirmed.", id)})
	})
}

func parseAction(text string, into *event.ActionRef) error {
	quoted, _ := json.Marshal(text)
	return into.UnmarshalJSON(quoted)
}
