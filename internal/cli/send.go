package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/steadyhands/steadyhands/event"
	"github.com/steadyhands/steadyhands/store"
	"github.com/steadyhands/steadyhands/workflows"
)

func sendCommand(s *session) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "send ID TEXT",
		Short: "Tell the agent something; an ended conversation goes on",
		Long: `Give the agent a message, which it reads at its next step. The text "-" is read from stdin.
A message never approves: it rejects an action that waits for confirmation.`,
		Example: `  steady send --last "leave the vendor folder alone"
  go test ./... 2>&1 | steady send fix-login -`,
	}
	return s.target(cmd, needsTemporal, func(ctx context.Context, id string, args []string) error {
		text, err := s.readText("message", args[0])
		if err != nil {
			return err
		}
		before, _ := store.ReadBase(ctx, s.client.Files(id)) // it only words the note
		if err := s.client.Send(ctx, id, text); err != nil {
			return err
		}
		note := s.goesOn("Sent.", id)
		switch before.Status.State {
		case event.Paused:
			note = "Sent, but the conversation is paused. Go on with: " + s.commandLine("resume", id)
		case event.AwaitingConfirmation:
			note = s.goesOn("Sent, which rejects the pending action.", id)
		}
		return s.print(receipt{ID: id, Sent: workflows.SignalMessage, note: note})
	})
}

func (s *session) goesOn(done, id string) string {
	return done + " Follow it with: " + s.commandLine("wait", id)
}
