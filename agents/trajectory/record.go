package trajectory

import (
	"encoding/json"
	"slices"

	"github.com/steadyhands/steadyhands/event"
)

// fields is a JSON object whose keys depend on the kind of action or observation.
type fields map[string]json.RawMessage

// get reads one field. What is absent, null or of another type is zero.
func get[T any](f fields, key string) T {
	var value T
	if json.Unmarshal(f[key], &value) != nil {
		return *new(T)
	}
	return value
}

func (f fields) has(key string) bool { return len(f[key]) > 0 && string(f[key]) != "null" }

// encode is for values that JSON can always hold.
func encode(value any) json.RawMessage {
	data, _ := json.Marshal(value)
	return data
}

// record is one event of a trajectory: an action or an observation.
type record struct {
	ID          *int    `json:"id"`
	Timestamp   string  `json:"timestamp,omitempty"`
	Source      string  `json:"source"`
	Message     string  `json:"message"`
	Action      string  `json:"action,omitempty"`
	Args        fields  `json:"args,omitzero"`
	Timeout     float64 `json:"timeout,omitempty"`
	Observation string  `json:"observation,omitempty"`
	Cause       *int    `json:"cause,omitempty"`
	Content     *string `json:"content,omitempty"`
	Extras      fields  `json:"extras,omitzero"`
	Success     *bool   `json:"success,omitempty"`
	// Steady is what only our own exports have. OpenHands ignores it.
	Steady annex `json:"steady,omitzero"`
}

type annex struct {
	// Skip says why the action is not replayed.
	Skip string `json:"skip,omitempty"`
	// Args are the arguments for which OpenHands' action has no place.
	Args    fields        `json:"args,omitempty"`
	Outcome event.Outcome `json:"outcome,omitempty"`
	// Delegate is the conversation that the event belongs to, where that is not the exported one.
	Delegate string   `json:"delegate,omitempty"`
	Images   []string `json:"image_urls,omitempty"`
}

// The sources of a record.
const (
	fromUser        = "user"
	fromAgent       = "agent"
	fromEnvironment = "environment"
)

// kindMCP is OpenHands' action for any tool by name. It also carries those of our tools that have no action there.
const kindMCP = "call_tool_mcp"

// equivalent pairs one of OpenHands' actions with our tool.
type equivalent struct {
	kind, tool string
	// args maps the action's arguments to the tool's.
	args map[string]string
}

var equivalents = []equivalent{
	{"run", event.ToolBash, same("command", "is_input")},
	{"edit", event.ToolEditor, same("command", "path", "file_text", "old_str", "new_str", "insert_line")},
	{"read", event.ToolEditor, same("path", "view_range")},
	{"think", event.ToolThink, same("thought")},
	{"task_tracking", event.ToolPlan, same("command", "task_list")},
	{"finish", event.ToolFinish, map[string]string{"final_thought": "message", "outputs": "outputs"}},
	{"reject", event.ToolDecline, map[string]string{"thought": "reason"}},
}

func same(names ...string) map[string]string {
	mapping := map[string]string{}
	for _, name := range names {
		mapping[name] = name
	}
	return mapping
}

func findEquivalent(match func(equivalent) bool) (equivalent, bool) {
	if i := slices.IndexFunc(equivalents, match); i >= 0 {
		return equivalents[i], true
	}
	return equivalent{}, false
}
