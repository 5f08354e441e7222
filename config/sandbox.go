package config

import "time"

// Sandbox holds the defaults of a conversation's sandbox.
type Sandbox struct {
	Kind    string   `mapstructure:"kind"`
	Image   string   `mapstructure:"image"`
	Setup   string   `mapstructure:"setup"`
	Network string   `mapstructure:"network"`
	Mounts  []string `mapstructure:"mounts"`
	Env     []string `mapstructure:"env"`
	// Memory, such as "8g", and Processes limit a container.
	Memory    string `mapstructure:"memory"`
	Processes int    `mapstructure:"processes"`
	// IdleTimeout is how long a sandbox with no live process stays up.
	IdleTimeout time.Duration `mapstructure:"idle_timeout"`
}
