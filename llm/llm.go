// Package llm calls language models over three wire formats (chat completions, the Responses API and
// Anthropic's Messages), classes their failures and prices their usage.
package llm

import (
	"context"
	"sync/atomic"

	"github.com/steadyhands/steadyhands/event"
)

// Role says who wrote a message.
type Role string

// The roles of a message.
const (
	System    Role = "system"
	User      Role = "user"
	Assistant Role = "assistant"
	Tool      Role = "tool"
)

// Message is one entry of a prompt. It keeps its own encoding, so it must not be changed or copied once it is sent.
type Message struct {
	Role   Role
	Text   string
	Images []event.Image
	// Calls and Opaque belong to an assistant's message.
	Calls  []event.Action
	Opaque *event.Opaque
	// CallID and Failed belong to a tool's result.
	CallID string
	Failed bool

	encoded atomic.Pointer[encoding]
	// disowned is set once the provider has refused the opaque data that it made.
	disowned atomic.Bool
	// counted is what a server made of the prompt that ended with this message.
	counted atomic.Pointer[count]
}

// Request asks a model for one reply.
type Request struct {
	// Messages should be the same pointers from step to step: only new ones are encoded.
	Messages []*Message
	Tools    []event.ToolSpec
	Stop     []string
	Metadata Metadata
	// OnText gets the reply's text as it arrives. OnRestart says that the text so far is void. Both may be nil.
	OnText    func(delta string)
	OnRestart func()
}

// Metadata says on whose behalf a request is made.
type Metadata struct {
	Conversation, User, Agent string
}

// Call is a tool call as the model sent it: its id may be missing or repeated, and its arguments may be anything.
type Call struct {
	ID, Name, Arguments string
}

// Response is a model's whole reply.
type Response struct {
	Text, Reasoning string
	Calls           []Call
	Opaque          *event.Opaque
	// Truncated is set when the provider cut the reply short, so that its last call must not run.
	Truncated bool
	Model     string
	Spend     event.Metrics
}

// Info is what is known of a model without calling it.
type Info struct {
	// Name is the name that the provider knows, and Endpoint the URL without any credentials.
	Name, Endpoint string
	MaxInputTokens int
	// Vision: it takes images. TextTools: it has no native tool calls. Patches: it is trained on apply_patch.
	// Priced: its prices are known.
	Vision, TextTools, Patches, Priced bool
	// Cheap and Fallbacks are names for Open.
	Cheap     string
	Fallbacks []string
}

// Model is a language model behind one URL and key. It is safe for concurrent use.
type Model interface {
	Info() Info
	// Complete fails with an *Error, or with the context's error once that has ended.
	Complete(ctx context.Context, request Request) (Response, error)
}
