package config

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"github.com/spf13/pflag"
	"github.com/spf13/viper"
)

// The variables that say where the settings are.
const (
	homeVariable = "STEADY_HOME"
	fileVariable = "STEADY_CONFIG"
)

// Source is where settings come from.
type Source struct {
	Env map[string]string
	// File, if given, is read in place of STEADY_CONFIG or the home's config.toml.
	File string
	// Flags are by key, such as "log.level". Only those that the user gave count.
	Flags map[string]*pflag.Flag
}

// A setting is a value as the user gave it.
type setting struct {
	key   key
	value any
	// dir is what a relative path starts from; empty for the current folder.
	dir string
	// origin says where the user gave it.
	origin func() string
}

// Environ returns the environment of this process.
func Environ() map[string]string {
	env := map[string]string{}
	for _, entry := range os.Environ() {
		name, value, _ := strings.Cut(entry, "=")
		env[name] = value
	}
	return env
}

// Load reads flags over environment over file. It reads no variable outside src.Env and no file of a workspace.
// The error names every setting that is wrong.
func Load(src Source) (*Config, error) {
	c := Default()
	maps.Copy(c.Env, src.Env)
	var err error
	if c.Home, err = c.absolute(cmp.Or(c.Env[homeVariable], "~/.steady"), ""); err != nil {
		return nil, fmt.Errorf("%s: %w", homeVariable, err)
	}
	c.Store.URL = filepath.Join(c.Home, "store")
	c.MCP.File = filepath.Join(c.Home, "mcp.json")

	file, fileErr := c.fileSettings(cmp.Or(src.File, c.Env[fileVariable]))
	env, envErr := c.variableSettings()
	settings, err := layer(withoutDisplacedKeys(file, env), env, src.Flags)
	errs := []error{fileErr, envErr, err}
	for _, s := range settings {
		errs = append(errs, c.apply(s))
	}
	if err := errors.Join(errs...); err != nil {
		return nil, err
	}
	c.adoptOpenHands()
	return c, nil
}

// layer returns the setting that wins for each key. Viper holds whole settings rather than bare values: so they keep
// their origin, and the names of profiles and inside tables keep their dots and capitals.
func layer(file, env []setting, flags map[string]*pflag.Flag) ([]setting, error) {
	v := viper.NewWithOptions(viper.KeyDelimiter("\x00"))
	for _, settings := range [][]setting{file, env} {
		values := map[string]any{}
		for _, s := range settings {
			values[s.key.String()] = s
		}
		if err := v.MergeConfigMap(values); err != nil {
			return nil, err
		}
	}
	for name, flag := range flags {
		at := slices.IndexFunc(fixedKeys, func(k key) bool { return k.String() == name })
		if at < 0 || flag == nil {
			return nil, fmt.Errorf("cannot bind a flag to the setting %q", name)
		}
		if flag.Changed {
			v.Set(name, flagSetting(fixedKeys[at], flag))
		}
	}
	var winners []setting
	for _, name := range slices.Sorted(slices.Values(v.AllKeys())) {
		winners = append(winners, v.Get(name).(setting))
	}
	return winners, nil
}

func flagSetting(k key, flag *pflag.Flag) setting {
	s := setting{key: k, value: flag.Value.String(), origin: func() string { return "--" + flag.Name }}
	if list, ok := flag.Value.(pflag.SliceValue); ok {
		s.value = list.GetSlice()
	}
	return s
}

func (c *Config) apply(s setting) error {
	err := c.update(s.key, func(field reflect.Value) error {
		if s.value == "" && field.Kind() == reflect.String {
			return nil // keeps the default
		}
		if err := decode(s.value, field); err != nil {
			return err
		}
		if err := c.resolvePaths(s.key, field, s.dir); err != nil {
			return err
		}
		return check(s.key, field)
	})
	if err != nil {
		return fmt.Errorf("%s: %s %w", s.origin(), s.key, err)
	}
	return nil
}
