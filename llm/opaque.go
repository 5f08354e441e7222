package llm

import (
	"encoding/json"
	"slices"
)

// ownOpaque decodes a message's opaque data if this model made it. Damaged data is as good as none.
func ownOpaque[T any](m *model, message *Message) (data T) {
	if message.Opaque != nil && message.Opaque.Origin == m.origin {
		_ = json.Unmarshal(message.Opaque.Data, &data)
	}
	return data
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
