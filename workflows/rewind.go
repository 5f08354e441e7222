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

type rewindRequest struct {
	to   int
	note string
	// files is set for a user's rewind. Recovery from a loop takes only the model's view back.
	files bool
	done  bool
	err   error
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
		return nil, errors.New("a rewind is already under way")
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

func (c *conversation) answerRewind(err error) {
	if c.rewind != nil {
		c.rewind.done, c.rewind.err = true, err
		c.rewind = nil
	}
}

// goBack carries out the rewind that was asked for.
func (c *conversation) goBack(ctx workflow.Context) error {
	request := c.rewind
	c.rewind, c.woken = nil, false
	c.Detector.Reset()
	c.enter(ctx, event.Running, "rewinding")
	err := c.abandonActions(ctx, "the conversation was rewound")
	if err == nil {
		in := activities.RewindInput{To: request.to, Note: request.note, Files: request.files}
		rewind := job{activity: activities.RewindName, summary: "Rewind", onHost: request.files}
		err = c.call(ctx, rewind, &in, &activities.Progress{})
	}
	request.done = true
	if err != nil {
		request.err = errors.New(explain(err))
	}
	if err != nil || !request.files || c.woken {
		return err
	}
	c.Paused, c.Status.Answer = "", ""
	return c.awaitUser(ctx, fmt.Sprintf("rewound to event %d", request.to))
}
