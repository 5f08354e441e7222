package trajectory

import (
	"bufio"
	"cmp"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"strings"

	"github.com/steadyhands/steadyhands/event"
)

// Exporter writes OpenHands trajectories. Every action is written. One whose effect is not in the workspace, because
// it never ran or a rewind took it back, is marked, and Read skips it.
type Exporter struct {
	Images bool
	// Delegate, if set, returns a delegate's log, whose events then follow the action that started it. Without it,
	// Read refuses a trajectory in which a delegate worked.
	Delegate func(conversation string) ([]event.Event, error)
}

// Export writes a JSON list with one event on each line.
func (x Exporter) Export(w io.Writer, events []event.Event) error {
	out := &output{Writer: bufio.NewWriterSize(w, 64<<10)}
	_ = out.WriteByte('[') // a bufio.Writer keeps its first error for Flush
	if err := x.log(out, events, annex{}); err != nil {
		return err
	}
	_, _ = out.WriteString("]\n")
	return out.Flush()
}

// output numbers the records and writes them.
type output struct {
	*bufio.Writer
	next int
	err  error
}

func (o *output) write(at event.Event, r record) int {
	id := o.next
	r.ID, r.Timestamp = &id, at.Time.UTC().Format("2006-01-02T15:04:05.000000")
	if o.next++; id > 0 {
		_ = o.WriteByte(',')
	}
	encoder := json.NewEncoder(o)
	encoder.SetEscapeHTML(false)
	o.err = cmp.Or(o.err, encoder.Encode(r))
	return id
}

// logExport writes one conversation's events.
type logExport struct {
	Exporter
	out *output
	// marks go on every record: those of a delegate say whose they are.
	marks   annex
	results map[int]event.Event // by action
	undone  map[int]bool        // by event
	// readOnly has the external tools that a replay can do without.
	readOnly map[string]bool
}

func (x Exporter) log(out *output, events []event.Event, marks annex) error {
	l := logExport{Exporter: x, out: out, marks: marks, results: map[int]event.Event{}, undone: undone(events), readOnly: map[string]bool{}}
	for _, e := range events {
		if e.Result != nil {
			l.results[e.Result.Action] = e
		}
	}
	for _, e := range events {
		if err := l.event(e); err != nil || out.err != nil {
			return cmp.Or(err, out.err)
		}
	}
	return nil
}

// undone finds the events that rewinds have taken out of the workspace. Going backwards lets one rewind undo another.
func undone(events []event.Event) map[int]bool {
	gone := map[int]bool{}
	for i, to := len(events)-1, -1; i >= 0; i-- {
		switch e := events[i]; {
		case to >= 0 && e.ID > to:
			gone[e.ID] = true
		case e.View != nil && e.View.Files:
			to = e.View.To
		}
	}
	return gone
}

func (l logExport) event(e event.Event) error {
	switch {
	case e.System != nil:
		for _, spec := range e.System.Tools {
			l.readOnly[spec.Name] = spec.External && spec.ReadOnly
		}
		l.out.write(e, record{Source: fromAgent, Action: "system", Args: fields{"content": encode(e.Text)}, Steady: l.marks})
	case e.Kind == event.KindMessage:
		l.message(e, fromUser, e.Text)
	case e.Kind == event.KindReply:
		return l.reply(e)
	case e.Kind == event.KindCondensation && e.View != nil:
		l.remark(e, "condense", cmp.Or(e.View.Summary, e.Text), fields{})
	case e.Kind == event.KindNote, e.Kind == event.KindRewind:
		l.remark(e, "null", e.Text, fields{})
	case e.State != nil:
		l.remark(e, "agent_state_changed", "", fields{"agent_state": encode(strings.ToLower(string(e.State.To))), "reason": encode(e.State.Reason)})
	}
	return nil
}

func (l logExport) remark(e event.Event, kind, text string, extras fields) {
	l.out.write(e, record{Source: fromEnvironment, Observation: kind, Content: &text, Extras: extras, Steady: l.marks})
}

func (l logExport) message(e event.Event, source, text string) {
	r := record{Source: source, Message: event.Line(text, messageBytes), Action: "message", Steady: l.marks}
	r.Args = fields{"content": encode(text), "image_urls": encode(l.imageURLs(e)), "wait_for_response": encode(source == fromAgent)}
	switch {
	case l.undone[e.ID]:
		r.Steady.Skip = "rewound"
	case l.marks.Delegate != "":
		r.Steady.Skip = "said within a delegate"
	}
	l.out.write(e, r)
}

const messageBytes = 200

func (l logExport) imageURLs(e event.Event) []string {
	if !l.Images {
		return nil
	}
	var urls []string
	for _, image := range e.Images {
		urls = append(urls, "data:"+image.MediaType+";base64,"+base64.StdEncoding.EncodeToString(image.Data))
	}
	return urls
}

func (l logExport) reply(e event.Event) error {
	if e.Reply == nil || len(e.Reply.Actions) == 0 {
		l.message(e, fromAgent, e.Text)
		return nil
	}
	thought := e.Text
	for _, action := range e.Reply.Actions {
		if err := l.action(e, action, thought); err != nil {
			return err
		}
		thought = ""
	}
	return nil
}

func (l logExport) action(reply event.Event, action event.Action, thought string) error {
	result := l.results[action.ID]
	r := recordOf(action, thought)
	r.Steady.Delegate, r.Steady.Skip = l.marks.Delegate, cmp.Or(l.marks.Skip, l.whySkipped(action, result))
	if r.Action == "run" && result.Result != nil && result.Result.Outcome == event.OutcomeRejected {
		r.Args["confirmation_state"] = encode("rejected")
	}
	inline := l.Delegate != nil && result.Result != nil && result.Result.Delegate != ""
	if inline {
		r.Steady.Skip = "the delegate's events follow"
	}
	cause := l.out.write(reply, r)
	if inline {
		if err := l.delegate(result); err != nil {
			return err
		}
	}
	if result.Result != nil {
		observation := observationOf(r, result)
		observation.Cause, observation.Steady.Delegate, observation.Steady.Images = &cause, l.marks.Delegate, l.imageURLs(result)
		l.out.write(result, observation)
	}
	return nil
}

func (l logExport) delegate(result event.Event) error {
	marks := annex{Delegate: result.Result.Delegate, Skip: l.marks.Skip}
	if l.undone[result.ID] {
		marks.Skip = "rewound"
	}
	events, err := l.Delegate(marks.Delegate)
	if err != nil {
		return fmt.Errorf("read the delegate %s: %w", marks.Delegate, err)
	}
	return l.log(l.out, events, marks)
}

// whySkipped says why a replay must leave an action out, or returns "".
func (l logExport) whySkipped(action event.Action, result event.Event) string {
	r := result.Result
	endsTurn := action.Tool == event.ToolFinish || action.Tool == event.ToolDecline || action.Tool == event.ToolAsk
	switch {
	case r == nil, action.Fault != "", r.Outcome == event.OutcomeError, r.Outcome == event.OutcomeRejected,
		r.Outcome == event.OutcomeInterrupted && r.Delegate == "":
		return "it did not run, or was interrupted"
	case l.undone[result.ID]:
		return "rewound"
	case endsTurn && (r.Ending == nil || l.marks.Delegate != ""):
		return "it did not end the conversation's turn"
	case action.Tool == event.ToolWait, l.readOnly[action.Tool]:
		return "it changes nothing"
	}
	return ""
}
