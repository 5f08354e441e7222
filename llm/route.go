package llm

import (
	"cmp"
	"strings"

	"github.com/steadyhands/steadyhands/config"
)

// unnamedModel is asked of a base URL when no model is named. Servers that hold one model take any name.
const unnamedModel = "default"

// route says where a model's name leads. Its settings hold the name that the provider knows, the URL, and the key
// that belongs to that URL. The name may come from a workflow's input, so it never chooses a pair of its own.
type route struct {
	config.Model
	provider *provider
	// profile is the named profile that the settings come from, if any.
	profile string
}

func findRoute(cfg *config.Config, name string) (route, error) {
	name = cmp.Or(strings.TrimSpace(name), cfg.LLM.Model)
	own := cfg.LLM
	if profile, settings := findProfile(cfg, own.Model); profile != "" {
		// The default key belongs with the model behind the profile's name, unless that has a URL or key itself.
		if own.Model = ""; onlyTunes(settings) {
			own.Model = settings.Model
		}
	}
	if profile, settings := findProfile(cfg, name); profile != "" {
		return routeProfile(cfg.Env, own, profile, settings)
	}
	return routeName(cfg.Env, own, name)
}

func findProfile(cfg *config.Config, name string) (string, config.Model) {
	for profile, settings := range cfg.Models {
		if strings.EqualFold(profile, name) {
			settings.Model = cmp.Or(settings.Model, profile)
			return profile, settings
		}
	}
	return "", config.Model{}
}

// onlyTunes reports whether a profile has no URL or key, so that it is reached as its model's name would be.
func onlyTunes(settings config.Model) bool {
	return settings.BaseURL == "" && keyOf(settings) == keySource{}
}

func routeProfile(env map[string]string, own config.Model, profile string, settings config.Model) (route, error) {
	if onlyTunes(settings) {
		plain, err := routeName(env, own, settings.Model)
		settings.Model, settings.BaseURL = plain.Model.Model, plain.BaseURL
		settings.API, settings.APIVersion = cmp.Or(settings.API, plain.API), cmp.Or(settings.APIVersion, plain.APIVersion)
		return route{Model: keyOf(plain.Model).into(settings), provider: plain.provider, profile: profile}, err
	}
	r, err := routeName(env, settings, settings.Model)
	r.profile = profile
	return r, err
}

// routeName leads to the settings' own URL and key, or else to another provider's own URL and key.
func routeName(env map[string]string, settings config.Model, name string) (route, error) {
	home := homeProvider(env, settings, name)
	if name == "" {
		return routeDefault(env, settings, home)
	}
	if settings.Model != "" && name != settings.Model {
		settings.InputPrice, settings.OutputPrice, settings.CachedPrice, settings.CacheWritePrice = nil, nil, nil, nil
	}
	named, bare := splitName(name)
	if settings.BaseURL == "" {
		if named == nil && strings.Contains(name, "/") && firstSet(env, openAIProvider.urlVariables) == "" {
			return route{}, unknownProvider(name)
		}
		if named = providerOf(name); named != home {
			settings = portable(settings)
		}
		return atProvider(env, settings, named, bare), nil
	}
	host := providerAt(settings.BaseURL)
	if host != nil && named != host && host.aggregator {
		named, bare = nil, name
	}
	if named != nil && named != home && settings.Model != "" && firstSet(env, named.keyVariables) != "" {
		return atProvider(env, portable(settings), named, bare), nil
	}
	settings.Model = bare
	return route{Model: withUsualKey(env, settings, home), provider: cmp.Or(host, named, home)}, nil
}

// homeProvider returns the provider that the settings' URL and key belong to.
func homeProvider(env map[string]string, settings config.Model, name string) *provider {
	if settings.BaseURL != "" {
		// The name has no say here, or it could choose whose key goes to this URL.
		named, _ := splitName(settings.Model)
		if named == nil && settings.API == apiAnthropic {
			named = anthropicProvider
		}
		return cmp.Or(providerAt(settings.BaseURL), named, openAIProvider)
	}
	switch key := keyOf(settings); {
	case settings.Model != "":
		return providerOf(settings.Model)
	case key != keySource{}:
		value, _ := key.known(env)
		return cmp.Or(findProvider(func(p *provider) bool { return p.keyPrefix != "" && strings.HasPrefix(value, p.keyPrefix) }), openAIProvider)
	case name != "":
		return providerOf(name)
	}
	return findProvider(func(p *provider) bool {
		return p.url != "" && !p.selfHosted && firstSet(env, p.keyVariables) != ""
	})
}

func routeDefault(env map[string]string, settings config.Model, home *provider) (route, error) {
	if home == nil {
		return route{}, failure(NoKey, "no model key is set: set ANTHROPIC_API_KEY, OPENAI_API_KEY, GEMINI_API_KEY or "+
			"OPENROUTER_API_KEY; or, for a server of your own, STEADY_LLM_BASE_URL and STEADY_LLM_MODEL")
	}
	name := unnamedModel
	if settings.BaseURL == "" || providerAt(settings.BaseURL) != nil {
		name = catalogue()[home.name].defaultModel
	}
	return routeName(env, settings, home.name+"/"+name)
}

func atProvider(env map[string]string, settings config.Model, p *provider, name string) route {
	settings.Model, settings.BaseURL = name, p.ownURL(env)
	return route{Model: withUsualKey(env, settings, p), provider: p}
}

func withUsualKey(env map[string]string, settings config.Model, p *provider) config.Model {
	if keyOf(settings) == (keySource{}) {
		settings.APIKeyEnv = firstSet(env, p.keyVariables)
	}
	return settings
}

// portable keeps the settings that are tied to no URL, key or model.
func portable(s config.Model) config.Model {
	return config.Model{ReasoningEffort: s.ReasoningEffort, Metadata: s.Metadata, Timeout: s.Timeout,
		StallTimeout: s.StallTimeout, Cheap: s.Cheap, Fallbacks: s.Fallbacks}
}

func unknownProvider(name string) error {
	var known []string
	for _, p := range providers {
		known = append(known, p.name)
	}
	return failure(Fatal, "the model %q names no known provider (%s); for another server set STEADY_LLM_BASE_URL",
		name, strings.Join(known, ", "))
}

// setting names one of the route's settings as the user would write it.
func (r route) setting(key string) string {
	if r.profile != "" {
		return key + " in [models." + r.profile + "]"
	}
	return "STEADY_LLM_" + strings.ToUpper(key)
}

// official reports whether the route leads to a provider's own service.
func (r route) official() bool { return providerAt(r.BaseURL) != nil }
