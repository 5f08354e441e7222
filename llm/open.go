package llm

import (
	"cmp"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/steadyhands/steadyhands/config"
)

var (
	wires   = map[string]wire{apiChat: chatWire{}, apiResponses: responsesWire{}, apiAnthropic: anthropicWire{}}
	efforts = []string{"none", "minimal", "low", "medium", "high", "xhigh", "max"}
	// recentGPT matches the models that are trained on apply_patch and reason across calls only in the Responses API.
	recentGPT = regexp.MustCompile(`(?i)gpt-[5-9]|codex`)
)

// Open returns the model of that name: a profile, PROVIDER/MODEL, a bare model, or "" for the default. It makes
// no request and runs no command. Its errors are of type *Error.
func Open(cfg *config.Config, name string) (Model, error) {
	r, err := findRoute(cfg, name)
	if err != nil {
		return nil, err
	}
	r.API = cmp.Or(strings.ToLower(r.API), r.defaultAPI())
	r.ReasoningEffort = strings.ToLower(r.ReasoningEffort)
	if err := r.checkSettings(); err != nil {
		return nil, err
	}
	if r.BaseURL, err = r.cleanURL(); err != nil {
		return nil, err
	}
	if err := r.checkKey(cfg.Env); err != nil {
		return nil, err
	}
	return newModel(r, cfg.Env), nil
}

func (r route) defaultAPI() string {
	switch {
	case r.provider == anthropicProvider:
		return apiAnthropic
	case r.provider == openAIProvider && r.official(),
		r.provider == azureProvider && r.APIVersion == "" && recentGPT.MatchString(r.Model.Model):
		return apiResponses
	}
	return apiChat
}

func (r route) checkSettings() error {
	switch {
	case r.Model.Model == "":
		return failure(Fatal, "the model's name is missing: write %s/NAME", r.provider.name)
	case wires[r.API] == nil:
		return failure(Fatal, "%s is %q: it must be chat, responses or anthropic", r.setting("api"), r.API)
	case r.ReasoningEffort != "" && !slices.Contains(efforts, r.ReasoningEffort):
		return failure(Fatal, "%s is %q: it must be one of %s", r.setting("reasoning_effort"), r.ReasoningEffort, strings.Join(efforts, ", "))
	case r.BaseURL == "":
		return failure(Fatal, "%s has no URL of its own: set %s or %s", r.provider.name, r.provider.urlVariables[0], r.setting("base_url"))
	}
	return nil
}

// cleanURL returns the base URL as the wire's client wants it. Its errors do not quote the URL, which may hold a key.
func (r route) cleanURL() (string, error) {
	at, err := url.Parse(strings.TrimSpace(r.BaseURL))
	switch {
	case err != nil || at.Host == "" || at.Scheme != "http" && at.Scheme != "https":
		return "", failure(Fatal, "the model's base URL is not an http or https URL: set %s to one like http://localhost:8000/v1", r.setting("base_url"))
	case at.User != nil || at.RawQuery != "" || at.Fragment != "":
		return "", failure(Fatal, "the model's base URL must hold no password or query: use %s and %s", r.setting("api_key"), r.setting("api_version"))
	}
	base := strings.TrimRight(at.String(), "/")
	for _, path := range []string{"/chat/completions", "/responses", "/messages"} {
		base = strings.TrimSuffix(base, path)
	}
	root := strings.TrimSuffix(base, "/v1")
	switch {
	case r.API == apiAnthropic:
		return root, nil
	case r.provider == azureProvider:
		return strings.TrimSuffix(root, "/openai"), nil
	case r.provider == ollamaProvider || at.Port() == ollamaPort || r.provider == openAIProvider && r.official():
		return root + "/v1", nil
	}
	return base, nil
}

func (r route) checkKey(env map[string]string) error {
	key := keyOf(r.Model)
	if key != (keySource{}) {
		_, err := key.known(env)
		return err
	}
	if !r.official() {
		return nil
	}
	return failure(NoKey, "%s/%s needs a key: %s", r.provider.name, r.Model.Model, r.keyAdvice())
}

func (r route) keyAdvice() string {
	if r.profile != "" {
		return "set " + r.provider.keyVariables[0] + ", or " + r.setting("api_key_env")
	}
	if r.official() {
		return "set " + r.provider.keyVariables[0] + ", or STEADY_LLM_API_KEY together with STEADY_LLM_MODEL"
	}
	return "set STEADY_LLM_API_KEY"
}
