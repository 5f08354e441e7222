// Package config reads the user's settings from flags, the environment and a file into one validated struct.
package config

import (
	"time"

	"github.com/steadyhands/steadyhands/event"
)

// Config is every setting. The key KEY of section SECTION is also the variable STEADY_<SECTION>_<KEY>.
type Config struct {
	// Home holds all local state.
	Home string `mapstructure:"-"`
	// File is the configuration file that was read; empty if there is none.
	File string `mapstructure:"-"`
	// Env is the environment that this configuration was read with. Keys and secrets are looked up in it.
	Env map[string]string `mapstructure:"-"`

	LLM      Model            `mapstructure:"llm"`
	Models   map[string]Model `mapstructure:"models"`
	Run      Run              `mapstructure:"run"`
	Sandbox  Sandbox          `mapstructure:"sandbox"`
	Security Security         `mapstructure:"security"`
	Stuck    Stuck            `mapstructure:"stuck"`
	Store    Store            `mapstructure:"store"`
	MCP      MCP              `mapstructure:"mcp"`
	Notify   Notify           `mapstructure:"notify"`
	Worker   Worker           `mapstructure:"worker"`
	Log      Log              `mapstructure:"log"`
}

// Run holds the defaults of a new conversation.
type Run struct {
	Agent         string  `mapstructure:"agent"`
	MaxIterations int     `mapstructure:"max_iterations"`
	MaxBudget     float64 `mapstructure:"max_budget"`
	// MaxDelegateLevel is how deep delegates may nest.
	MaxDelegateLevel int `mapstructure:"max_delegate_level"`
	// Checkpoints switches the workspace's snapshots on.
	Checkpoints bool `mapstructure:"checkpoints"`
}

// Security holds the confirmation policy and the user's own rules.
type Security struct {
	// Confirm is empty by default, which means risky in Docker and always on the host.
	Confirm        event.Policy  `mapstructure:"confirm"`
	ConfirmTimeout time.Duration `mapstructure:"confirm_timeout"`
	Allow          []string      `mapstructure:"allow"`
	Deny           []string      `mapstructure:"deny"`
	// Secrets names the variables that every conversation's commands get, and that are masked in all output.
	Secrets []string `mapstructure:"secrets"`
}

// Stuck holds how many repeats make a loop.
type Stuck struct {
	Repeats       int `mapstructure:"repeats" json:"repeats"`
	Errors        int `mapstructure:"errors" json:"errors"`
	Monologue     int `mapstructure:"monologue" json:"monologue"`
	Cycles        int `mapstructure:"cycles" json:"cycles"`
	Condensations int `mapstructure:"condensations" json:"condensations"`
}

// Store says where conversations and checkpoints are kept.
type Store struct {
	// URL is a folder or s3://BUCKET/PREFIX. By default it is the folder "store" in the home.
	URL string `mapstructure:"url"`
	// Endpoint and Region are for S3 and its look-alikes.
	Endpoint string `mapstructure:"endpoint"`
	Region   string `mapstructure:"region"`
}

// MCP says where the mcpServers JSON is.
type MCP struct {
	// File is by default "mcp.json" in the home.
	File    string        `mapstructure:"file"`
	Timeout time.Duration `mapstructure:"timeout"`
}

// Notify is the webhook that is called when a conversation needs a person or ends.
type Notify struct {
	URL    string `mapstructure:"url"`
	Secret string `mapstructure:"secret"`
}

// Worker says what a worker takes on, and what a workflow's input may ask of it.
type Worker struct {
	TaskQueue string `mapstructure:"task_queue"`
	// WorkspaceRoots are the folders under which workspaces and local repositories may lie; MountRoots likewise.
	WorkspaceRoots []string `mapstructure:"workspace_roots"`
	MountRoots     []string `mapstructure:"mount_roots"`
	AllowLocal     bool     `mapstructure:"allow_local"`
	// AllowSecrets names the variables that an input may ask for.
	AllowSecrets []string `mapstructure:"allow_secrets"`
	// MaxSandboxes is how many conversations this host works on at once; 0 means no limit.
	MaxSandboxes int `mapstructure:"max_sandboxes"`
	// HostTimeout is how long a host may stay away before its conversations on copies move.
	HostTimeout time.Duration `mapstructure:"host_timeout"`
	// Listen is the address of the metrics and health endpoints; empty means none.
	Listen string `mapstructure:"listen"`
}

// Log says how the worker logs.
type Log struct {
	Level  string `mapstructure:"level"`
	Format string `mapstructure:"format"`
}

// Default returns the settings that hold when nothing is configured. It has no home, and so no store.
func Default() *Config {
	return &Config{
		Env:     map[string]string{},
		Models:  map[string]Model{},
		Run:     Run{Agent: "coder", MaxIterations: 500, MaxDelegateLevel: 2, Checkpoints: true},
		Sandbox: Sandbox{Kind: event.SandboxDocker, Memory: "8g", Processes: 4096, IdleTimeout: 5 * time.Minute},
		Stuck:   Stuck{Repeats: 4, Errors: 3, Monologue: 3, Cycles: 3, Condensations: 10},
		MCP:     MCP{Timeout: 2 * time.Minute},
		Worker:  Worker{TaskQueue: "steady", HostTimeout: 5 * time.Minute},
		Log:     Log{Level: "info", Format: "text"},
	}
}
