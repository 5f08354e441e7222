package config

import "time"

// Model is a model profile: it binds a URL to its key. The section [llm] is the default one, and
// [models.NAME] are the named ones. A zero or nil field leaves the choice to the catalogue or the provider.
type Model struct {
	Model   string `mapstructure:"model"`
	BaseURL string `mapstructure:"base_url"`
	// The key is given directly, or as a variable, a file or a command.
	APIKey        string `mapstructure:"api_key"`
	APIKeyEnv     string `mapstructure:"api_key_env"`
	APIKeyFile    string `mapstructure:"api_key_file"`
	APIKeyCommand string `mapstructure:"api_key_command"`

	// API is the wire format: chat, responses or anthropic.
	API string `mapstructure:"api"`
	// APIVersion selects one of Azure's dated APIs instead of its v1 API.
	APIVersion string `mapstructure:"api_version"`

	MaxInputTokens  int      `mapstructure:"max_input_tokens"`
	MaxOutputTokens int      `mapstructure:"max_output_tokens"`
	ReasoningEffort string   `mapstructure:"reasoning_effort"`
	Temperature     *float64 `mapstructure:"temperature"`

	// Prices are in US dollars for a million tokens.
	InputPrice      *float64 `mapstructure:"input_price"`
	OutputPrice     *float64 `mapstructure:"output_price"`
	CachedPrice     *float64 `mapstructure:"cached_price"`
	CacheWritePrice *float64 `mapstructure:"cache_write_price"`

	// Vision says whether the model takes images, and Patches whether it is offered apply_patch.
	Vision  *bool `mapstructure:"vision"`
	Patches *bool `mapstructure:"patches"`
	// TextTools is for a model without native tool calls.
	TextTools bool `mapstructure:"text_tools"`
	// Metadata says whether requests name their conversation, user and agent, for a gateway's accounting.
	Metadata bool `mapstructure:"metadata"`

	// Timeout bounds one request, and StallTimeout a silence within it.
	Timeout      time.Duration `mapstructure:"timeout"`
	StallTimeout time.Duration `mapstructure:"stall_timeout"`

	// Cheap names the model for summaries and delegates. Fallbacks take over, in order, while this one is down.
	Cheap     string   `mapstructure:"cheap"`
	Fallbacks []string `mapstructure:"fallbacks"`
}
