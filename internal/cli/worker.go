package cli

import (
	"context"
	"errors"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/steadyhands/steadyhands/worker"
)

func workerCommand(s *session) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "worker",
		Short: "Run a worker for an outside Temporal service",
		Long: `Run conversations for the Temporal service that TEMPORAL_ADDRESS or Temporal's profile names.
SIGTERM or Ctrl-C drains the worker: commands go on in their sandboxes, and the next one reattaches.`,
		Example: `  TEMPORAL_ADDRESS=temporal.internal:7233 steady worker --workspace-root /srv/checkouts --listen 127.0.0.1:9090`,
		Args:    takes(),
	}
	flags := cmd.Flags()
	flags.String("task-queue", "", "poll the task queue of this `NAME` (default steady)")
	flags.StringArray("workspace-root", nil, "allow workspaces and local repositories under this `DIR` (repeatable)")
	flags.Int("max-sandboxes", 0, "work on at most `N` conversations at once")
	flags.String("listen", "", "serve metrics and health checks at this `ADDRESS`")
	flags.String("log-level", "", "log from this `LEVEL` up: debug, info, warn or error")
	flags.String("log-format", "", "log in this `FORMAT`: text or json")
	s.settingFlags = map[string]*pflag.Flag{
		"worker.task_queue": flags.Lookup("task-queue"), "worker.workspace_roots": flags.Lookup("workspace-root"),
		"worker.max_sandboxes": flags.Lookup("max-sandboxes"), "worker.listen": flags.Lookup("listen"),
		"log.level": flags.Lookup("log-level"), "log.format": flags.Lookup("log-format"),
	}
	cmd.RunE = s.does(func(ctx context.Context, _ []string) error {
		if s.embedded && s.outside.HostPort != "" {
			return errors.New("TEMPORAL_ADDRESS names this home's embedded server, which has its own worker; name an outside service")
		}
		return worker.Run(ctx, worker.Options{Config: s.cfg, Temporal: s.outside})
	})
	return cmd
}
