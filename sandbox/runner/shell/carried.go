package shell

import (
	"cmp"
	"maps"
	"os"
	"slices"
	"strings"
)

// carried is what one command leaves to the next. It holds references to secrets, never their values.
type carried struct {
	Dir         string `json:"dir,omitempty"`
	PreviousDir string `json:"previous_dir,omitempty"`
	// Set and Unset are the differences from the sandbox's environment.
	Set   map[string]string `json:"set,omitempty"`
	Unset []string          `json:"unset,omitempty"`
}

// isCarried is false for the variables that a shell keeps for itself, or that would carry its options over.
func isCarried(name string) bool {
	switch name {
	case "PWD", "OLDPWD", "SHLVL", "_", "SHELLOPTS", "BASHOPTS":
		return false
	}
	return !strings.HasPrefix(name, "__steady_")
}

func carry(exported, base, secrets map[string]string) carried {
	c := carried{Dir: conceal(exported["PWD"], secrets), PreviousDir: conceal(exported["OLDPWD"], secrets), Set: map[string]string{}}
	for name, value := range exported {
		_, secret := secrets[name]
		if was, ok := base[name]; isCarried(name) && !secret && (!ok || was != value) {
			c.Set[name] = conceal(value, secrets)
		}
	}
	for name := range base {
		if _, ok := exported[name]; !ok && isCarried(name) && !strings.ContainsAny(name, ".-%") { // no shell lists those
			c.Unset = append(c.Unset, name)
		}
	}
	slices.Sort(c.Unset)
	return c
}

// environment returns the sorted NAME=VALUE pairs for the next command.
func (c carried) environment(base, secrets map[string]string) []string {
	all := map[string]string{}
	maps.Copy(all, base)
	for _, name := range c.Unset {
		delete(all, name)
	}
	for name, value := range c.Set {
		all[name] = reveal(value, secrets)
	}
	maps.Copy(all, secrets)
	env := make([]string, 0, len(all))
	for name, value := range all {
		env = append(env, name+"="+value)
	}
	slices.Sort(env)
	return env
}

// dir returns where the next command starts, and whether that is where the last one ended.
func (c carried) dir(workspace string, secrets map[string]string) (dir string, kept bool) {
	dir = cmp.Or(reveal(c.Dir, secrets), workspace)
	// The dot makes the check fail for a file, and for a folder that cannot be entered.
	if _, err := os.Stat(dir + "/."); err != nil {
		return workspace, dir == workspace
	}
	return dir, true
}

// reference surrounds the name of a secret where its value was. No variable can hold this byte.
const reference = "\x00"

func conceal(text string, secrets map[string]string) string {
	var pairs []string
	longestFirst := func(a, b string) int { return len(secrets[b]) - len(secrets[a]) }
	for _, name := range slices.SortedFunc(maps.Keys(secrets), longestFirst) {
		if value := strings.TrimSpace(secrets[name]); value != "" && strings.Contains(text, value) {
			pairs = append(pairs, value, reference+name+reference)
		}
	}
	if pairs == nil {
		return text
	}
	return strings.NewReplacer(pairs...).Replace(text)
}

func reveal(text string, secrets map[string]string) string {
	parts := strings.Split(text, reference)
	for i := 1; i < len(parts); i += 2 {
		parts[i] = strings.TrimSpace(secrets[parts[i]])
	}
	return strings.Join(parts, "")
}
