//go:build chaos && linux

// Package audit judges a run of the fault suite. It imports only the standard library, and takes the product's word
// for nothing: it holds the stored JSON against what was seen from outside.
package audit

import (
	"encoding/json"
	"time"
)

// Evidence is all that was seen of a run.
type Evidence struct {
	Conversations []*Conversation
	// Containers names those that the engines still have.
	Containers []string
	// Refusals are the model server's reasons for the requests that a real provider would have refused.
	Refusals []string
}

// Conversation is all that was seen of one conversation.
type Conversation struct {
	ID string
	// Delegate is set for one that another conversation started. It has no workspace of its own, and cannot move.
	Delegate bool
	// Result is what a delegate's parent was told of it.
	Result string
	// Closed is the status of its last workflow run, as Temporal names it.
	Closed string
	Files  []File
	// Requests are those that reached the model server.
	Requests []Request
	Messages []Message
	// Witness holds the lines of a mounted folder, which no move or checkpoint touches. Each command and each edit adds
	// its token. The person adds "confirmed N" before sending a confirmation that may approve action N.
	Witness []string
	// Workspace holds the tokens that commands added to a file in the workspace, as its last host has it.
	Workspace []string
}

// File is an object under the conversation's messages/.
type File struct {
	Name string
	JSON json.RawMessage
	// Writes holds when S3 took each write of it.
	Writes []time.Time
}

// Request is a request to the model. The reply to it has the text "reply SERIAL".
type Request struct {
	Serial, Step int
	// Time is when its headers arrived, and Whole when its last byte did.
	Time, Whole time.Time
	// Replies and Results are the texts of the model's replies and of the tool results in the prompt.
	Replies, Results []string
	// Said holds the texts of the user's role in the prompt.
	Said []string
}

// Message is one that the person sent. Unless Temporal answered that it accepted it, it may or may not arrive.
type Message struct {
	Text     string
	Accepted bool
}

// event is the little that the audit reads of the stored format.
type event struct {
	ID     int
	Kind   string
	Text   string
	Reply  struct{ Actions []action }
	Result struct {
		Action  int
		Outcome string
	}
	State     struct{ To, Reason string }
	Placement struct{ Host string }

	stored time.Time
}

type action struct {
	ID   int
	Tool string
	Args json.RawMessage
}
