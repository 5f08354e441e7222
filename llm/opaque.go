package llm

import (
	"encoding/json"
	"regexp"
	"slices"
)

// ownOpaque decodes a message's opaque data if this model made it. Damaged data is as good as none.
func ownOpaque[T any](m *model, message *Message) (data T) {
	if message.Opaque != nil && message.Opaque.Origin == m.origin && !message.disowned.Load() {
		_ = json.Unmarshal(message.Opaque.Data, &data)
	}
	return data
}

var staleWords = regexp.MustCompile(`(?i)(invalid|corrupted)\W+(thought.)?signature|encrypted.content.*(verified|decrypted)`)

// disownIfStale stops sending the messages' opaque data if a refusal says that it no longer holds, as after a change
// of account or of the history before it. It reports whether the next request will differ.
func (m *model) disownIfStale(refusal string, messages []*Message) (changed bool) {
	if !staleWords.MatchString(refusal) {
		return false
	}
	for _, message := range messages {
		if message.Opaque != nil && message.Opaque.Origin == m.origin && !message.disowned.Swap(true) {
			message.encoded.Store(nil)
			changed = true
		}
	}
	return changed
}

// opaqueJSON is nil for a value with nothing in it.
func opaqueJSON(value any) (json.RawMessage, error) {
	data, err := json.Marshal(value)
	if err != nil || !isSet(data) {
		return nil, err
	}
	return data, nil
}

// placed is a block of reasoning and its place in a reply, where it must go back.
type placed struct {
	// After counts what came before it: the text, once, and each call.
	After int             `json:"after,omitempty"`
	Block json.RawMessage `json:"block"`
}

func place(block any, spoke bool, calls []Call) placed {
	p := placed{After: len(calls)}
	if spoke {
		p.After++
	}
	p.Block, _ = json.Marshal(block) // blocks hold only strings
	return p
}

// interleave puts reasoning back among a reply's text and calls. Reasoning that led to neither is left out:
// providers refuse it at a message's end.
func interleave(items []any, reasoning []placed) []any {
	count := len(items)
	for _, p := range slices.Backward(reasoning) {
		if p.After >= 0 && p.After < count {
			items = slices.Insert(items, p.After, any(p.Block))
		}
	}
	return items
}
