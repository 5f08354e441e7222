package workflows

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"go.temporal.io/sdk/workflow"

	"github.com/steadyhands/steadyhands/activities"
	"github.com/steadyhands/steadyhands/event"
)

// MaxTextBytes is the most that a task or a message may hold.
const MaxTextBytes = 256 << 10

// Input starts a conversation. In JSON it is this object, or a string that is the task. Without a task it
// opens the conversation stored under the workflow's id.
type Input struct {
	Task string `json:"task,omitempty"`
	event.Settings
	// Seed says what a client has put in the store for the conversation to begin with.
	Seed activities.Seed `json:"seed,omitempty"`

	// Parent is set for a delegate, and Carried after continue-as-new.
	Parent  *activities.Parent `json:"_parent,omitempty"`
	Carried *carried           `json:"_carried,omitempty"`

	// fault is kept for the workflow to fail with, in words of our own.
	fault error
}

// UnmarshalJSON reads a string or an object.
func (in *Input) UnmarshalJSON(data []byte) error {
	type object Input
	if json.Unmarshal(data, &in.Task) != nil {
		in.fault = decodeStrictly(data, (*object)(in))
	}
	return nil
}

// Validate says what is wrong with the input, as far as can be told without a worker.
func (in *Input) Validate() error {
	if in.fault != nil {
		return fmt.Errorf(`bad input: %w; give the task as a JSON string, or an object such as {"task": "...", "max_iterations": 50}`, in.fault)
	}
	if in.Task != "" {
		if err := CheckText("task", in.Task); err != nil {
			return err
		}
	}
	return in.Settings.Validate()
}

// checkOrigin refuses from anybody else the keys that only a conversation itself sets.
func (in *Input) checkOrigin(info *workflow.Info) error {
	parent := info.ParentWorkflowExecution
	if in.Carried != nil && info.ContinuedExecutionRunID == "" || in.Parent != nil && (parent == nil || parent.ID != in.Parent.ID) {
		return errors.New("bad input: the keys _parent and _carried are for a conversation's own use; leave them out")
	}
	return nil
}

// CheckText refuses a task or a message that is blank or too long.
func CheckText(what, text string) error {
	if strings.TrimSpace(text) == "" {
		return fmt.Errorf("the %s is empty", what)
	}
	if len(text) > MaxTextBytes {
		return fmt.Errorf("the %s has %d bytes and the limit is %d; put the text in a file in the workspace and name that file",
			what, len(text), MaxTextBytes)
	}
	return nil
}

// decodeStrictly reads a JSON object and names the key that is misspelt or has the wrong type.
func decodeStrictly(data []byte, into any) error {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	err := decoder.Decode(into)
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		if mismatch.Field == "" {
			return fmt.Errorf("a JSON %s does not fit here", mismatch.Value)
		}
		key := mismatch.Field[strings.LastIndex(mismatch.Field, ".")+1:]
		return fmt.Errorf("the key %q cannot be a JSON %s", key, mismatch.Value)
	}
	if err != nil {
		return errors.New(strings.Replace(err.Error(), "json: unknown field", "unknown key", 1))
	}
	return nil
}
