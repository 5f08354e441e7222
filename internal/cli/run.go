package cli

import (
	"cmp"
	"context"
	"errors"
	"io"

	"github.com/spf13/cobra"

	"github.com/steadyhands/steadyhands/client"
)

func runCommand(s *session) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "run [TASK]",
		Short: "Give the agent a task, and follow it to its answer",
		Long: `Give the agent a task. Progress goes to stderr and the answer to stdout. The task "-" is read
from stdin. Ctrl-C detaches: the conversation goes on, and wait picks it up again.

On a terminal this is a conversation: it asks for a missing task, for confirmations and for
follow-ups. Without one it is headless, and leaves a conversation that needs a person parked.

Exit codes: 0 finished, 1 error, 2 usage, 3 stopped or declined, 4 waiting for a person, 130 detached.`,
		Example: `  steady run "make the failing test pass"
  steady run --until "go test ./..." --max-budget 5 "upgrade to Go 1.26"
  steady run --repo . --detach --secret GITHUB_TOKEN "fix the open lint warnings"
  steady run --json - < task.md`,
		Args:              takes("[TASK]"),
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	flags := s.addStartFlags(cmd)
	s.jsonFlag(cmd)
	cmd.RunE = s.does(func(ctx context.Context, args []string) error { return s.run(ctx, flags, args) })
	return cmd
}

func (s *session) run(ctx context.Context, flags *startFlags, args []string) error {
	settings, err := flags.resolveHere(s)
	if err != nil {
		return err
	}
	var task string
	if len(args) > 0 {
		if task, err = s.readText("task", args[0]); err != nil {
			return err
		}
	} else if s.keyboard() == nil {
		return usagef(`TASK is missing; give it as an argument, or "-" to read it from stdin`)
	}
	if err := s.preflight(ctx, settings, true); err != nil {
		return err
	}
	for task == "" {
		task, err = s.ask(ctx, question{lead: "What should the agent do?\n", prompt: "› "})
		if errors.Is(err, io.EOF) {
			return usagef("no task was given")
		} else if err != nil {
			return err
		}
	}
	id := cmp.Or(flags.id, client.NewID())
	if err := s.launch(ctx, settings, func() error { return s.client.Start(ctx, id, task, settings) }); err != nil {
		return err
	}
	w := s.watch(id, 0)
	w.transcript.Typed = task
	return s.accompany(ctx, flags, settings, w)
}
