package event

import "encoding/json"

// The names of the built-in tools.
const (
	ToolBash     = "execute_bash"
	ToolEditor   = "str_replace_editor"
	ToolPatch    = "apply_patch"
	ToolGlob     = "glob"
	ToolGrep     = "grep"
	ToolThink    = "think"
	ToolPlan     = "task_tracker"
	ToolWait     = "wait"
	ToolDelegate = "delegate"
	ToolAsk      = "ask_user"
	ToolFinish   = "finish"
	ToolDecline  = "decline"
)

// Action is one tool call.
type Action struct {
	// ID counts a conversation's actions from 1. A provider's ids may repeat or be missing.
	ID int `json:"id"`
	// CallID pairs the call with its result on the provider's wire. It is unique within the model's view.
	CallID string `json:"call_id"`
	Tool   string `json:"tool"`
	// Args is always a JSON object, empty when the model's arguments could not be read.
	Args json.RawMessage `json:"args"`
	// Fault says why the call cannot run. It becomes the call's result.
	Fault string `json:"fault,omitempty"`
	// Summary is one line of plain text for people.
	Summary string `json:"summary,omitempty"`
	Rating  Rating `json:"rating,omitzero"`
}

// Risk is how much harm an action could do.
type Risk string

// The levels of risk.
const (
	RiskLow     Risk = "LOW"
	RiskMedium  Risk = "MEDIUM"
	RiskHigh    Risk = "HIGH"
	RiskUnknown Risk = "UNKNOWN"
)

// Rating is the security analyzer's judgement of an action.
type Rating struct {
	Risk   Risk   `json:"risk,omitempty"`
	Reason string `json:"reason,omitempty"`
	// ReadOnly is set only where the action is proven to change nothing.
	ReadOnly bool `json:"read_only,omitempty"`
	// Allowed and Denied are set where one of the user's own rules decides.
	Allowed bool `json:"allowed,omitempty"`
	Denied  bool `json:"denied,omitempty"`
}

// Outcome says how an action ended.
type Outcome string

// The outcomes of an action.
const (
	OutcomeOK          Outcome = "ok"
	OutcomeFailed      Outcome = "failed"      // it ran and did not succeed: a non-zero exit, an edit without a match
	OutcomeError       Outcome = "error"       // it could not run: bad arguments, an unknown tool, a broken server
	OutcomeRunning     Outcome = "running"     // the command goes on as a job
	OutcomeRejected    Outcome = "rejected"    // a person or a rule refused it, or one before it
	OutcomeInterrupted Outcome = "interrupted" // the conversation was stopped or rewound first
	OutcomeUnknown     Outcome = "unknown"     // it began, its end was lost, and it was not run again
)

// Result is what came of one action. What the model reads is the event's Text and Images.
type Result struct {
	Action   int     `json:"action"`
	Tool     string  `json:"tool"`
	Outcome  Outcome `json:"outcome"`
	ExitCode *int    `json:"exit_code,omitempty"`
	// Diff shows people what an edit changed, as a unified diff.
	Diff string `json:"diff,omitempty"`
	// Plan, when not nil, replaces the conversation's plan.
	Plan   []Task  `json:"plan,omitzero"`
	Ending *Ending `json:"ending,omitempty"`
	// Delegate is the id of the conversation that did the work.
	Delegate string `json:"delegate,omitempty"`
	// Differs says, in a replay, how this result differs from the recorded one.
	Differs string `json:"differs,omitempty"`
}

// Task is one item of the agent's plan.
type Task struct {
	Title  string `json:"title"`
	Status string `json:"status"` // todo, in_progress or done
	Notes  string `json:"notes,omitempty"`
}

// Ending is set on the result with which the agent ends its turn.
type Ending struct {
	// State is Finished, Rejected or AwaitingInput.
	State   State           `json:"state"`
	Message string          `json:"message"`
	Outputs json.RawMessage `json:"outputs,omitempty"`
	// Checked is set when the command that defines done has passed.
	Checked bool `json:"checked,omitempty"`
}
