package cli

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/steadyhands/steadyhands/event"
)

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
	if err := settings.ResolveFolder(); err != nil {
		return err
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
