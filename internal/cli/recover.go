package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/steadyhands/steadyhands/workflows"
)

var recoveries = []string{workflows.RecoverRewind, workflows.RecoverRestart, workflows.RecoverStop}

func recoverCommand(s *session) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "recover ID HOW",
		Short: "Take a paused conversation out of a loop",
		Long: `Take a paused conversation out of a loop. The files stay as they are. HOW is one of:

  rewind    take the agent's view back to before the loop
  restart   take it back to your last message
  stop      end the conversation`,
		Example:     "  steady recover --last rewind",
		Annotations: map[string]string{choices: strings.Join(recoveries, " ")},
		Args: func(_ *cobra.Command, args []string) error {
			if !isOneOf(args[0], recoveries...) {
				return fmt.Errorf("HOW is %q; choose rewind, restart or stop", args[0])
			}
			return nil
		},
	}
	return s.target(cmd, needsTemporal, func(ctx context.Context, id string, args []string) error {
		defer s.expectWorker()()
		if err := s.client.Recover(ctx, id, args[0]); err != nil {
			return err
		}
		note := s.goesOn("It goes on.", id)
		if isOneOf(args[0], workflows.RecoverStop) {
			note = "The conversation stops."
		}
		return s.print(receipt{ID: id, Sent: workflows.SignalRecover, note: note})
	})
}
