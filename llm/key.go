package llm

import (
	"cmp"
	"context"
	"maps"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/steadyhands/steadyhands/config"
)

const (
	maxKeyBytes = 64 << 10
	// shortestSecret tells keys from the placeholders that local servers take, which are ordinary words.
	shortestSecret = 8
	commandTimeout = time.Minute
	commandKeyLife = 5 * time.Minute
)

// keySource is how a profile gives its key. The first field that is set counts.
type keySource struct {
	value, variable, file, command string
}

func keyOf(m config.Model) keySource {
	return keySource{m.APIKey, m.APIKeyEnv, m.APIKeyFile, m.APIKeyCommand}
}

func (k keySource) into(m config.Model) config.Model {
	m.APIKey, m.APIKeyEnv, m.APIKeyFile, m.APIKeyCommand = k.value, k.variable, k.file, k.command
	return m
}

// known returns the key if it can be had without running a command.
func (k keySource) known(env map[string]string) (string, error) {
	switch {
	case k.value != "":
		return cleanKey(k.value, "the setting api_key")
	case k.variable != "":
		return cleanKey(env[k.variable], "the variable "+k.variable)
	case k.file != "":
		text, err := config.ReadText(k.file, maxKeyBytes)
		if err != nil {
			return "", failure(NoKey, "cannot read the model's key: %v; mend api_key_file", err)
		}
		return cleanKey(text, "the file "+k.file)
	}
	return "", nil
}

func cleanKey(text, source string) (string, error) {
	key := strings.TrimSpace(text)
	if key == "" {
		return "", failure(NoKey, "%s has no value: set it to the model's key", source)
	}
	if len(key) > maxKeyBytes || strings.ContainsFunc(key, func(r rune) bool { return r < ' ' || r > '~' }) {
		return "", failure(NoKey, "%s must hold the model's key alone, as one line of ASCII", source)
	}
	return key, nil
}

// keyCommand remembers what a key command printed, so that it does not run at every step.
type keyCommand struct {
	mu      sync.Mutex
	key     string
	expires time.Time
}

func (c *keyCommand) get(ctx context.Context, command string, env map[string]string) (string, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if time.Now().Before(c.expires) {
		return c.key, nil
	}
	ctx, cancel := context.WithTimeout(ctx, commandTimeout)
	defer cancel()
	cmd := exec.CommandContext(ctx, "/bin/sh", "-c", command)
	cmd.Env, cmd.WaitDelay = environ(env), time.Second
	printed, err := cmd.Output()
	if err != nil {
		// What it printed may be the key.
		return "", failure(NoKey, "api_key_command failed (%v): run it yourself to see why", err)
	}
	if c.key, err = cleanKey(string(printed), "the output of api_key_command"); err != nil {
		return "", err
	}
	c.expires = time.Now().Add(commandKeyLife)
	return c.key, nil
}

func (c *keyCommand) forget() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.expires = time.Time{}
}

// environ is never nil, which would give a command the process's environment.
func environ(env map[string]string) []string {
	pairs := make([]string, 0, len(env))
	for _, name := range slices.Sorted(maps.Keys(env)) {
		pairs = append(pairs, name+"="+env[name])
	}
	return pairs
}

// Keys returns, for masking, every key of the configuration that is known without running anything.
func Keys(cfg *config.Config) []string {
	sources := []keySource{keyOf(cfg.LLM), {variable: "LLM_API_KEY"}}
	for _, profile := range cfg.Models {
		sources = append(sources, keyOf(profile))
	}
	for _, p := range providers {
		for _, variable := range p.keyVariables {
			sources = append(sources, keySource{variable: variable})
		}
	}
	var keys []string
	for _, source := range sources {
		if key, _ := source.known(cfg.Env); len(key) >= shortestSecret {
			keys = append(keys, key)
		}
	}
	slices.SortFunc(keys, func(a, b string) int { return cmp.Or(len(b)-len(a), strings.Compare(a, b)) })
	return slices.Compact(keys)
}
