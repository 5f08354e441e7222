package llm

import (
	"net"
	"net/url"
	"strings"
)

// The wire formats, as a profile's api setting spells them.
const (
	apiChat      = "chat"
	apiResponses = "responses"
	apiAnthropic = "anthropic"
)

// provider is what the prefix of a model's name stands for.
type provider struct {
	name string
	// url is its own base URL, which the first of urlVariables that is set replaces.
	url          string
	urlVariables []string
	keyVariables []string
	// keyPrefix is how its keys begin, where that tells them from others.
	keyPrefix string
	// selfHosted servers need no key.
	selfHosted bool
	// An aggregator serves others' models, under names that begin with their makers'.
	aggregator bool
}

var (
	anthropicProvider = &provider{name: "anthropic", url: "https://api.anthropic.com", keyPrefix: "sk-ant-",
		urlVariables: []string{"ANTHROPIC_BASE_URL"}, keyVariables: []string{"ANTHROPIC_API_KEY"}}
	openAIProvider = &provider{name: "openai", url: "https://api.openai.com/v1",
		urlVariables: []string{"OPENAI_BASE_URL", "OPENAI_API_BASE"}, keyVariables: []string{"OPENAI_API_KEY"}}
	geminiProvider = &provider{name: "gemini", url: "https://generativelanguage.googleapis.com/v1beta/openai", keyPrefix: "AIza",
		keyVariables: []string{"GEMINI_API_KEY", "GOOGLE_API_KEY"}}
	openRouterProvider = &provider{name: "openrouter", url: "https://openrouter.ai/api/v1", keyPrefix: "sk-or-", aggregator: true,
		urlVariables: []string{"OPENROUTER_BASE_URL"}, keyVariables: []string{"OPENROUTER_API_KEY"}}
	azureProvider = &provider{name: "azure",
		urlVariables: []string{"AZURE_OPENAI_ENDPOINT", "AZURE_API_BASE"}, keyVariables: []string{"AZURE_OPENAI_API_KEY", "AZURE_API_KEY"}}
	ollamaProvider = &provider{name: "ollama", url: "http://127.0.0.1:" + ollamaPort, selfHosted: true,
		urlVariables: []string{"OLLAMA_HOST"}, keyVariables: []string{"OLLAMA_API_KEY"}}
)

const ollamaPort = "11434"

// providers is in the order in which their keys choose the default model.
var providers = []*provider{
	anthropicProvider, openAIProvider, geminiProvider, openRouterProvider,
	{name: "deepseek", url: "https://api.deepseek.com/v1", keyVariables: []string{"DEEPSEEK_API_KEY"}},
	{name: "xai", url: "https://api.x.ai/v1", keyPrefix: "xai-", keyVariables: []string{"XAI_API_KEY"}},
	{name: "groq", url: "https://api.groq.com/openai/v1", keyPrefix: "gsk_", aggregator: true, keyVariables: []string{"GROQ_API_KEY"}},
	azureProvider, ollamaProvider,
	{name: "vllm", url: "http://127.0.0.1:8000/v1", selfHosted: true,
		urlVariables: []string{"VLLM_BASE_URL"}, keyVariables: []string{"VLLM_API_KEY"}},
	{name: "llamacpp", url: "http://127.0.0.1:8080/v1", selfHosted: true,
		urlVariables: []string{"LLAMACPP_BASE_URL"}, keyVariables: []string{"LLAMA_API_KEY"}},
	{name: "litellm_proxy", urlVariables: []string{"LITELLM_PROXY_API_BASE"}, keyVariables: []string{"LITELLM_PROXY_API_KEY"}},
}

func findProvider(matches func(*provider) bool) *provider {
	for _, p := range providers {
		if matches(p) {
			return p
		}
	}
	return nil
}

// splitName takes a provider's prefix off a model's name. Without one the provider is nil.
func splitName(name string) (*provider, string) {
	prefix, rest, prefixed := strings.Cut(name, "/")
	if p := findProvider(func(p *provider) bool { return prefixed && strings.EqualFold(p.name, prefix) }); p != nil {
		return p, rest
	}
	return nil, name
}

// providerOf returns the provider that a name stands for when no URL is given.
func providerOf(name string) *provider {
	p, _ := splitName(name)
	switch {
	case p != nil:
		return p
	case strings.HasPrefix(name, "claude-"):
		return anthropicProvider
	case strings.HasPrefix(name, "gemini-"):
		return geminiProvider
	}
	return openAIProvider
}

// providerAt returns the service that is known to live at a URL, or nil.
func providerAt(baseURL string) *provider {
	at, err := url.Parse(baseURL)
	if err != nil {
		return nil
	}
	if strings.HasSuffix(at.Hostname(), ".openai.azure.com") {
		return azureProvider
	}
	return findProvider(func(p *provider) bool {
		return !p.selfHosted && strings.HasPrefix(p.url+"/", "https://"+at.Host+"/")
	})
}

// ownURL returns where the provider is, given the user's variables.
func (p *provider) ownURL(env map[string]string) string {
	variable := firstSet(env, p.urlVariables)
	if variable == "" {
		return p.url
	}
	address := strings.TrimSpace(env[variable])
	if p != ollamaProvider || strings.Contains(address, "://") {
		return address
	}
	// OLLAMA_HOST may leave out the scheme and the port.
	if _, _, err := net.SplitHostPort(address); err != nil {
		address += ":" + ollamaPort
	}
	return "http://" + address
}

// firstSet returns the first of the variables that has a value.
func firstSet(env map[string]string, variables []string) string {
	for _, name := range variables {
		if strings.TrimSpace(env[name]) != "" {
			return name
		}
	}
	return ""
}
