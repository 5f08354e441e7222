package workflows

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"go.temporal.io/sdk/workflow"

	"github.com/steadyhands/steadyhands/activities"
	"github.com/steadyhands/steadyhands/event"
	"github.com/steadyhands/steadyhands/stuck"
)

// The payloads of recover.
const (
	RecoverRewind  = "rewind"
	RecoverRestart = "restart"
	RecoverStop    = "stop"
)

// forgiveAfter is how many steps without a loop let recovery begin again from its mildest remedy.
const forgiveAfter = 40

// strikes counts the remedies tried on the present loop.
type strikes struct {
	Count int `json:"count,omitempty"`
	Step  int `json:"step,omitempty"`
}

// checkStuck meets a loop with ever stronger remedies: a note, a rewind of the model's view, and then a person.
func (c *conversation) checkStuck(ctx workflow.Context, reply activities.StepOutput) error {
	if reply.Replayed {
		c.Detector.Reset()
	}
	loop := c.Detector.Check(c.Terms.Stuck)
	// A step without a reply has not shown what the agent makes of the last remedy.
	if loop == nil || reply.Event == 0 && (reply.Mark == nil || loop.Type != stuck.ContextWindow) {
		return nil
	}
	if c.Status.Local.Steps-c.Strikes.Step > forgiveAfter {
		c.Strikes = strikes{}
	}
	c.Strikes = strikes{Count: c.Strikes.Count + 1, Step: c.Status.Local.Steps}
	description := stuck.Describe(*loop)
	switch c.Strikes.Count {
	case 1:
		c.post(ctx, event.Event{Kind: event.KindNote, Text: fmt.Sprintf(
			"You are going round in a loop: %s.%s More of the same will not help. Work out why, and try another way. "+
				"If there is none, say so with finish or decline.", description, lastTried(reply))})
		return nil
	case 2:
		c.rewind = outOfLoop(*loop, lastTried(reply))
		return errRewind
	}
	c.Status.Loop = loop
	c.Detector.Reset()
	if c.Terms.Headless {
		return stopped("stuck in a loop: " + description)
	}
	c.Paused = "stuck in a loop: " + description
	return nil
}

func lastTried(reply activities.StepOutput) string {
	if len(reply.Actions) == 0 {
		return ""
	}
	return " The last call was: " + reply.Actions[len(reply.Actions)-1].Summary + "."
}

func outOfLoop(loop event.Loop, tried string) *rewindRequest {
	return &rewindRequest{to: loop.Start - 1, note: fmt.Sprintf(
		"Some of your steps were taken out of this conversation because they went round in a loop: %s.%s "+
			"The files are as those steps left them. Take a different approach.", stuck.Describe(loop), tried)}
}

// observe shows the detector an action whose result is the workflow's own: a refusal, or a delegate's answer.
func (c *conversation) observe(reply int, action activities.Action, result string) {
	c.Detector.Observe(stuck.Mark{
		Event: reply, Kind: stuck.KindResult,
		Action: uint64(checksum(action.Tool + action.Summary + action.TaskSum)), Result: uint64(checksum(result)),
	})
}

func (c *conversation) onRecover(payload json.RawMessage) (effect, error) {
	var how string
	_ = json.Unmarshal(payload, &how) // whatever is not one of the three words gets the same answer
	var request *rewindRequest
	switch how = strings.ToLower(strings.TrimSpace(how)); {
	case how == RecoverStop:
		return c.onStop(nil)
	case how != RecoverRewind && how != RecoverRestart:
		return nil, errors.New(`the payload must be "rewind", "restart" or "stop"`)
	case c.rewind != nil:
		return nil, errRewinding
	case c.Status.Events == 0:
		return nil, errors.New("the agent has not begun, so there is nothing to recover from; send resume")
	case c.Paused == "":
		return nil, errors.New("the conversation is not paused, so there is nothing to recover from")
	case how == RecoverRestart:
		request = &rewindRequest{note: "The conversation was restarted from the user's last message, because the attempt " +
			"that followed it led nowhere. The files are as that attempt left them. Take a different approach."}
	case c.Status.Loop == nil:
		return nil, errors.New(`there is no loop to rewind; send resume, or recover with "restart"`)
	default:
		request = outOfLoop(*c.Status.Loop, "")
	}
	return func(workflow.Context) { c.rewind, c.Paused, c.Strikes = request, "", strikes{} }, nil
}
