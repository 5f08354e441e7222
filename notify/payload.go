package notify

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"mvdan.cc/sh/v3/syntax"

	"github.com/steadyhands/steadyhands/event"
)

// lineLimit keeps the whole text well inside what chat services show.
const lineLimit = 500

// payload is both a Slack message and a Standard Webhooks event.
type payload struct {
	Text        string `json:"text"`
	Markdown    bool   `json:"mrkdwn"`
	Parse       string `json:"parse"`
	UnfurlLinks bool   `json:"unfurl_links"`
	UnfurlMedia bool   `json:"unfurl_media"`

	Type      string       `json:"type"`
	Timestamp time.Time    `json:"timestamp"`
	Data      event.Status `json:"data"`
}

func newPayload(status event.Status) payload {
	return payload{
		Text:      message(status),
		Markdown:  true,
		Parse:     "none",
		Type:      "conversation." + strings.ToLower(string(status.State)),
		Timestamp: cmp.Or(status.Updated, time.Now()).UTC(),
		Data:      status,
	}
}

var headlines = map[event.State]string{
	event.AwaitingConfirmation: "waits for a confirmation",
	event.AwaitingInput:        "waits for an answer",
	event.Paused:               "is paused",
	event.Finished:             "has finished",
	event.Rejected:             "declined its task",
	event.Stopped:              "has stopped",
	event.Error:                "has failed",
}

func message(status event.Status) string {
	headline := cmp.Or(headlines[status.State], "is "+string(status.State))
	lines := []string{fmt.Sprintf("Conversation %s %s.", quote(status.ID), headline)}
	add := func(label, text string) {
		if text != "" {
			lines = append(lines, label+": "+quote(text))
		}
	}
	add("Task", status.Task)
	add("Reason", status.Reason)
	if pending := status.Pending; pending != nil {
		add(fmt.Sprintf("Action %s (%s)", pending.Action, pending.Risk), pending.Summary)
		add("Why it asks", pending.Reason)
	} else {
		add("Agent", status.Answer)
	}
	if passed := status.CheckPassed; passed != nil && *passed {
		lines = append(lines, "The check passed.")
	} else if passed != nil && status.State.Ended() {
		lines = append(lines, "The check has not passed.")
	}
	add("Next", nextCommand(status))
	return strings.Join(lines, "\n")
}

// nextCommand is what the person who is called would type. It is empty for an id that no shell can spell.
func nextCommand(status event.Status) string {
	id, err := syntax.Quote(status.ID, syntax.LangPOSIX)
	switch {
	case err != nil:
		return ""
	case status.State == event.Paused && status.Loop != nil:
		return "steady recover " + id + " rewind"
	case status.State == event.Paused:
		return "steady resume " + id
	case status.Pending != nil:
		return fmt.Sprintf("steady confirm %s %s", id, status.Pending.Action)
	case status.State == event.AwaitingInput:
		return "steady send " + id + ` "..."`
	case status.State == event.Finished:
		return "steady diff " + id
	}
	return "steady logs " + id
}

var slackEscapes = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;", "`", "ˋ")

// quote makes text a code span that it cannot leave. Escaping stops <!channel> and <url|label>; the span
// stops formatting, and bare addresses from becoming links.
func quote(text string) string {
	return "`" + slackEscapes.Replace(event.Line(text, lineLimit)) + "`"
}
