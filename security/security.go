// Package security rates what an action could do, and says which actions wait for a person.
package security

import (
	"github.com/steadyhands/steadyhands/config"
	"github.com/steadyhands/steadyhands/event"
)

// Subject is an action together with the place where it would run.
type Subject struct {
	Action event.Action
	Tool   event.ToolSpec
	// Sandbox is docker or local.
	Sandbox string
	// Workspace is the folder as commands see it.
	Workspace string
	// Secrets names the variables that hold the conversation's secrets.
	Secrets []string
	// Mounts are HOST:CONTAINER[:ro].
	Mounts []string
}

// Analyzer judges actions before they run.
type Analyzer interface {
	Rate(Subject) event.Rating
}

// New returns the built-in analyzer, which also heeds the model's own label and the user's rules.
// It is safe for concurrent use.
func New(cfg config.Security) (Analyzer, error) {
	allow, err := parseRules("security.allow", cfg.Allow)
	if err != nil {
		return nil, err
	}
	deny, err := parseRules("security.deny", cfg.Deny)
	if err != nil {
		return nil, err
	}
	return &analyzer{allow: allow, deny: deny}, nil
}

// NeedsConfirmation reports whether an action with this rating waits for a person. The caller refuses a
// denied action first. A policy that it does not know counts as always.
func NeedsConfirmation(policy event.Policy, rating event.Rating) bool {
	switch {
	case policy == event.ConfirmNever || rating.Allowed:
		return false
	case rating.Risk == event.RiskHigh:
		return true
	}
	return policy != event.ConfirmRisky && !rating.ReadOnly
}
