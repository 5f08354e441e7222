// Package memory turns a conversation's log into what the model sees, and keeps that within the model's window.
package memory

import (
	"slices"
	"strings"

	"github.com/steadyhands/steadyhands/event"
	"github.com/steadyhands/steadyhands/llm"
)

// Memory is the model's view of one log. Its size follows the view, not the log. The zero value is the view of an
// empty log. Apply and Rendered must not run beside any other call, and what the methods return is read-only.
type Memory struct {
	length int
	ledger event.Ledger
	// view is the latest View, and viewAt the event that carries it.
	view   event.View
	viewAt int

	// events are those shown, as they are shown. details says how much of each is left.
	events  []event.Event
	details []detail
	// settled are the messages that no later event can change or displace.
	settled    []*llm.Message
	group      group
	renderings map[string][]*llm.Message

	tools       map[string]string // by call id
	titles      map[string]bool   // the first lines of notes
	lastMessage int
	gauge       gauge
}

// Apply adds the log's next event. A rewind can bring back events that m no longer holds: Load again after one.
func (m *Memory) Apply(e event.Event) {
	m.ledger.Apply(e)
	if e.View != nil {
		m.rebuild(*e.View, e.ID, m.events, m.details)
	}
	if e.Kind == event.KindReply {
		m.gauge.calibrate(e.Spend)
	}
	m.show(e, whole)
	m.length = e.ID + 1
}

// Len is the length of the log.
func (m *Memory) Len() int { return m.length }

// Ledger is what the log adds up to.
func (m *Memory) Ledger() event.Ledger { return m.ledger }

// Folders are where the conversation works now.
func (m *Memory) Folders() event.Folders {
	if system := m.System().System; system != nil && m.ledger.Folders == (event.Folders{}) {
		return event.Folders{Workspace: system.Workspace, Outputs: system.Outputs}
	}
	return m.ledger.Folders
}

// Events lists the events that the model sees, in the log's order, without what condensations have trimmed.
func (m *Memory) Events() []event.Event { return slices.Clip(m.events) }

// System is event 0.
func (m *Memory) System() event.Event {
	if len(m.events) == 0 {
		return event.Event{}
	}
	return m.events[0]
}

// Last is the latest event that the model sees.
func (m *Memory) Last() event.Event {
	if len(m.events) == 0 {
		return event.Event{}
	}
	return m.events[len(m.events)-1]
}

// LastMessage is the id of the latest user message in view.
func (m *Memory) LastMessage() int { return m.lastMessage }

// Summary is what stands in for the events that were left out.
func (m *Memory) Summary() string { return m.view.Summary }

// ToolOf names the tool that a call in view went to.
func (m *Memory) ToolOf(callID string) (tool string, ok bool) {
	tool, ok = m.tools[callID]
	return tool, ok
}

// HasNote reports whether a note with this first line is in view.
func (m *Memory) HasNote(title string) bool { return m.titles[title] }

// Open returns the actions that have no result yet, and the reply that asked for them.
func (m *Memory) Open() (reply int, actions []event.Action) {
	for i, action := range m.group.actions {
		if !m.group.answered[i] {
			actions = append(actions, action)
		}
	}
	return m.group.reply, actions
}

// Messages is the prompt. Between two Views it only grows at its end and keeps its pointers, except that a stand-in
// answers each open call until its result comes.
func (m *Memory) Messages() []*llm.Message {
	return append(slices.Clip(m.settled), m.group.messages()...)
}

// Rendered is Messages in another format. Each message goes through render once for each name, so the prompt grows
// and keeps its pointers as Messages does.
func (m *Memory) Rendered(name string, render func(*llm.Message) *llm.Message) []*llm.Message {
	messages := m.renderings[name]
	for _, message := range m.settled[len(messages):] {
		messages = append(messages, render(message))
	}
	if m.renderings == nil {
		m.renderings = map[string][]*llm.Message{}
	}
	m.renderings[name] = messages
	messages = slices.Clip(messages)
	for _, message := range m.group.messages() {
		messages = append(messages, render(message))
	}
	return messages
}

// current returns the View that shows what m shows now.
func (m *Memory) current() event.View {
	return event.View{Keep: m.spans(), Summary: m.view.Summary, TrimBefore: m.view.TrimBefore, Refused: m.view.Refused, Ledger: m.ledger}
}

// show adds an event to the view, if it is one that the model sees.
func (m *Memory) show(e event.Event, left detail) {
	if m.tools == nil {
		m.tools, m.titles = map[string]string{}, map[string]bool{}
	}
	if len(e.Images) > 0 && slices.Contains(m.view.Refused, e.ID) {
		e.Text, e.Images = e.Text+refusedImage, nil
	}
	switch {
	case e.Kind == event.KindSystem:
		m.add(&llm.Message{Role: llm.System, Text: e.Text})
	case e.Kind == event.KindMessage:
		m.lastMessage = e.ID
		m.add(&llm.Message{Role: llm.User, Text: orElse(e.Text, emptyMessage), Images: e.Images})
	case e.Kind == event.KindReply:
		m.showReply(e)
	case e.Result != nil:
		if !m.showResult(e) {
			return
		}
	case e.Kind == event.KindNote || e.Kind == event.KindRewind:
		if !m.showNote(e) {
			return
		}
	default:
		return
	}
	m.events, m.details = append(m.events, e), append(m.details, left)
	m.gauge.add(weigh(e), survives(e))
}

func (m *Memory) showReply(e event.Event) {
	m.settle()
	message := replyMessage(e)
	m.add(message)
	for _, call := range message.Calls {
		m.tools[call.CallID] = call.Tool
	}
	if len(message.Calls) > 0 {
		m.group = newGroup(e.ID, message.Calls)
	}
}

// showResult reports false for a result whose call is answered already or out of view.
func (m *Memory) showResult(e event.Event) bool {
	if !m.group.answer(e.Result.Action, m.resultMessage(e)) {
		return false
	}
	if m.group.missing == 0 {
		m.settle()
	}
	return true
}

// showNote reports whether a note or rewind shows the model anything: its text, or the end of calls that it cut off.
func (m *Memory) showNote(e event.Event) bool {
	cutsOff := e.Kind == event.KindRewind && m.group.missing > 0
	if cutsOff {
		m.settle()
	}
	if e.Text == "" {
		return cutsOff
	}
	title, _, _ := strings.Cut(e.Text, "\n")
	m.titles[title] = true
	m.add(Note(e.Text))
	return true
}

// add holds a message back while calls are open, because nothing may come between a call and its result.
func (m *Memory) add(message *llm.Message) {
	if m.group.missing > 0 {
		m.group.held = append(m.group.held, message)
		return
	}
	m.settled = append(m.settled, message)
}

// settle closes the latest reply's calls. Those without a result keep their stand-in.
func (m *Memory) settle() {
	m.settled = append(m.settled, m.group.messages()...)
	m.group = group{}
}

// survives reports whether every condensation keeps an event.
func survives(e event.Event) bool {
	return e.Kind == event.KindSystem || e.Kind == event.KindMessage || e.Pinned
}
