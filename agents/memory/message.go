package memory

import (
	"fmt"
	"strings"

	"github.com/steadyhands/steadyhands/event"
	"github.com/steadyhands/steadyhands/llm"
)

// Providers refuse empty messages and unanswered calls, so these stand in.
const (
	emptyMessage = "(no text)"
	emptyResult  = "(no output)"
	cutOff       = "This call has no result: the conversation was cut off here. Check its effects before you rely on them."
)

// maxResultBytes is the most that the model sees of one result, whatever its window.
const maxResultBytes = 64 << 10

// Note is a message from Steadyhands itself. It has the user's role, the only one that every provider takes in
// mid-conversation.
func Note(text string) *llm.Message {
	return &llm.Message{Role: llm.User, Text: "<system-note>\n" + text + "\n</system-note>"}
}

func replyMessage(e event.Event) *llm.Message {
	message := &llm.Message{Role: llm.Assistant, Text: e.Text}
	if e.Reply != nil {
		message.Calls, message.Opaque = e.Reply.Actions, e.Reply.Opaque
	}
	if len(message.Calls) == 0 {
		message.Text = orElse(e.Text, emptyMessage)
	}
	return message
}

func (m *Memory) resultMessage(e event.Event) *llm.Message {
	outcome := e.Result.Outcome
	return &llm.Message{
		Role:   llm.Tool,
		Text:   orElse(m.clipResult(e, maxResultBytes), emptyResult),
		Images: e.Images,
		Failed: outcome != event.OutcomeOK && outcome != event.OutcomeRunning,
	}
}

// summaryText is the note that stands in for the events left out. It repeats the plan, whose call may be among them.
func summaryText(summary string, plan []event.Task) string {
	var text strings.Builder
	text.WriteString("Earlier steps were replaced by this summary. The user's messages above still stand.\n\n" + summary)
	if len(plan) > 0 {
		text.WriteString("\n\nYour plan:")
	}
	for _, task := range plan {
		fmt.Fprintf(&text, "\n- [%s] %s", task.Status, task.Title)
		if task.Notes != "" {
			text.WriteString(": " + task.Notes)
		}
	}
	return text.String()
}

func orElse(text, otherwise string) string {
	if strings.TrimSpace(text) == "" {
		return otherwise
	}
	return text
}
