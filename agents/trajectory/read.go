package trajectory

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/steadyhands/steadyhands/config"
	"github.com/steadyhands/steadyhands/event"
)

// MaxBytes is the size of the largest file that Read takes.
const MaxBytes = 512 << 20

// bookkeeping are the actions that change nothing in a sandbox and say nothing to the user.
var bookkeeping = []string{
	"system", "recall", "null", "change_agent_state", "condensation", "condensation_request", "loop_recovery",
	"add_task", "modify_task", "summarize", "initialize", "start",
}

// Read reads a trajectory, or one run of an output.jsonl. run is an instance id or a line, and may be "" where the
// file has only one. If any action has no tool here, Read refuses the file and names the action.
func Read(path, run string) (*Script, error) {
	text, err := config.ReadText(path, MaxBytes)
	if err != nil {
		return nil, err
	}
	script, err := parse(text, run)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return script, nil
}

func parse(text, run string) (*Script, error) {
	list, instruction, err := findEvents(text, run)
	if err != nil {
		return nil, err
	}
	entries, err := readEntries(list, true)
	if err != nil {
		return nil, err
	}
	var b builder
	observations := observationsOf(entries)
	for i, e := range entries {
		if replayed(e.record, observations[i]) {
			if err := b.add(e, observations[i]); err != nil {
				return nil, fmt.Errorf("line %d: %w", e.line, err)
			}
		}
	}
	return b.finish(instruction)
}

// observationsOf finds, by the index of each action, what came of it: by cause, or else by position.
func observationsOf(entries []entry) map[int]*record {
	found, byID, latest := map[int]*record{}, map[int]int{}, -1
	for i := range entries {
		r := &entries[i].record
		switch {
		case r.Action != "":
			if latest = i; r.ID != nil {
				byID[*r.ID] = i
			}
		case r.Observation == "null" || r.Observation == "agent_state_changed":
		case r.Cause == nil:
			found[latest] = cmp.Or(found[latest], r)
		default:
			if action, ok := byID[*r.Cause]; ok {
				found[action] = r
			}
		}
	}
	return found
}

// replayed reports whether a record is an action that took effect.
func replayed(r record, observation *record) bool {
	confirmation := cmp.Or(get[string](r.Args, "confirmation_state"), get[string](r.Args, "is_confirmed"))
	switch {
	case r.Action == "", r.Source == fromEnvironment, r.Steady.Skip != "", slices.Contains(bookkeeping, r.Action):
		return false
	case observation != nil && observation.Observation == "user_rejected":
		return false
	}
	// OpenHands logs an action that waits for confirmation a second time, once it has the answer.
	return confirmation != "rejected" && confirmation != "awaiting_confirmation"
}

type builder struct {
	script Script
	// refused has the first line of each kind of action without a tool, in order.
	refused      []string
	refusedKinds []string
}

func (b *builder) add(e entry, observation *record) error {
	if e.Action == "message" {
		b.addMessage(e.record)
		return nil
	}
	action, err := translate(e.record)
	var missing noTool
	switch {
	case errors.As(err, &missing):
		if kind := event.Line(string(missing), quotedBytes); !slices.Contains(b.refusedKinds, kind) && len(b.refused) < listedRuns {
			b.refusedKinds = append(b.refusedKinds, kind)
			b.refused = append(b.refused, fmt.Sprintf("%s (line %d)", kind, e.line))
		}
		return nil
	case err != nil:
		return err
	}
	text := get[string](e.Args, "thought")
	if action.Tool == event.ToolThink || action.Tool == event.ToolDecline || action.Tool == event.ToolFinish && get[string](e.Args, "final_thought") == "" {
		text = "" // it is the action's own argument
	}
	b.addStep(text, []event.Action{action}, []Expected{expected(e.Action, observation)})
	return nil
}

func (b *builder) addMessage(r record) {
	text := get[string](r.Args, "content")
	started := b.script.Task != "" || len(b.script.Steps) > 0
	switch {
	// The oldest layout has no source. There, only the agent waits for a response.
	case r.Source == fromAgent, r.Source == "" && get[bool](r.Args, "wait_for_response"):
		b.addStep(text, nil, nil)
	case started:
		b.script.Unanswered = append(b.script.Unanswered, text)
	default:
		b.script.Task = text
	}
}

func (b *builder) addStep(text string, actions []event.Action, expect []Expected) {
	reply := event.Event{Kind: event.KindReply, Text: text, Reply: &event.Reply{Actions: actions}}
	b.script.Steps = append(b.script.Steps, Step{Messages: b.script.Unanswered, Reply: reply, Expect: expect})
	b.script.Unanswered = nil
}

func (b *builder) finish(instruction string) (*Script, error) {
	switch {
	case len(b.refused) > 0:
		return nil, fmt.Errorf("it cannot be replayed, because there is no tool for %s; nothing was run", strings.Join(b.refused, ", "))
	case len(b.script.Steps) == 0:
		return nil, errors.New("it has no actions to replay")
	}
	b.script.Task = cmp.Or(b.script.Task, instruction, "Replay the recorded actions.")
	return &b.script, nil
}

func expected(kind string, observation *record) Expected {
	if observation == nil || observation.Content == nil {
		return Expected{}
	}
	if kind == "run" && observation.Observation == "run" {
		code := cmp.Or(get[*int](get[fields](observation.Extras, "metadata"), "exit_code"), get[*int](observation.Extras, "exit_code"))
		if code != nil && *code < 0 {
			return Expected{} // it was still running, so its output depends on timing
		}
		return Expected{ExitCode: code, Output: observation.Content}
	}
	failed := observation.Observation == "error" || strings.HasPrefix(*observation.Content, "ERROR:")
	if outcome := observation.Steady.Outcome; outcome != "" {
		failed = outcome != event.OutcomeOK
	}
	return Expected{Failed: &failed}
}
