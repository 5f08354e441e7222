package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/steadyhands/steadyhands/event"
	"github.com/steadyhands/steadyhands/llm"
	"github.com/steadyhands/steadyhands/workflows"
)

func resumeCommand(s *session) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "resume ID",
		Short: "Go on after a pause or an end, with new limits or another model",
		Long: `Lift a pause, or make an ended conversation go on. A limit that stopped it is raised by its first
amount, or to the value given. The embedded worker gets this shell's keys, as it needs after a reboot.`,
		Example: `  steady resume --last
  steady resume fix-login --max-budget 10 --model big`,
	}
	var to event.Settings
	s.addLimitFlags(cmd, &to)
	cmd.Args = func(cmd *cobra.Command, _ []string) error { return checkValues(cmd.Flags(), to) }
	return s.target(cmd, needsTemporal, func(ctx context.Context, id string, _ []string) error {
		if s.resuming, s.nextModel = true, to.Model; s.embedded && to.Model != "" {
			if _, err := llm.Open(s.cfg, to.Model); err != nil {
				return err
			}
		}
		resumption := workflows.Resumption{MaxIterations: to.MaxIterations, MaxBudget: to.MaxBudget, Model: to.Model}
		if err := s.client.Resume(ctx, id, resumption); err != nil {
			return err
		}
		return s.print(receipt{ID: id, Sent: workflows.SignalResume, note: s.goesOn("Resumed.", id)})
	})
}
