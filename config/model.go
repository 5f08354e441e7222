package config

// Model is a model profile: it binds a URL to its key. The section [llm] is the default one, and
// [models.NAME] are the named ones.
type Model struct {
	Model   string `mapstructure:"model"`
	BaseURL string `mapstructure:"base_url"`
	// The key is given directly, or as a variable, a file or a command.
	APIKey        string `mapstructure:"api_key"`
	APIKeyEnv     string `mapstructure:"api_key_env"`
	APIKeyFile    string `mapstructure:"api_key_file"`
	APIKeyCommand string `mapstructure:"api_key_command"`

	MaxInputTokens int `mapstructure:"max_input_tokens"`
	// Cheap names the model for summaries and delegates. Fallbacks take over, in order, while this one is down.
	Cheap     string   `mapstructure:"cheap"`
	Fallbacks []string `mapstructure:"fallbacks"`
}
