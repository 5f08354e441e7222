package config

import (
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"
)

// handedOver matches the variables that shape what a worker does for a caller.
var handedOver = regexp.MustCompile(`^(` + strings.Join([]string{
	`(STEADY|LLM)_.*`,
	`(OPENAI|ANTHROPIC|AZURE|GEMINI|OPENROUTER|OLLAMA|VLLM|AWS)_.*`, `.*_(API_KEY|API_BASE|API_ENDPOINT|BASE_URL)`, `HF_TOKEN`,
	`(DOCKER|GIT|XDG)_.*`, `SSH_AUTH_SOCK`, `DBUS_SESSION_BUS_ADDRESS`, `SSL_CERT_(FILE|DIR)`,
	`HOME|PATH|USER|LOGNAME|SHELL|TMPDIR|TZ|EMAIL|LANG|LANGUAGE|LC_.*`,
	`(?i:(https?|all|no)_proxy)`,
}, "|") + `)$`)

// reference matches $NAME, ${NAME} and ${env:NAME}.
var reference = regexp.MustCompile(`\$\{?(?:env:)?([A-Za-z_][A-Za-z0-9_]*)`)

// Handover returns the part of the environment that a worker needs to act as this caller, the variables named in
// secrets included. Loading it gives the same settings, less those of flags, in any current folder.
func (c *Config) Handover(secrets []string) map[string]string {
	named := slices.Concat(secrets, c.namedVariables())
	env := map[string]string{}
	for name, value := range c.Env {
		if k, ours := c.variableKey(name); ours && holdsPaths(k) && value != "" {
			env[name] = c.spell(k)
		} else if handedOver.MatchString(name) || slices.Contains(named, name) {
			env[name] = value
		}
	}
	if c.Home != "" {
		env[homeVariable] = c.Home
	}
	if c.File != "" && (c.Env[fileVariable] != "" || c.File != c.homeFile()) {
		env[fileVariable] = c.File
	}
	return env
}

// namedVariables lists the variables that the settings and the MCP file refer to.
func (c *Config) namedVariables() []string {
	names := slices.Concat(c.Security.Secrets, c.Sandbox.Env)
	// Whoever starts the MCP servers reports a file that cannot be read.
	text, _ := ReadText(c.MCP.File, maxFileSize)
	for _, profile := range append(slices.Collect(maps.Values(c.Models)), c.LLM) {
		names = append(names, profile.APIKeyEnv)
		text += fmt.Sprintln(profile)
	}
	for _, match := range reference.FindAllStringSubmatch(text, -1) {
		names = append(names, match[1])
	}
	return names
}

// spell returns a path or a list of paths as its variable would hold it.
func (c *Config) spell(k key) string {
	field := c.field(k)
	if field.Kind() == reflect.String {
		return field.String()
	}
	list, _ := json.Marshal(append([]string{}, field.Interface().([]string)...))
	return string(list)
}
