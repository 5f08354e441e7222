package activities

import (
	"fmt"
	"time"

	"github.com/steadyhands/steadyhands/event"
)

// The names under which the activities are registered.
const (
	OpenName    = "SteadyOpen"
	PrepareName = "SteadyPrepare"
	StepName    = "Step"
	RunToolName = "RunTool"
	RecordName  = "SteadyRecord"
	RewindName  = "SteadyRewind"
	ReleaseName = "SteadyRelease"
	NotifyName  = "SteadyNotify"
)

// The search attributes, both of type Keyword, that a conversation sets where they are registered.
const (
	StateAttribute  = "SteadyState"
	ParentAttribute = "SteadyParent"
)

// HeartbeatTimeout is how long a dead worker goes unnoticed. Anything shorter throws away paid model calls
// whenever Temporal stalls.
const HeartbeatTimeout = 10 * time.Second

// TaskLine is how much of the task a status shows, in bytes.
const TaskLine = 200

// Ref names a conversation.
type Ref struct {
	ID string `json:"id"`
	// Root is set for a delegate: the conversation whose sandbox and keys it uses.
	Root string `json:"root,omitempty"`
	// Origin is the first run of the workflow that asks. It changes when an ended conversation goes on.
	Origin string `json:"origin"`
}

func (r Ref) root() string {
	if r.Root != "" {
		return r.Root
	}
	return r.ID
}

// Parent places a delegate. Its task is in the parent's log.
type Parent struct {
	ID     string `json:"id"`
	Root   string `json:"root"`
	Action int    `json:"action"`
	Level  int    `json:"level"`
	Model  string `json:"model,omitempty"`
}

// DelegateID is the id of the conversation that an action of the parent starts.
func DelegateID(parent string, action int) string {
	return fmt.Sprintf("%s-delegate-%d", event.SafeName(parent), action)
}

// Call is the part of the input that all activities on the log share.
type Call struct {
	Ref
	// From is the log's length as far as the workflow knows. What lies beyond it, an earlier attempt wrote.
	From int `json:"from"`
	// Entries are appended before anything else, unless they are already there.
	Entries []event.Event `json:"entries,omitempty"`
	// Status, if set, is stored.
	Status *event.Status `json:"status,omitempty"`
}

// Caller is an input that holds a Call.
type Caller interface{ Common() *Call }

// Common implements Caller.
func (c *Call) Common() *Call { return c }

// Progress is the part of the output that all activities on the log share.
type Progress struct {
	Events int `json:"events"`
	// Unread is set while the log holds a user's message that the agent has not seen.
	Unread bool `json:"unread,omitempty"`
	// Ledger and Plan are left out where they cannot have changed.
	Ledger *Totals      `json:"ledger,omitempty"`
	Plan   []event.Task `json:"plan,omitzero"`
}

// Totals is what a conversation has used, without and with its delegates.
type Totals struct {
	Local event.Metrics `json:"local"`
	Total event.Metrics `json:"total"`
}

// Reporter is an output that holds a Progress.
type Reporter interface{ Report() *Progress }

// Report implements Reporter.
func (p *Progress) Report() *Progress { return p }

// Seed says what a client has put in the store for a new conversation to begin with.
type Seed string

// The kinds of seed.
const (
	SeedReplay Seed = "replay" // a Recording
	SeedImport Seed = "import" // the events of a conversation that another program saved
)

// Key is where in the conversation's folder the seed is.
func (s Seed) Key() string { return string(s) + ".json" }

// TakenMessage explains why a new task cannot have this id.
func TakenMessage(id string) string {
	return fmt.Sprintf("the id %q is taken; choose another, or go on with that conversation by `steady send` or `steady resume`",
		event.Line(id, 80))
}
