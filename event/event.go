// Package event is the vocabulary that every other package shares: the entries of a conversation's log,
// the actions an agent takes, their results, and the states a conversation passes through.
package event

import (
	"encoding/json"
	"time"
)

// Kind says what an event records.
type Kind string

// The kinds of event. Event 0 is always a System event and event 1 the task, a Message.
const (
	KindSystem       Kind = "system"       // the system prompt and the tools on offer
	KindMessage      Kind = "message"      // what a user said
	KindReply        Kind = "reply"        // what the agent said, with the actions it asks for
	KindResult       Kind = "result"       // what came of one action
	KindNote         Kind = "note"         // what Steadyhands itself tells the model
	KindCondensation Kind = "condensation" // the model's view was made smaller
	KindRewind       Kind = "rewind"       // the model's view was taken back to an earlier event
	KindState        Kind = "state"        // the conversation changed state
	KindCharge       Kind = "charge"       // a model call failed, and was billed all the same
	KindPlacement    Kind = "placement"    // a host took ownership of the sandbox
)

// Event is one entry of a conversation's append-only log. Of the pointer fields, Kind selects one.
type Event struct {
	ID   int       `json:"id"`
	Time time.Time `json:"time"`
	Kind Kind      `json:"kind"`
	// Key names the write that made this event, so that a retry finds it instead of writing it again.
	Key    string  `json:"key,omitempty"`
	Text   string  `json:"text,omitempty"`
	Images []Image `json:"images,omitempty"`
	// Pinned marks a note that survives condensation, as user messages do.
	Pinned bool `json:"pinned,omitempty"`
	// Spend is what this event cost: a reply's or a summary's model call, or all that a delegate used.
	Spend *Metrics `json:"spend,omitempty"`

	System    *System     `json:"system,omitempty"`
	Reply     *Reply      `json:"reply,omitempty"`
	Result    *Result     `json:"result,omitempty"`
	View      *View       `json:"view,omitempty"` // condensations and rewinds
	State     *Transition `json:"state,omitempty"`
	Placement *Placement  `json:"placement,omitempty"`
}

// Image is a picture for a model that can see.
type Image struct {
	MediaType string `json:"media_type"`
	Data      []byte `json:"data"`
}

// System holds all that a worker on any host needs to step the agent. The prompt is the event's Text.
type System struct {
	// Agent is the registered agent that takes the steps.
	Agent string     `json:"agent"`
	Tools []ToolSpec `json:"tools"`
	// Skills are those that a word in a user's message switches on.
	Skills []Skill `json:"skills,omitempty"`
	// Workspace and Outputs are folders as commands see them. Outputs holds the text of each result, as ACTION.txt.
	// A Placement may replace them.
	Workspace string `json:"workspace"`
	Outputs   string `json:"outputs,omitempty"`
}

// ToolSpec describes a tool to the model and to the confirmation gate.
type ToolSpec struct {
	Name        string          `json:"name"`
	Description string          `json:"description"`
	Schema      json.RawMessage `json:"schema"`
	// ReadOnly tools change nothing, whatever their arguments.
	ReadOnly bool `json:"read_only,omitempty"`
	// Repeatable tools may be called again for the same action after a crash.
	Repeatable bool `json:"repeatable,omitempty"`
	// External tools run outside the sandbox: MCP tools and those of an SDK program.
	External bool `json:"external,omitempty"`
	// Destructive is set for an external tool that does not rule out destroying something.
	Destructive bool `json:"destructive,omitempty"`
}

// Skill is knowledge that joins the conversation when a user says one of its trigger words.
type Skill struct {
	Name     string   `json:"name"`
	Triggers []string `json:"triggers"`
	Text     string   `json:"text"`
}

// Reply is one step of the agent. What it said is the event's Text.
type Reply struct {
	Actions []Action `json:"actions,omitempty"`
	Model   string   `json:"model,omitempty"`
	// Reasoning is the model's thinking as far as it may be shown.
	Reasoning string  `json:"reasoning,omitempty"`
	Opaque    *Opaque `json:"opaque,omitempty"`
}

// Opaque is what a provider wants back verbatim with the reply that it came with, such as signed thinking.
type Opaque struct {
	// Origin names who made Data. It goes to nobody else.
	Origin string          `json:"origin"`
	Data   json.RawMessage `json:"data"`
}

// Placement gives a conversation's sandbox to a host. Only the latest one's host may run its tools.
type Placement struct {
	Host string `json:"host"`
	// Folders is set where they are not those that the model knows, as for a copy in the local sandbox.
	Folders Folders `json:"folders,omitzero"`
}

// Folders are a conversation's workspace and the folder of its results' texts, as commands see them.
type Folders struct {
	Workspace string `json:"workspace"`
	Outputs   string `json:"outputs"`
}

// InlineBytes is the size up to which a result's text is never trimmed from the model's view. A longer one is
// also a file in the outputs folder.
const InlineBytes = 200
