package llm

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steadyhands/steadyhands/config"
)

type variables = map[string]string

// These tests only open models: no request is made.
func TestANameLeadsToOneURLAndItsKey(t *testing.T) {
	const (
		gateway   = "http://gateway.test/v1"
		openAI    = "https://api.openai.com/v1"
		anthropic = "https://api.anthropic.com"
		router    = "https://openrouter.ai/api/v1"
	)
	both := variables{"OPENAI_API_KEY": "oa", "ANTHROPIC_API_KEY": "an"}
	profiles := map[string]config.Model{
		"far":   {Model: "big", BaseURL: "http://far.test/v1", APIKeyEnv: "OPENAI_API_KEY"},
		"open":  {Model: "vllm/meta/llama", BaseURL: "http://open.test/v1"},
		"deep":  {Model: "anthropic/x", ReasoningEffort: "high"},
		"tuned": {Model: "small", ReasoningEffort: "low"},
	}
	for title, c := range map[string]struct {
		env  variables
		own  config.Model
		name string
		want [4]string // wire, URL, model, key
	}{
		"only Anthropic's key": {env: variables{"ANTHROPIC_API_KEY": " an\r\n"}, want: [4]string{"anthropic", anthropic, catalogue()["anthropic"].defaultModel, "an"}},
		"only OpenAI's key":    {env: variables{"OPENAI_API_KEY": "oa"}, want: [4]string{"responses", openAI, catalogue()["openai"].defaultModel, "oa"}},
		"only OpenRouter's":    {env: variables{"OPENROUTER_API_KEY": "or"}, want: [4]string{"chat", router, catalogue()["openrouter"].defaultModel, "or"}},
		"only our key":         {own: config.Model{APIKey: "sk-ant-1"}, want: [4]string{"anthropic", anthropic, catalogue()["anthropic"].defaultModel, "sk-ant-1"}},
		"a prefix":             {env: both, name: "Anthropic/x", want: [4]string{"anthropic", anthropic, "x", "an"}},
		"a bare Claude":        {env: both, name: "claude-x", want: [4]string{"anthropic", anthropic, "claude-x", "an"}},
		"Gemini":               {env: variables{"GEMINI_API_KEY": "ge"}, name: "gemini/x", want: [4]string{"chat", geminiProvider.url, "x", "ge"}},
		"Ollama":               {env: variables{"OLLAMA_HOST": "box.test", "OPENAI_API_KEY": "oa"}, name: "ollama/q:7b", want: [4]string{"chat", "http://box.test:11434/v1", "q:7b", ""}},
		"llama.cpp":            {env: both, name: "llamacpp/x", want: [4]string{"chat", "http://127.0.0.1:8080/v1", "x", ""}},
		"OpenAI's URL variable": {env: variables{"OPENAI_BASE_URL": gateway, "OPENAI_API_KEY": "oa"}, name: "meta/x",
			want: [4]string{"chat", gateway, "meta/x", "oa"}},

		"a URL alone":               {own: config.Model{BaseURL: gateway + "/chat/completions"}, want: [4]string{"chat", gateway, "default", ""}},
		"a URL and the usual key":   {env: both, own: config.Model{BaseURL: gateway, Model: "a"}, want: [4]string{"chat", gateway, "a", "oa"}},
		"another name at the URL":   {env: both, own: config.Model{BaseURL: gateway, Model: "a", APIKey: "gw"}, name: "claude-x", want: [4]string{"chat", gateway, "claude-x", "gw"}},
		"another provider, own key": {env: both, own: config.Model{BaseURL: gateway, Model: "a"}, name: "anthropic/x", want: [4]string{"anthropic", anthropic, "x", "an"}},
		"another provider, no key":  {own: config.Model{BaseURL: gateway, Model: "a", APIKey: "gw"}, name: "anthropic/x", want: [4]string{"anthropic", "http://gateway.test", "x", "gw"}},
		"a name picks no key":       {env: variables{"ANTHROPIC_API_KEY": "an"}, own: config.Model{BaseURL: gateway}, name: "anthropic/x", want: [4]string{"anthropic", "http://gateway.test", "x", ""}},
		"the configuration does":    {env: both, own: config.Model{BaseURL: gateway, Model: "anthropic/x"}, want: [4]string{"anthropic", "http://gateway.test", "x", "an"}},
		"our key stays at home":     {env: both, own: config.Model{Model: "gpt-x", APIKey: "mine"}, name: "anthropic/x", want: [4]string{"anthropic", anthropic, "x", "an"}},
		"not even to a local one":   {own: config.Model{APIKey: "mine"}, name: "vllm/x", want: [4]string{"chat", "http://127.0.0.1:8000/v1", "x", ""}},
		"an aggregator's URL": {env: variables{"OPENROUTER_API_KEY": "or", "ANTHROPIC_API_KEY": "an"}, own: config.Model{BaseURL: router, Model: "anthropic/x"},
			want: [4]string{"chat", router, "anthropic/x", "or"}},

		"a profile":                            {env: both, own: config.Model{BaseURL: gateway, APIKey: "gw"}, name: "FAR", want: [4]string{"chat", "http://far.test/v1", "big", "oa"}},
		"a profile without key":                {env: both, own: config.Model{BaseURL: gateway, APIKey: "gw", Model: "open"}, want: [4]string{"chat", "http://open.test/v1", "meta/llama", ""}},
		"our key and a default profile":        {own: config.Model{Model: "deep", APIKey: "mine"}, want: [4]string{"anthropic", anthropic, "x", "mine"}},
		"and another name":                     {env: both, own: config.Model{Model: "deep", APIKey: "mine"}, name: "gpt-x", want: [4]string{"responses", openAI, "gpt-x", "oa"}},
		"a profile that tunes":                 {own: config.Model{BaseURL: gateway, APIKey: "gw"}, name: "tuned", want: [4]string{"chat", gateway, "small", "gw"}},
		"a profile as the default, and a name": {env: both, own: config.Model{Model: "far"}, name: "gpt-x", want: [4]string{"responses", openAI, "gpt-x", "oa"}},
	} {
		t.Run(title, func(t *testing.T) {
			opened, err := Open(&config.Config{Env: c.env, LLM: c.own, Models: profiles}, c.name)
			require.NoError(t, err)
			m := opened.(*model)
			key, err := m.key(t.Context())
			require.NoError(t, err)
			assert.Equal(t, c.want, [4]string{m.API, m.Info().Endpoint, m.Info().Name, key})
		})
	}
}

func TestOpenSaysWhatToSet(t *testing.T) {
	for _, c := range []struct {
		own        config.Model
		name, says string
		class      Class
	}{
		{class: NoKey, says: "ANTHROPIC_API_KEY, OPENAI_API_KEY"},
		{name: "anthropic/x", own: config.Model{APIKey: "sk-secret"}, class: NoKey, says: "set ANTHROPIC_API_KEY"},
		{name: "gpt-x", own: config.Model{APIKeyEnv: "MY_KEY"}, class: NoKey, says: "MY_KEY"},
		{name: "gpt-x", own: config.Model{APIKeyFile: "/no/such/file"}, class: NoKey, says: "/no/such/file"},
		{name: "gpt-x", own: config.Model{APIKey: "secret\nsecret"}, class: NoKey, says: "one line"},
		{name: "antropic/x", class: Fatal, says: "anthropic, openai"},
		{name: "http://other.test/v1", own: config.Model{APIKey: "sk-secret"}, class: Fatal, says: "no known provider"},
		{name: "ollama/", class: Fatal, says: "ollama/NAME"},
		{name: "azure/x", class: Fatal, says: "AZURE_OPENAI_ENDPOINT"},
		{own: config.Model{BaseURL: "localhost:8000"}, class: Fatal, says: "STEADY_LLM_BASE_URL"},
		{own: config.Model{BaseURL: "http://me:secret@a.test"}, class: Fatal, says: "STEADY_LLM_API_KEY"},
		{own: config.Model{BaseURL: "http://a.test", API: "rest"}, class: Fatal, says: "chat, responses or anthropic"},
		{own: config.Model{BaseURL: "http://a.test", ReasoningEffort: "lots"}, class: Fatal, says: "STEADY_LLM_REASONING_EFFORT"},
	} {
		_, err := Open(&config.Config{LLM: c.own}, c.name)
		var fault *Error
		require.ErrorAs(t, err, &fault, c.says)
		assert.Equal(t, c.class, fault.Class, c.says)
		assert.Contains(t, fault.Message, c.says)
		assert.NotContains(t, fault.Message, "secret")
	}
}

func TestTheCatalogueDescribesModels(t *testing.T) {
	cfg := &config.Config{Env: variables{"OPENAI_API_KEY": "oa", "ANTHROPIC_API_KEY": "an", "GEMINI_API_KEY": "ge"}}
	for name, want := range map[string]struct {
		window int
		prices prices
	}{
		"gpt-5":                   {272_000, prices{1.25, 10, 0.125, 1.25, true}},
		"gpt-5.5":                 {922_000, prices{5, 30, 0.5, 5, true}},
		"gpt-4o-2024-08-06":       {119_808, prices{2.5, 10, 1.25, 2.5, true}},
		"claude-haiku-4-5":        {168_000, prices{1, 5, 0.1, 1.25, true}},
		"gemini/gemini-3.7-flash": {983_040, prices{0.75, 3.75, 0.075, 0.75, true}},
		"ollama/gpt-5":            {unknownWindow, prices{}},
	} {
		opened, err := Open(cfg, name)
		require.NoError(t, err)
		assert.Equal(t, want.window, opened.Info().MaxInputTokens, name)
		assert.Equal(t, want.prices, opened.(*model).prices, name)
		assert.Equal(t, want.prices.known, opened.Info().Vision, name)
	}
}

func TestOneModelsPricesAreNotAnothers(t *testing.T) {
	cfg := &config.Config{LLM: config.Model{BaseURL: "http://a.test", Model: "a", InputPrice: new(0.0), OutputPrice: new(0.0)}}
	for name, priced := range map[string]bool{"": true, "a": true, "b": false} {
		opened, err := Open(cfg, name)
		require.NoError(t, err)
		assert.Equal(t, priced, opened.Info().Priced, name)
	}
}
