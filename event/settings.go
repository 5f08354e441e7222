package event

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"time"
)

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

// Overlaid returns s with every value that other sets.
func (s Settings) Overlaid(other Settings) Settings {
	into, from := reflect.ValueOf(&s).Elem(), reflect.ValueOf(other)
	for i := range from.NumField() {
		if !from.Field(i).IsZero() {
			into.Field(i).Set(from.Field(i))
		}
	}
	return s
}

// Validate names the first value that can never be right.
func (s Settings) Validate() error {
	switch {
	case s.Workspace != "" && s.Repo != "":
		return errors.New("both a workspace and a repo are given; choose workspace to work in place, or repo to work on a clone")
	case !slices.Contains([]string{"", SandboxDocker, SandboxLocal}, s.Sandbox):
		return fmt.Errorf("sandbox is %q; choose docker or local", s.Sandbox)
	case !slices.Contains([]Policy{"", ConfirmAlways, ConfirmRisky, ConfirmNever}, s.Confirm):
		return fmt.Errorf("confirm is %q; choose always, risky or never", s.Confirm)
	case s.MaxIterations < 0:
		return fmt.Errorf("max_iterations is %d; give a positive number", s.MaxIterations)
	case !(s.MaxBudget >= 0):
		return fmt.Errorf("max_budget is %v; give a positive number of dollars", s.MaxBudget)
	}
	if timeout, err := time.ParseDuration(s.ConfirmTimeout); s.ConfirmTimeout != "" && (err != nil || timeout < 0) {
		return fmt.Errorf("confirm_timeout is %q; give a duration such as 30m or 12h", s.ConfirmTimeout)
	}
	if holdsLogin(s.Repo) {
		return errors.New("the repo's URL holds a login or a query, or is malformed; it would be stored as it is, " +
			"so give the plain URL, and let a git credential helper or an SSH agent log in")
	}
	return nil
}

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
