package memory

import (
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/steadyhands/steadyhands/event"
	"github.com/steadyhands/steadyhands/sandbox/runner/clip"
)

// detail says how much of an event is left in view.
type detail int8

const (
	whole   detail = iota
	clipped        // the head and tail of a result that the model has yet to read
	bare           // no body
)

const (
	// clippedBytes is what the results of the latest reply share when they do not fit the window.
	clippedBytes = 3000
	// An argument above longArgumentBytes is trimmed to its first keptArgumentBytes.
	longArgumentBytes = 1000
	keptArgumentBytes = 200
)

// rebuild starts the view afresh from those of events that view keeps. details says how far each is trimmed already.
func (m *Memory) rebuild(view event.View, at int, events []event.Event, details []detail) {
	*m = Memory{length: m.length, ledger: m.ledger, view: view, viewAt: at}
	lastReply, calls := at, 0
	for _, e := range slices.Backward(events) {
		if e.Reply != nil && covers(view.Keep, e.ID) {
			lastReply, calls = e.ID, len(e.Reply.Actions)
			break
		}
	}
	summarised := view.Summary == ""
	for i, e := range events {
		if !covers(view.Keep, e.ID) {
			continue
		}
		if !summarised && e.Kind == event.KindReply {
			m.showSummary()
			summarised = true
		}
		left := details[i]
		switch {
		case e.ID >= view.TrimBefore || left == bare:
		case e.ID > lastReply && e.Result != nil:
			e, left = m.clip(e, left, clippedBytes/max(calls, 1))
		default:
			e, left = m.strip(e), bare
		}
		m.show(e, left)
	}
	if !summarised {
		m.showSummary()
	}
}

func (m *Memory) showSummary() {
	text := summaryText(m.view.Summary, m.view.Ledger.Plan)
	m.add(Note(text))
	m.gauge.add(tokens(len(text))+messageTokens, false)
}

// clip leaves a result its head and tail.
func (m *Memory) clip(e event.Event, left detail, limit int) (event.Event, detail) {
	if left == clipped {
		return e, clipped
	}
	if len(e.Images) > 0 {
		return m.strip(e), bare
	}
	e.Text = m.clipResult(e, max(limit, 2*event.InlineBytes))
	return e, clipped
}

func (m *Memory) clipResult(e event.Event, limit int) string {
	if len(e.Text) <= limit {
		return e.Text
	}
	return clip.Text(e.Text, limit, m.whereSaved(e))
}

// strip takes the bulk out of a result or a reply.
func (m *Memory) strip(e event.Event) event.Event {
	switch {
	case e.Result != nil:
		result := *e.Result
		result.Diff = ""
		if len(e.Text) > event.InlineBytes {
			e.Text = fmt.Sprintf("[Output removed to save room (%s).%s]", verdict(result), m.whereSaved(e))
		}
		if len(e.Images) > 0 {
			e.Text += "\n[Image removed to save room.]"
		}
		e.Result, e.Images = &result, nil
	case e.Reply != nil:
		reply := *e.Reply
		reply.Reasoning, reply.Actions = "", slices.Clone(reply.Actions)
		for i, action := range reply.Actions {
			reply.Actions[i].Args = shortArguments(action.Args)
		}
		e.Reply = &reply
	}
	return e
}

func verdict(result event.Result) string {
	if result.ExitCode != nil {
		return fmt.Sprintf("exit code %d", *result.ExitCode)
	}
	return string(result.Outcome)
}

func (m *Memory) whereSaved(e event.Event) string {
	outputs := m.Folders().Outputs
	if outputs == "" {
		return ""
	}
	return " It is in " + path.Join(outputs, fmt.Sprintf("%d.txt", e.Result.Action))
}

// shortArguments cuts long strings, such as the text of a file that was written long ago. The plan, a list, stays.
func shortArguments(arguments json.RawMessage) json.RawMessage {
	var fields map[string]json.RawMessage
	if len(arguments) <= longArgumentBytes || json.Unmarshal(arguments, &fields) != nil {
		return arguments
	}
	for name, value := range fields {
		var text string
		if json.Unmarshal(value, &text) == nil && len(text) > longArgumentBytes {
			head := strings.ToValidUTF8(text[:keptArgumentBytes], "")
			fields[name], _ = json.Marshal(head + "\n[The call had the whole text. The rest was removed here to save room.]")
		}
	}
	short, _ := json.Marshal(fields)
	return short
}
