package llm

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"
)

// callDelta is a piece of a tool call. Servers leave out or repeat its index, its id and its name.
type callDelta struct {
	Index    *int
	ID       looseString
	Function struct {
		Name      string
		Arguments looseString
	}
	ExtraContent json.RawMessage `json:"extra_content"`
}

type joinedCall struct {
	index     *int
	id, name  string
	arguments strings.Builder
	extra     json.RawMessage
	// renamed is set when the name came again after whole arguments: more of them belong to another call.
	renamed bool
}

// joinedCalls puts a reply's calls together from their pieces.
type joinedCalls []*joinedCall

func (j *joinedCalls) add(delta callDelta) {
	call := j.continuedBy(delta)
	if call == nil || call.endedBy(delta) {
		j.begin(delta)
		return
	}
	if call.renamed = call.renamed || delta.Function.Name != "" && call.whole(); call.renamed && delta.Function.Arguments != "" {
		delta.Function.Name = call.name
		j.begin(delta)
		return
	}
	call.take(delta)
}

func (j *joinedCalls) begin(delta callDelta) {
	call := &joinedCall{index: delta.Index}
	call.take(delta)
	*j = append(*j, call)
}

// continuedBy returns the latest call with the delta's index, or else with its id, or else the latest of all.
func (j joinedCalls) continuedBy(delta callDelta) *joinedCall {
	for _, call := range slices.Backward(j) {
		if delta.Index != nil && call.index != nil {
			if *delta.Index == *call.index {
				return call
			}
		} else if delta.ID == "" || string(delta.ID) == call.id || delta.Function.Name != "" {
			return call
		}
	}
	return nil
}

// endedBy reports whether the delta names another tool, or names a tool under another id.
func (c *joinedCall) endedBy(delta callDelta) bool {
	name, id := delta.Function.Name, string(delta.ID)
	return name != "" && c.name != "" && (name != c.name || id != "" && c.id != "" && id != c.id)
}

func (c *joinedCall) whole() bool {
	arguments := strings.TrimSpace(c.arguments.String())
	return strings.HasSuffix(arguments, "}") && json.Valid([]byte(arguments))
}

func (c *joinedCall) take(delta callDelta) {
	c.id, c.name = cmp.Or(c.id, string(delta.ID)), cmp.Or(c.name, delta.Function.Name)
	c.arguments.WriteString(string(delta.Function.Arguments))
	if isSet(delta.ExtraContent) {
		c.extra = delta.ExtraContent
	}
}
