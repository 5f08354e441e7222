package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/steadyhands/steadyhands/client"
	"github.com/steadyhands/steadyhands/internal/cli/display"
)

// logBatch is how many events are in memory at once.
const logBatch = 500

func logsCommand(s *session) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "logs ID",
		Short: "Print a conversation's events",
		Long:  "Print a conversation's events with their numbers, which rewind, fork and diff take.",
		Example: `  steady logs -f --last
  steady logs fix-login --full | less
  steady logs fix-login --json | jq -r '.reply.actions[]?.summary'`,
	}
	follow := cmd.Flags().BoolP("follow", "f", false, "go on until the conversation ends")
	full := cmd.Flags().Bool("full", false, "fold nothing, and show the prompt, the reasoning and each call's cost")
	return s.target(cmd, needsStore, func(ctx context.Context, id string, _ []string) error {
		w := s.watch(id, 0)
		w.transcript = &display.Transcript{Screen: s.out, Log: true, Full: *full}
		defer w.transcript.Flush()
		if !*follow {
			return w.showStored(ctx)
		}
		if err := s.connect(ctx); err != nil {
			return err
		}
		_, err := w.follow(ctx, client.Ended)
		return err
	})
}

func (w *watch) showStored(ctx context.Context) error {
	log, err := w.client.Log(ctx, w.id)
	if err != nil {
		return err
	}
	for from := 0; from < log.Len(); from += logBatch {
		events, err := log.Read(ctx, from, min(from+logBatch, log.Len()))
		if err != nil {
			return err
		}
		for _, e := range events {
			if !w.json {
				w.transcript.Event(e)
			} else if err := w.printJSON(e); err != nil {
				return err
			}
		}
	}
	return nil
}

// logLength is 0 for a log that cannot be read, which leaves the fault to whoever then follows it.
func (s *session) logLength(ctx context.Context, id string) int {
	log, err := s.client.Log(ctx, id)
	if err != nil {
		return 0
	}
	return log.Len()
}
