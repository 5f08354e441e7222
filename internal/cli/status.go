package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/steadyhands/steadyhands/event"
	"github.com/steadyhands/steadyhands/internal/cli/display"
)

func statusCommand(s *session) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "status ID",
		Short: "Show where a conversation stands, its plan and its cost",
		Example: `  steady status --last
  steady status fix-login --json | jq .pending`,
	}
	return s.target(cmd, needsTemporal, func(ctx context.Context, id string, _ []string) error {
		status, err := s.client.Status(ctx, id)
		if err != nil {
			return err
		}
		report := statusReport{Status: status}
		if !s.json {
			report.pending = s.describePending(ctx, s.out, status)
		}
		return s.print(report)
	})
}

type statusReport struct {
	event.Status
	pending string
}

func (r statusReport) text(s *session) {
	s.out.Status(r.Status)
	if r.pending != "" {
		s.out.Println(r.pending)
	}
	// In the states that need a person, the hint names signals, for which suggest has the commands.
	if !r.State.NeedsPerson() {
		s.out.Field("note", display.Line(r.Hint))
	}
	s.suggest(r.Status)
}
