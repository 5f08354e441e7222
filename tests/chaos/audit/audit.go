//go:build chaos && linux

package audit

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Promise is something that must hold whatever the faults.
type Promise string

// The promises.
const (
	Finished      Promise = "every conversation finishes"
	NoGap         Promise = "events are numbered without a gap, and written once"
	AtMostOnce    Promise = "no action runs twice"
	TrueResults   Promise = "each action has one result, which is true or says that it is unknown"
	BoughtOnce    Promise = "no stored reply is bought again"
	MessagesKept  Promise = "accepted messages reach the model once and in order"
	Confirmed     Promise = "no risky action runs unconfirmed"
	WorkKept      Promise = "a move loses at most the latest step, and the model is told"
	NoContainer   Promise = "no container is left"
	ValidRequests Promise = "every request is one that a provider takes"
)

// Violation is a broken promise.
type Violation struct {
	Promise Promise
	Detail  string
}

// Report is the verdict, with counts that show how much the run put to the test.
type Report struct {
	Violations []Violation
	Counts     map[string]int
}

// Broke reports whether a promise was broken.
func (r *Report) Broke(promise Promise) bool {
	return slices.ContainsFunc(r.Violations, func(v Violation) bool { return v.Promise == promise })
}

// Check holds the evidence against every promise.
func Check(evidence Evidence) *Report {
	report := &Report{Counts: map[string]int{"conversations": len(evidence.Conversations)}}
	for _, name := range evidence.Containers {
		report.Violations = append(report.Violations, Violation{NoContainer, name})
	}
	for _, refusal := range evidence.Refusals {
		report.Violations = append(report.Violations, Violation{ValidRequests, refusal})
	}
	for _, conversation := range evidence.Conversations {
		c := &inquiry{Conversation: conversation, report: report}
		c.readLog()
		c.checkEnd()
		c.checkActions()
		if !c.Delegate {
			c.checkWorkspace()
		}
		c.checkPurchases()
		c.checkMessages()
	}
	return report
}

// inquiry is the audit of one conversation.
type inquiry struct {
	*Conversation
	report *Report
	events []event
}

func (c *inquiry) broke(promise Promise, format string, args ...any) {
	c.report.Violations = append(c.report.Violations, Violation{promise, c.ID + ": " + fmt.Sprintf(format, args...)})
}

func (c *inquiry) count(what string) { c.report.Counts[what]++ }

func (c *inquiry) ofKind(kind string) []event {
	return slices.DeleteFunc(slices.Clone(c.events), func(e event) bool { return e.Kind != kind })
}

func (c *inquiry) readLog() {
	for position, file := range c.Files {
		var e event
		digits, _, _ := strings.Cut(file.Name, "-")
		number, _ := strconv.Atoi(digits)
		if err := json.Unmarshal(file.JSON, &e); err != nil || number != position || e.ID != position {
			c.broke(NoGap, "%s holds event %d where %d is due (%v)", file.Name, e.ID, position, err)
		}
		if len(file.Writes) == 1 {
			e.stored = file.Writes[0]
		} else {
			c.broke(NoGap, "%s was written %d times", file.Name, len(file.Writes))
		}
		c.events = append(c.events, e)
		c.count("events")
	}
}

// lostWithHost reports whether this is a delegate that has ended because its host was gone.
func (c *inquiry) lostWithHost() bool {
	return c.Delegate && c.Closed == "Failed" && strings.Contains(c.Result, "stayed away too long")
}

func (c *inquiry) checkEnd() {
	if c.lostWithHost() {
		c.count("delegates lost with their host")
		return
	}
	if c.Delegate {
		c.count("delegates")
	}
	var last event
	for _, last = range c.events {
		if last.State.To == "ERROR" || last.State.To == "STOPPED" {
			c.broke(Finished, "event %d is %s: %s", last.ID, last.State.To, last.State.Reason)
		}
	}
	if last.State.To != "FINISHED" || c.Closed != "Completed" {
		c.broke(Finished, "its workflow is %s, and its log ends with event %d, a %s %s", c.Closed, last.ID, last.Kind, last.State.To)
	}
}

// checkPurchases allows a step to be asked for again only until a reply to it is in the store. No worker can look
// at the store and send in one instant, so a request that was already half sent by then is counted apart.
func (c *inquiry) checkPurchases() {
	replies := c.ofKind("reply")
	var texts []string
	for _, reply := range replies {
		texts = append(texts, reply.Text)
	}
	answered := 0
	for _, request := range c.Requests {
		if request.Step > len(texts) || !slices.Equal(request.Replies, texts[:request.Step]) {
			c.broke(BoughtOnce, "request %d builds on the replies %q, and the store has %q", request.Serial, request.Replies, texts)
			continue
		}
		if request.Step == len(texts) {
			c.broke(BoughtOnce, "request %d asks for a step after the last", request.Serial)
			continue
		}
		switch reply := replies[request.Step]; {
		case reply.Text == fmt.Sprint("reply ", request.Serial):
			answered++
			c.count("replies stored")
		case request.Whole.Before(reply.stored):
			c.count("requests whose reply was cut or lost before it was stored")
		case request.Time.Before(reply.stored):
			c.count("requests that were half sent when another's reply was stored")
		default:
			c.broke(BoughtOnce, "request %d came %s after event %d had answered it", request.Serial, request.Time.Sub(reply.stored), reply.ID)
		}
	}
	if answered != len(replies) {
		c.broke(BoughtOnce, "%d replies are stored, and %d of them answer the request for their step", len(replies), answered)
	}
}

// lastPrompt is the request that the last stored reply answers.
func (c *inquiry) lastPrompt() (last Request) {
	for _, reply := range c.ofKind("reply") {
		if i := slices.IndexFunc(c.Requests, func(r Request) bool { return reply.Text == fmt.Sprint("reply ", r.Serial) }); i >= 0 {
			last = c.Requests[i]
		}
	}
	return last
}

func (c *inquiry) checkMessages() {
	var stored []string
	for _, e := range c.ofKind("message") {
		stored = append(stored, e.Text)
	}
	prompt, previous := strings.Join(c.lastPrompt().Said, "\n"), -1
	for _, message := range c.Messages {
		times, seen := occurrences(stored, message.Text), strings.Count(prompt, message.Text)
		if times > 1 || seen != times || message.Accepted && times == 0 {
			c.broke(MessagesKept, "%q is stored %d times, and %d times in the last prompt", message.Text, times, seen)
		} else if message.Accepted {
			c.count("messages accepted")
			at := slices.Index(stored, message.Text)
			if at < previous {
				c.broke(MessagesKept, "%q overtook an earlier message", message.Text)
			}
			previous = at
		}
	}
}

func occurrences(lines []string, line string) (n int) {
	for _, other := range lines {
		if other == line {
			n++
		}
	}
	return n
}
