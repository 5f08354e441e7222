package cli

import (
	"errors"
	"maps"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/steadyhands/steadyhands/event"
)

// startFlags are the flags of the commands that begin a conversation.
type startFlags struct {
	flags    *pflag.FlagSet
	id       string
	settings event.Settings
	empty    bool
	inputs   []string
	schema   string
	headless bool
	detach   bool
}

// addStartFlags gives cmd all of run's flags.
func (s *session) addStartFlags(cmd *cobra.Command) *startFlags {
	f := s.addAttendanceFlags(cmd)
	flags, to := cmd.Flags(), &f.settings
	flags.StringVarP(&to.Workspace, "workspace", "w", "", "work in this `DIR`, in place (default: the current folder)")
	flags.StringVar(&to.Repo, "repo", "", "work on a clone of this `PATH|URL`, and leave your checkout alone")
	flags.BoolVar(&f.empty, "empty", false, "work in a new, empty folder")
	flags.StringVar(&to.Agent, "agent", "", "the agent's `NAME`, as the command agents lists them")
	flags.StringVar(&to.Until, "until", "", "accept the agent's finish only once this `CMD` passes in the sandbox")
	flags.StringVar((*string)(&to.Confirm), "confirm", "", "`WHEN` to ask: always, risky or never (default: risky in Docker, always on the host)")
	flags.StringVar(&to.ConfirmTimeout, "confirm-timeout", "", "reject an action that nobody confirms within this `DURATION`, such as 30m")
	flags.StringVar(&to.Sandbox, "sandbox", "", "the `KIND` of sandbox: docker, or local for this machine (default docker)")
	flags.StringVar(&to.Image, "image", "", "the sandbox's `IMAGE` (default: chosen from the project's files)")
	flags.StringVar(&to.Setup, "setup", "", "run this `CMD` once as root, into a cached image")
	flags.StringVar(&to.Network, "network", "", "the container's Docker `NETWORK`; none turns it off")
	flags.StringArrayVar(&to.Mounts, "mount", nil, "mount `HOST:CONTAINER[:ro]` as well (repeatable)")
	flags.StringArrayVar(&to.Env, "env", nil, "give commands the variable `NAME[=VALUE]`, which is stored (repeatable)")
	flags.StringArrayVar(&to.Secrets, "secret", nil, "give commands the variable `NAME`, masked and never stored (repeatable)")
	flags.StringArrayVar(&f.inputs, "input", nil, "show the agent `NAME=TEXT` or NAME:=JSON with the task (repeatable)")
	flags.StringVar(&f.schema, "output-schema", "", "demand outputs that match the JSON schema in this `FILE`, and print them")
	cmd.MarkFlagsMutuallyExclusive("workspace", "repo", "empty")
	_ = errors.Join( // these fail only for a flag that does not exist
		cmd.MarkFlagDirname("workspace"),
		cmd.MarkFlagDirname("repo"),
		cmd.RegisterFlagCompletionFunc("agent", s.completeAgents),
		cmd.RegisterFlagCompletionFunc("sandbox", oneOf(event.SandboxDocker, event.SandboxLocal)),
		cmd.RegisterFlagCompletionFunc("confirm", oneOf("always", "risky", "never")),
	)
	return f
}

// addAttendanceFlags gives cmd those of run's flags that also fit a conversation that has its sandbox already.
func (s *session) addAttendanceFlags(cmd *cobra.Command) *startFlags {
	f := &startFlags{flags: cmd.Flags()}
	f.flags.StringVar(&f.id, "id", "", "the new conversation's `ID` (default: a random one)")
	s.addLimitFlags(cmd, &f.settings)
	f.flags.BoolVar(&f.headless, "headless", false, "the agent gets no answers and uses its judgement (default: without a terminal)")
	f.flags.BoolVarP(&f.detach, "detach", "d", false, "print the id and return at once")
	return f
}

func (s *session) addLimitFlags(cmd *cobra.Command, to *event.Settings) {
	flags := cmd.Flags()
	flags.StringVarP(&to.Model, "model", "m", "", "the model's `NAME`: a profile, provider/model, or a model at the configured URL")
	flags.IntVar(&to.MaxIterations, "max-iterations", 0, "stop after `N` steps in all")
	flags.Float64Var(&to.MaxBudget, "max-budget", 0, "stop after spending this many `USD` in all")
	_ = cmd.RegisterFlagCompletionFunc("model", func(*cobra.Command, []string, string) ([]cobra.Completion, cobra.ShellCompDirective) {
		if s.load() != nil {
			return nil, cobra.ShellCompDirectiveError
		}
		return slices.Sorted(maps.Keys(s.cfg.Models)), cobra.ShellCompDirectiveNoFileComp
	})
}

func oneOf(words ...string) cobra.CompletionFunc {
	return cobra.FixedCompletions(words, cobra.ShellCompDirectiveNoFileComp)
}
