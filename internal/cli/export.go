package cli

import (
	"bytes"
	"context"

	"github.com/google/renameio/v2"
	"github.com/spf13/cobra"

	"github.com/steadyhands/steadyhands/agents/trajectory"
	"github.com/steadyhands/steadyhands/event"
)

func exportCommand(s *session) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "export ID",
		Short: "Write a conversation as an OpenHands trajectory",
		Long:  "Write a conversation, with what its delegates did, as the trajectory JSON that replay and OpenHands read.",
		Example: `  steady export --last > trajectory.json
  steady export fix-login --images -o trajectory.json`,
	}
	images := cmd.Flags().Bool("images", false, "include images")
	path := cmd.Flags().StringP("output", "o", "", "write to this `FILE` in place of stdout")
	return s.target(cmd, needsStore, func(ctx context.Context, id string, _ []string) error {
		read := func(id string) ([]event.Event, error) { return s.client.Events(ctx, id) }
		events, err := read(id)
		if err != nil {
			return err
		}
		var exported bytes.Buffer
		if err := (trajectory.Exporter{Images: *images, Delegate: read}).Export(&exported, events); err != nil {
			return err
		}
		if *path != "" {
			return renameio.WriteFile(*path, exported.Bytes(), 0o644)
		}
		return s.writeJSON(exported.String())
	})
}
