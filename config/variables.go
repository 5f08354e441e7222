package config

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// variableSettings reads the STEADY_<SECTION>_<KEY> variables. An empty one counts as unset, and one that names no
// section belongs to somebody else.
func (c *Config) variableSettings() ([]setting, error) {
	var settings []setting
	var errs []error
	for _, name := range slices.Sorted(maps.Keys(c.Env)) {
		k, ours := c.variableKey(name)
		if !ours || c.Env[name] == "" {
			continue
		}
		known := fixedKeys
		if k.section == namedProfiles {
			known = keysOf(namedProfiles, k.profile)
		}
		if !slices.Contains(known, k) {
			errs = append(errs, fmt.Errorf("unknown variable %s; did you mean %s?", name, nearest(k, known).variable()))
			continue
		}
		settings = append(settings, setting{key: k, value: c.Env[name], origin: func() string { return name }})
	}
	return settings, errors.Join(errs...)
}

// variableKey returns the key that a variable spells, known or not.
func (c *Config) variableKey(name string) (key, bool) {
	rest, prefixed := strings.CutPrefix(name, variablePrefix)
	section, field, _ := strings.Cut(strings.ToLower(rest), "_")
	if _, known := sections[section]; !prefixed || !known || field == "" {
		return key{}, false
	}
	if section != namedProfiles {
		return key{section: section, field: field}, true
	}
	k := key{section: section}
	k.profile, k.field = splitProfile(field)
	if spelt, ok := c.profileFor(variableName(k.profile)); ok {
		k.profile = spelt
	}
	return k, true
}

// splitProfile parts NAME_KEY before the longest known key, or else after the first word.
func splitProfile(both string) (profile, field string) {
	for i := 1; i < len(both); i++ {
		if _, known := profileFields[both[i+1:]]; known && both[i] == '_' {
			return both[:i], both[i+1:]
		}
	}
	profile, field, _ = strings.Cut(both, "_")
	return profile, field
}

// profileFor finds a profile by the way that variables spell its name.
func (c *Config) profileFor(spelling string) (string, bool) {
	for name := range c.Models {
		if variableName(name) == spelling {
			return name, true
		}
	}
	return "", false
}
