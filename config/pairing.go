package config

import (
	"cmp"
	"slices"
	"strings"
)

// isKey reports whether k is one of the ways to give a profile its key.
func isKey(k key) bool {
	return slices.Contains([]string{"api_key", "api_key_env", "api_key_file", "api_key_command"}, k.field)
}

func sameURL(a, b string) bool { return strings.TrimRight(a, "/") == strings.TrimRight(b, "/") }

// withoutDisplacedKeys drops a profile's key from the file when the environment gives that profile another key, in
// whichever form, or a URL for which the file's key was not written.
func withoutDisplacedKeys(file, env []setting) []setting {
	fileURLs := map[key]string{}
	for _, s := range file {
		if s.key.field == "base_url" {
			fileURLs[s.key], _ = s.value.(string)
		}
	}
	return slices.DeleteFunc(file, func(low setting) bool {
		return isKey(low.key) && slices.ContainsFunc(env, func(high setting) bool {
			moved := high.key.field == "base_url" && !sameURL(high.value.(string), fileURLs[high.key])
			return high.key.section == low.key.section && high.key.profile == low.key.profile && (moved || isKey(high.key))
		})
	})
}

// adoptOpenHands fills the gaps of the default profile from OpenHands' variables. Their key and URL come as a pair or
// not at all.
func (c *Config) adoptOpenHands() {
	model, url, apiKey := c.Env["LLM_MODEL"], c.Env["LLM_BASE_URL"], c.Env["LLM_API_KEY"]
	ours := &c.LLM
	ours.Model = cmp.Or(ours.Model, model)
	hasKey := cmp.Or(ours.APIKey, ours.APIKeyEnv, ours.APIKeyFile, ours.APIKeyCommand) != ""
	otherURL := ours.BaseURL != "" && !sameURL(ours.BaseURL, url)
	// Without a URL, the model's name decides where the key goes.
	otherProvider := url == "" && model != "" && model != ours.Model
	if !hasKey && !otherURL && !otherProvider {
		ours.BaseURL, ours.APIKey = url, apiKey
	}
}
