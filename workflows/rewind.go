package workflows

import (
	"encoding/json"
	"errors"
	"fmt"
	"strconv"

	"go.temporal.io/sdk/workflow"

	"github.com/steadyhands/steadyhands/activities"
	"github.com/steadyhands/steadyhands/event"
)

// errRewind carries a conversation out of its turn, so that it can be taken back.
var errRewind = errors.New("the conversation is being rewound")

var errRewinding = errors.New("a rewind is already under way")

type rewindRequest struct {
	to   int
	note string
	// files is set for a user's rewind. Recovery from a loop takes only the model's view back.
	files bool
	// later holds the messages that follow a user's rewind. In the log before it, they would be taken back.
	later       []event.Event
	begun, done bool
	err         error
}

func (c *conversation) onRewind(payload json.RawMessage) (effect, error) {
	var number json.Number
	_ = json.Unmarshal(payload, &number) // what is no number fails below
	to, err := strconv.Atoi(number.String())
	switch {
	case err != nil || to < 1:
		return nil, errors.New("the payload must be the number of an event, from 1, which is the task")
	case c.Parent != nil:
		return nil, fmt.Errorf("a delegate cannot be rewound; rewind %s", c.Parent.Root)
	case c.rewind != nil:
		return nil, errRewinding
	case c.opened && to >= c.Status.Events:
		return nil, fmt.Errorf("there is no event %d; the last is %d", to, c.Status.Events-1)
	}
	return func(workflow.Context) {
		c.woken = true
		c.rewind = &rewindRequest{to: to, files: true,
			note: "The user took this conversation and the workspace's files back to this point. Running processes were ended."}
	}, nil
}

// awaitRewind lets an update return only once the rewind is done.
func (c *conversation) awaitRewind(ctx workflow.Context) error {
	request := c.rewind
	if err := workflow.Await(ctx, func() bool { return request.done }); err != nil {
		return err
	}
	return request.err
}

// postMessage queues a user's message, behind any rewind that the user asked for first.
func (c *conversation) postMessage(ctx workflow.Context, text string) {
	message := event.Event{Kind: event.KindMessage, Text: text}
	if c.rewind != nil && c.rewind.files {
		c.rewind.later = append(c.rewind.later, message)
	} else {
		c.post(ctx, message)
	}
}

// answerRewind ends the rewind in hand, if there is one, and queues the messages that waited for it.
func (c *conversation) answerRewind(ctx workflow.Context, err error) {
	request := c.rewind
	if request == nil {
		return
	}
	request.done, request.err, c.rewind = true, err, nil
	for _, message := range request.later {
		c.post(ctx, message)
	}
}

// goBack carries out the rewind that was asked for.
func (c *conversation) goBack(ctx workflow.Context) error {
	request := c.rewind
	request.begun, c.woken = true, c.woken && len(request.later) > 0
	c.Detector.Reset()
	c.enter(ctx, event.Running, "rewinding")
	err := c.abandonActions(ctx, "the conversation was rewound")
	if err == nil {
		in := activities.RewindInput{To: request.to, Note: request.note, Files: request.files}
		rewind := job{activity: activities.RewindName, summary: "Rewind", onHost: request.files}
		err = c.call(ctx, rewind, &in, &activities.Progress{})
	}
	var failure error
	reason := fmt.Sprintf("rewound to event %d", request.to)
	if err != nil {
		failure, reason = errors.New(explain(err)), "the rewind failed: "+explain(err)
	}
	c.answerRewind(ctx, failure)
	// A user's rewind that cannot be done is no reason to end the conversation.
	if !request.files || err != nil && activities.FaultOf(err) != activities.Fatal {
		return err
	}
	if c.woken {
		return nil
	}
	c.Paused, c.Status.Answer = "", ""
	return c.awaitUser(ctx, reason)
}
