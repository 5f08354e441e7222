package cli

import (
	"cmp"
	"context"

	"github.com/spf13/cobra"

	"github.com/steadyhands/steadyhands/agents/trajectory"
	"github.com/steadyhands/steadyhands/client"
)

func replayCommand(s *session) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "replay FILE",
		Short: "Run a recorded trajectory for real, with no model or key",
		Long: `Run the actions of an OpenHands trajectory in the sandbox. FILE is a trajectory, or an
evaluation's output.jsonl. Results that differ from the recording are reported, and do not fail
the replay. Exit codes are as for run.`,
		Example: `  steady replay --empty trajectory.json
  steady replay output.jsonl --run django__django-11099 --repo ~/src/django
  steady replay trajectory.json --continue`,
		Args: takes("FILE"),
	}
	run := cmd.Flags().String("run", "", "the run of an output.jsonl, by `INSTANCE|LINE`")
	live := cmd.Flags().Bool("continue", false, "let the model take over where the recording ends")
	flags := s.addStartFlags(cmd)
	s.jsonFlag(cmd)
	cmd.RunE = s.does(func(ctx context.Context, args []string) error { return s.replay(ctx, flags, args[0], *run, *live) })
	return cmd
}

func (s *session) replay(ctx context.Context, flags *startFlags, path, run string, live bool) error {
	settings, err := flags.resolveHere(s)
	if err != nil {
		return err
	}
	script, err := trajectory.Read(path, run)
	if err != nil {
		return err
	}
	// The recorded steps cost nothing, so they come on top of the configured limit.
	settings.MaxIterations = cmp.Or(settings.MaxIterations, len(script.Steps)+s.cfg.Run.MaxIterations)
	if !live && !flags.flags.Changed("headless") {
		settings.Headless = new(true)
	}
	if err := s.preflight(ctx, settings, live); err != nil {
		return err
	}
	id := cmp.Or(flags.id, client.NewID())
	if err := s.launch(ctx, settings, func() error { return s.client.Replay(ctx, id, script, live, settings) }); err != nil {
		return err
	}
	return s.accompany(ctx, flags, settings, s.watch(id, 0))
}
