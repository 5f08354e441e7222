package llmtest

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"
)

const (
	bytesPerToken = 4
	callIDPrefix  = "call_step"
)

// Request is a request in terms that are the same for every wire format.
type Request struct {
	Wire             Wire
	Path, Model, Key string
	Header           http.Header
	Messages         []Message
	// Tools holds the names of the tools on offer.
	Tools []string
	Body  []byte
	Time  time.Time
	// Number counts the server's requests from 0.
	Number int
	// Turn is the number of assistant messages in the prompt.
	Turn int
	// Step is one more than the Step of the latest reply with calls in the prompt, and 0 without one. It is read
	// from the call ids that the server gave, so unlike Turn it keeps counting when the prompt is condensed.
	Step int
	// Tokens is the prompt's size. Repeated is the number of bytes at its start that the previous request had too.
	Tokens, Repeated int
}

// Message is one message of a request. Each tool result is a message of its own.
type Message struct {
	// Role is system, user, assistant or tool.
	Role   string
	Text   string
	Images int
	Calls  []Call
	CallID string
	// Signature is that of the reasoning which came back with an assistant's message.
	Signature string
}

// Last returns the prompt's last message.
func (r Request) Last() Message {
	if len(r.Messages) == 0 {
		return Message{}
	}
	return r.Messages[len(r.Messages)-1]
}

// Texts returns the text of each message of one role.
func (r Request) Texts(role string) []string {
	var texts []string
	for _, m := range r.Messages {
		if m.Role == role {
			texts = append(texts, m.Text)
		}
	}
	return texts
}

// Contains reports whether any message holds text.
func (r Request) Contains(text string) bool {
	return slices.ContainsFunc(r.Messages, func(m Message) bool { return strings.Contains(m.Text, text) })
}

// Has reports whether the body has a top-level field of that name.
func (r Request) Has(field string) bool {
	var fields map[string]json.RawMessage
	return json.Unmarshal(r.Body, &fields) == nil && fields[field] != nil
}

func (r *Request) parse() error {
	if err := dialects[r.Wire].parse(r); err != nil {
		return err
	}
	r.Turn = len(r.Texts("assistant"))
	switch {
	case r.Model == "":
		return errors.New("you must provide a model")
	case len(r.Messages) == 0:
		return errors.New("at least one message is required")
	}
	return errors.Join(r.checkPairs(), r.checkSignatures())
}

// checkPairs wants each call to have an id of its own, and its one result straight after it.
func (r Request) checkPairs() error {
	seen := map[string]bool{}
	var open []string
	for i, m := range r.Messages {
		if m.Role == "tool" {
			at := slices.Index(open, m.CallID)
			if at < 0 {
				return fmt.Errorf("message %d is the result of %q, which is not an open call", i, m.CallID)
			}
			open = slices.Delete(open, at, at+1)
			continue
		}
		if len(open) > 0 {
			break
		}
		for _, call := range m.Calls {
			if call.ID == "" || seen[call.ID] || call.Name == "" {
				return fmt.Errorf("message %d: the call %q needs a name and an id of its own", i, call.ID)
			}
			seen[call.ID] = true
			open = append(open, call.ID)
		}
	}
	if len(open) > 0 {
		return fmt.Errorf("the calls %q have no result", open)
	}
	return nil
}

// checkSignatures wants this model's reasoning back, and no other model's.
func (r Request) checkSignatures() error {
	own := r.signature()
	for i, m := range r.Messages {
		if m.Signature != "" && m.Signature != own {
			return fmt.Errorf("message %d has an invalid signature", i)
		}
		if m.Signature == "" && len(m.Calls) > 0 && strings.HasSuffix(m.Calls[0].ID, own) {
			return fmt.Errorf("message %d came back without its signed block", i)
		}
	}
	return nil
}

func (r Request) signature() string {
	return fmt.Sprintf("sig%08x", crc32.ChecksumIEEE([]byte(string(r.Wire)+r.Model)))
}

// callID holds the step, and the signature of a reply that reasons, so that the server need remember neither.
func (r Request) callID(index int, signed bool) string {
	id := fmt.Sprintf("%s%d_%d_%d", callIDPrefix, r.Step, r.Number, index)
	if signed {
		id += "_" + r.signature()
	}
	return id
}

func nextStep(body []byte) int {
	const mark = `id":"` + callIDPrefix
	at := bytes.LastIndex(body, []byte(mark))
	if at < 0 {
		return 0
	}
	digits, _, _ := bytes.Cut(body[at+len(mark):], []byte("_"))
	step, _ := strconv.Atoi(string(digits))
	return step + 1
}

// content is a string or a list of parts, on any wire.
type content []part

type part struct {
	Type, Text string
	// The rest is Anthropic's.
	ID, Name, Signature string
	Input               json.RawMessage
	ToolUseID           string `json:"tool_use_id"`
	Content             content
}

func (c *content) UnmarshalJSON(data []byte) error {
	if data[0] != '"' {
		return json.Unmarshal(data, (*[]part)(c))
	}
	*c = content{{Type: "text"}}
	return json.Unmarshal(data, &(*c)[0].Text)
}

func (c content) message(role string) Message {
	m := Message{Role: role}
	for _, p := range c {
		m.Text += p.Text
		if strings.Contains(p.Type, "image") {
			m.Images++
		}
	}
	return m
}
