package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/steadyhands/steadyhands/config"
	"github.com/steadyhands/steadyhands/event"
	"github.com/steadyhands/steadyhands/tools"
	"github.com/steadyhands/steadyhands/workflows"
)

const maxSchemaBytes = 256 << 10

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

// checkValues refuses settings that can never be right. A limit of 0 would mean the default, which nobody means by it.
func checkValues(flags *pflag.FlagSet, settings event.Settings) error {
	for _, name := range []string{"max-iterations", "max-budget"} {
		if flag := flags.Lookup(name); flag.Changed && slices.Contains([]string{"0", "+Inf"}, flag.Value.String()) {
			return usagef("--%s is %s; give a positive number", name, flag.Value)
		}
	}
	return asUsage(settings.Validate())
}

// resolve turns the flags into settings that mean the same in any folder and any shell.
func (f *startFlags) resolve(s *session) (settings event.Settings, err error) {
	settings = f.settings
	if f.flags.Changed("id") && strings.TrimSpace(f.id) == "" {
		return settings, usagef("--id is empty; leave it out for a random one")
	}
	for _, name := range []string{"workspace", "repo", "until"} {
		if f.flags.Changed(name) && f.flags.Lookup(name).Value.String() == "" {
			return settings, usagef("--%s is empty; give it a value, or leave it out", name)
		}
	}
	if err := checkValues(f.flags, settings); err != nil {
		return settings, err
	}
	settings.Headless = new(f.detach || s.keyboard() == nil)
	if f.flags.Changed("headless") {
		settings.Headless = &f.headless
	}
	if settings.Inputs, err = parseInputs(f.inputs); err != nil {
		return settings, err
	}
	if settings.Env, err = fillVariables(settings.Env, s.cfg.Env); err != nil {
		return settings, err
	}
	if slices.ContainsFunc(settings.Secrets, func(name string) bool { return name == "" || strings.Contains(name, "=") }) {
		return settings, usagef("--secret takes the name of a variable, never its value; export the variable first")
	}
	if settings.OutputSchema, err = readSchema(f.schema); err != nil {
		return settings, err
	}
	return settings, makeAbsolute(&settings)
}

// resolveHere is resolve, and then orHere.
func (f *startFlags) resolveHere(s *session) (event.Settings, error) {
	settings, err := f.resolve(s)
	if err == nil {
		err = f.orHere(&settings)
	}
	return settings, err
}

// orHere makes the current folder the workspace, unless the flags name another place.
func (f *startFlags) orHere(settings *event.Settings) (err error) {
	if !f.empty && settings.Workspace == "" && settings.Repo == "" {
		settings.Workspace, err = os.Getwd()
	}
	return err
}

func makeAbsolute(settings *event.Settings) (err error) {
	if settings.Workspace != "" {
		if settings.Workspace, err = filepath.Abs(settings.Workspace); err != nil {
			return err
		}
	}
	// As for git, a colon before the first slash marks a remote.
	if first, _, _ := strings.Cut(settings.Repo, "/"); settings.Repo != "" && !strings.Contains(first, ":") {
		if settings.Repo, err = filepath.Abs(settings.Repo); err != nil {
			return err
		}
	}
	for i, mount := range settings.Mounts {
		host, inside, _ := strings.Cut(mount, ":")
		if host == "" || inside == "" {
			return usagef("--mount %q is not HOST:CONTAINER or HOST:CONTAINER:ro", mount)
		}
		if host, err = filepath.Abs(host); err != nil {
			return err
		}
		settings.Mounts[i] = host + ":" + inside
	}
	return nil
}

func fillVariables(variables []string, env map[string]string) (filled []string, err error) {
	for _, variable := range variables {
		name, value, given := strings.Cut(variable, "=")
		if !given {
			value, given = env[name]
		}
		if name == "" || !given {
			return nil, usagef("--env %q is neither NAME=VALUE nor a variable that is set", variable)
		}
		filled = append(filled, name+"="+value)
	}
	return filled, nil
}

func parseInputs(pairs []string) (map[string]json.RawMessage, error) {
	if len(pairs) == 0 {
		return nil, nil
	}
	inputs := map[string]json.RawMessage{}
	for _, pair := range pairs {
		name, value, ok := strings.Cut(pair, "=")
		name, isJSON := strings.CutSuffix(name, ":")
		switch {
		case !ok || name == "":
			return nil, usagef("--input %q is not NAME=TEXT or NAME:=JSON", event.Line(pair, 80))
		case isJSON && !json.Valid([]byte(value)):
			return nil, usagef("--input %s is not valid JSON; for plain text write %[1]s=TEXT", name)
		case isJSON:
			inputs[name] = json.RawMessage(value)
		default:
			inputs[name], _ = json.Marshal(value)
		}
	}
	return inputs, nil
}

// readSchema takes a file, or the schema itself.
func readSchema(source string) (schema json.RawMessage, err error) {
	if source == "" {
		return nil, nil
	}
	text := source
	if !strings.HasPrefix(source, "{") {
		if text, err = config.ReadText(source, maxSchemaBytes); err != nil {
			return nil, fmt.Errorf("--output-schema: %w", err)
		}
	}
	err = json.Unmarshal([]byte(text), &schema)
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		err = fmt.Errorf("line %d: %w", 1+strings.Count(text[:max(syntax.Offset-1, 0)], "\n"), err)
	} else if err == nil {
		_, err = tools.Finish(schema)
	}
	if err != nil {
		return nil, fmt.Errorf("--output-schema %s: %w", event.Line(source, 200), err)
	}
	return schema, nil
}

// readText returns a task or a message. The argument "-" stands for standard input.
func (s *session) readText(what, argument string) (string, error) {
	if argument == "-" {
		// UTF-16 may take twice the bytes.
		data, err := io.ReadAll(io.LimitReader(s.stdin, 2*workflows.MaxTextBytes+4))
		if err != nil {
			return "", fmt.Errorf("reading the %s: %w", what, err)
		}
		if argument, err = config.DecodeText(data); err != nil {
			return "", err
		}
		if len(argument) <= workflows.MaxTextBytes {
			argument = strings.TrimSpace(argument)
		}
	}
	return argument, asUsage(workflows.CheckText(what, argument))
}
