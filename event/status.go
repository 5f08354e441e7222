package event

import (
	"encoding/json"
	"errors"
	"regexp"
	"strconv"
	"time"
)

// Status is where a conversation stands: the answer to the status query.
type Status struct {
	ID     string `json:"id"`
	State  State  `json:"state"`
	Reason string `json:"reason"`
	// Iteration counts steps, those of delegates included.
	Iteration int `json:"iteration"`
	// Cost is in US dollars, and null where a model's price is unknown.
	Cost    *float64 `json:"cost"`
	Pending *Pending `json:"pending"`

	// Task is the task's first line, and Doing that of the work in hand.
	Task      string `json:"task"`
	Doing     string `json:"doing,omitempty"`
	Agent     string `json:"agent,omitempty"`
	Workspace string `json:"workspace,omitempty"`
	// Model is the name that was asked for, and empty for the default. AnsweredBy is the model of the latest reply.
	Model      string `json:"model,omitempty"`
	AnsweredBy string `json:"answered_by,omitempty"`
	// Hint says what to send to move the conversation on.
	Hint string `json:"hint,omitempty"`
	// NextTry is when a durable timer ends the wait.
	NextTry time.Time `json:"next_try,omitzero"`
	// Queued counts messages that the agent's next step will see.
	Queued int `json:"queued,omitempty"`
	// Events is the length of the log as far as the workflow knows.
	Events        int     `json:"events"`
	MaxIterations int     `json:"max_iterations,omitempty"`
	MaxBudget     float64 `json:"max_budget,omitempty"`
	Local         Metrics `json:"local"`
	Total         Metrics `json:"total"`
	Plan          []Task  `json:"plan,omitempty"`
	Loop          *Loop   `json:"loop,omitempty"`

	// Answer is the agent's last word, its question included. Outputs is what it finished with.
	Answer  string          `json:"answer,omitempty"`
	Outputs json.RawMessage `json:"outputs,omitempty"`
	// CheckPassed is set where the conversation has a command that defines done.
	CheckPassed *bool `json:"check_passed,omitempty"`

	// Parent and Level place a delegate. Delegates lists this conversation's own: the latest that have ended, then
	// those at work.
	Parent    string     `json:"parent,omitempty"`
	Level     int        `json:"level,omitempty"`
	Delegates []Delegate `json:"delegates,omitempty"`

	Started time.Time `json:"started,omitzero"`
	Updated time.Time `json:"updated,omitzero"`
}

// Tallied returns the status with Iteration and Cost worked out from Total.
func (s Status) Tallied() Status {
	s.Iteration, s.Cost = s.Total.Steps, nil
	if s.Total.Unpriced == 0 {
		s.Cost = new(s.Total.Cost)
	}
	return s
}

// Pending is the action that waits for confirmation.
type Pending struct {
	Action  ActionRef `json:"action"`
	Tool    string    `json:"tool"`
	Summary string    `json:"summary"`
	Risk    Risk      `json:"risk"`
	Reason  string    `json:"reason,omitempty"`
	// Conversation, Event and Local find the whole action: its conversation, its reply, and its id there.
	Conversation string    `json:"conversation"`
	Event        int       `json:"event"`
	Local        int       `json:"local"`
	Deadline     time.Time `json:"deadline,omitzero"`
}

// Delegate is a child conversation as its parent sees it.
type Delegate struct {
	ID     string  `json:"id"`
	Action int     `json:"action"`
	Agent  string  `json:"agent"`
	State  State   `json:"state"`
	Total  Metrics `json:"total"`
}

// Loop describes what the agent keeps repeating.
type Loop struct {
	Type    string `json:"type"`
	Repeats int    `json:"repeats"`
	// Start is the event at which the loop began.
	Start int `json:"start"`
}

// ActionRef names an action to confirm: "7", or "7.3" for action 3 of the delegate that action 7 started.
type ActionRef string

var actionRefPattern = regexp.MustCompile(`^[0-9]{1,9}(\.[0-9]{1,9}){0,15}$`)

// MarshalJSON writes a conversation's own action as a number and a delegate's as a string.
func (r ActionRef) MarshalJSON() ([]byte, error) {
	if n, err := strconv.Atoi(string(r)); err == nil {
		return json.Marshal(n)
	}
	return json.Marshal(string(r))
}

// UnmarshalJSON reads a number or a string.
func (r *ActionRef) UnmarshalJSON(data []byte) error {
	var number json.Number
	text := ""
	if json.Unmarshal(data, &text) != nil && json.Unmarshal(data, &number) == nil {
		text = number.String()
	}
	if !actionRefPattern.MatchString(text) {
		return errors.New("an action id looks like 7, or like \"7.3\" for a delegate's action")
	}
	*r = ActionRef(text)
	return nil
}
