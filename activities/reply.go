package activities

import (
	"cmp"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"strings"
	"time"

	"github.com/steadyhands/steadyhands/agents"
	"github.com/steadyhands/steadyhands/event"
	"github.com/steadyhands/steadyhands/stuck"
	"github.com/steadyhands/steadyhands/tools"
)

const (
	summaryBytes = 150
	// answerBytes is as much of an answer as goes into history and the status. The log has all of it.
	answerBytes = 64 << 10
)

// StepOutput is what the workflow must know of a reply.
type StepOutput struct {
	Progress
	// Event is the reply's number, or 0 where the step made no reply.
	Event   int      `json:"event,omitempty"`
	Model   string   `json:"model,omitempty"`
	Actions []Action `json:"actions,omitempty"`
	// Ending is set where the agent's turn ends without a call.
	Ending *event.Ending `json:"ending,omitempty"`
	// Said is the start of a reply without calls, which nobody is there to answer.
	Said string `json:"said,omitempty"`
	// Mark is the fingerprint of a reply without calls, or of a condensation.
	Mark       *stuck.Mark `json:"mark,omitempty"`
	Overflowed bool        `json:"overflowed,omitempty"`
	// Replayed is set for a recorded reply, and More where the replay goes on whatever this one says.
	Replayed bool `json:"replayed,omitempty"`
	More     bool `json:"more,omitempty"`
}

// Action is what the workflow must know of a tool call.
type Action struct {
	ID      int          `json:"id"`
	Tool    string       `json:"tool"`
	Summary string       `json:"summary"`
	Rating  event.Rating `json:"rating"`
	Manner  Manner       `json:"manner,omitempty"`
	// Sleep and Agent are the arguments of the two tools that the workflow carries out itself.
	Sleep time.Duration `json:"sleep,omitempty"`
	Agent string        `json:"agent,omitempty"`
	// TaskSum tells apart delegates whose tasks begin alike.
	TaskSum string `json:"task_sum,omitempty"`
}

// Manner says how an action is carried out. By default that is alone, by a tool.
type Manner string

// The other manners.
const (
	Reads     Manner = "reads"
	Delegates Manner = "delegates"
	Sleeps    Manner = "sleeps"
)

// Parallel reports whether neighbouring actions of this manner run side by side.
func (m Manner) Parallel() bool { return m == Reads || m == Delegates }

func (s *session) describeReply(reply event.Event, out *StepOutput) {
	out.Event, out.Model = reply.ID, event.Line(reply.Reply.Model, summaryBytes)
	out.Replayed, out.More = s.replayProgress()
	for _, action := range reply.Reply.Actions {
		out.Actions = append(out.Actions, s.describeAction(action))
	}
	if len(out.Actions) > 0 || out.Replayed {
		return
	}
	out.Mark = new(stuck.OfMessage(reply))
	if s.base.Settings.IsHeadless() || strings.TrimSpace(reply.Text) == "" {
		out.Said = event.Line(reply.Text, 500)
	} else {
		out.Ending = &event.Ending{State: event.AwaitingInput, Message: clipAnswer(reply.Text)}
	}
}

func (s *session) describeAction(action event.Action) Action {
	brief := Action{ID: action.ID, Tool: event.Line(action.Tool, 64), Summary: action.Summary, Rating: action.Rating}
	brief.Rating.Reason = event.Line(s.masker.String(action.Rating.Reason), summaryBytes)
	switch spec, _ := s.spec(action.Tool); {
	case action.Fault != "":
	case action.Tool == event.ToolWait:
		brief.Manner, brief.Sleep = Sleeps, tools.WaitFor(action)
	case action.Tool == event.ToolDelegate:
		var args tools.DelegateArgs
		_ = json.Unmarshal(action.Args, &args) // checked against the schema when the reply was read
		brief.Manner, brief.Agent = Delegates, event.Line(cmp.Or(args.Agent, agents.Coder), 64)
		brief.TaskSum = fmt.Sprintf("%x", crc32.ChecksumIEEE(action.Args))
	case action.Tool == event.ToolAsk || action.Tool == event.ToolFinish || action.Tool == event.ToolDecline || action.Tool == event.ToolPlan:
	case action.Tool == event.ToolBash: // commands share a directory and variables, so their order counts
	case spec.ReadOnly || action.Rating.ReadOnly:
		brief.Manner = Reads
	}
	return brief
}

func clipAnswer(text string) string {
	if len(text) <= answerBytes {
		return text
	}
	return strings.ToValidUTF8(text[:answerBytes], "") + "\n[cut here; `steady logs` shows all of it]"
}
