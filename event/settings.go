package event

import "encoding/json"

// Settings is what somebody asks for in a conversation: the workflow's input, less the task. It holds names,
// never keys. What it leaves empty, the worker's configuration fills in.
type Settings struct {
	// Workspace is a folder on the worker's host that is worked on in place. Repo is a path or URL that is cloned.
	Workspace string `json:"workspace,omitempty"`
	Repo      string `json:"repo,omitempty"`
	Agent     string `json:"agent,omitempty"`
	Model     string `json:"model,omitempty"`

	Sandbox string   `json:"sandbox,omitempty"`
	Image   string   `json:"image,omitempty"`
	Setup   string   `json:"setup,omitempty"`
	Network string   `json:"network,omitempty"`
	Mounts  []string `json:"mounts,omitempty"`  // HOST:CONTAINER[:ro]
	Env     []string `json:"env,omitempty"`     // NAME=VALUE
	Secrets []string `json:"secrets,omitempty"` // names of variables

	Confirm Policy `json:"confirm,omitempty"`
	// ConfirmTimeout is a duration such as "30m", after which a pending action is rejected.
	ConfirmTimeout string `json:"confirm_timeout,omitempty"`
	// Headless is true unless set: nobody is there to answer the agent's questions.
	Headless      *bool   `json:"headless,omitempty"`
	MaxIterations int     `json:"max_iterations,omitempty"`
	MaxBudget     float64 `json:"max_budget,omitempty"`

	// Until is the command that must pass before the agent may finish.
	Until        string          `json:"until,omitempty"`
	OutputSchema json.RawMessage `json:"output_schema,omitempty"`
	// Inputs are named values shown to the agent with the task.
	Inputs map[string]json.RawMessage `json:"inputs,omitempty"`
	UserID string                     `json:"user_id,omitempty"`
}

// IsHeadless reports whether the agent must do without answers from the user.
func (s Settings) IsHeadless() bool { return s.Headless == nil || *s.Headless }

// The kinds of sandbox.
const (
	SandboxDocker = "docker"
	SandboxLocal  = "local"
)

// Policy says which actions wait for a person's confirmation.
type Policy string

// The confirmation policies.
const (
	ConfirmAlways Policy = "always" // all that is not proven read-only
	ConfirmRisky  Policy = "risky"  // what is rated HIGH
	ConfirmNever  Policy = "never"
)
