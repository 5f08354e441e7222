package workflows

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"go.temporal.io/sdk/workflow"

	"github.com/steadyhands/steadyhands/event"
)

// The signals of a conversation. Each is also an update of the same name.
const (
	SignalMessage = "message"
	SignalPause   = "pause"
	SignalResume  = "resume"
	SignalStop    = "stop"
	SignalConfirm = "confirm"
	SignalReject  = "reject"
	SignalRecover = "recover"
	SignalRewind  = "rewind"

	signalReport = "delegate_report"
)

const pausedOnRequest = "paused on request"

// effect is what a valid command does. Checking a payload apart from acting on it lets a signal, an update and
// its validator share one handler.
type effect func(workflow.Context)

type command struct {
	name        string
	description string
	check       func(payload json.RawMessage) (effect, error)
}

// commands are listed in the order in which signals that arrive together are taken, since Temporal keeps no order
// between signals of different names. Whatever refuses an action comes before what approves it.
func (c *conversation) commands() []command {
	return []command{
		{signalReport, "Sent by a delegate, to report its progress.", c.onReport},
		{SignalMessage, `Tell the agent something: "the text". It refuses an action that is pending.`, c.onMessage},
		{SignalReject, `Refuse the pending action: {"action": 7, "reason": "..."}. Without a reason the conversation stops.`, c.onReject},
		{SignalConfirm, "Run the pending action. The payload is its id, such as 7.", c.onConfirm},
		{SignalPause, "Hold at the next safe point. No payload.", c.onPause},
		{SignalResume, `Go on after a pause or an end. Optionally {"max_iterations": N, "max_budget": X, "model": "NAME"}.`, c.onResume},
		{SignalRecover, `Leave a loop: "rewind", "restart" or "stop".`, c.onRecover},
		{SignalRewind, "Take the files and the conversation back to just after an event. The payload is its number.", c.onRewind},
		{SignalStop, "Interrupt the work and end the conversation. No payload.", c.onStop},
	}
}

// listen registers the query, and every command as a signal and as an update.
func (c *conversation) listen(ctx workflow.Context) error {
	err := workflow.SetQueryHandlerWithOptions(ctx, QueryStatus, c.onStatus,
		workflow.QueryHandlerOptions{Description: "The state, its reason, the cost and the pending action."})
	for _, cmd := range c.commands() {
		c.channels = append(c.channels,
			workflow.GetSignalChannelWithOptions(ctx, cmd.name, workflow.SignalChannelOptions{Description: cmd.description}))
	}
	for _, cmd := range c.commands() {
		if cmd.name != signalReport {
			err = errors.Join(err, c.offerUpdate(ctx, cmd))
		}
	}
	workflow.Go(ctx, func(ctx workflow.Context) {
		for workflow.Await(ctx, c.signalled) == nil {
			c.drain(ctx)
		}
	})
	return err
}

func (c *conversation) offerUpdate(ctx workflow.Context, cmd command) error {
	validate := func(payload json.RawMessage) error {
		_, err := cmd.check(payload)
		return err
	}
	handle := func(ctx workflow.Context, payload json.RawMessage) (event.Status, error) {
		ctx, _ = workflow.NewDisconnectedContext(ctx)
		c.drain(ctx)
		err := c.obey(ctx, cmd, payload)
		if err == nil && cmd.name == SignalRewind {
			err = c.awaitRewind(ctx)
		}
		return c.status(), err
	}
	return workflow.SetUpdateHandlerWithOptions(ctx, cmd.name, handle,
		workflow.UpdateHandlerOptions{Validator: validate, Description: cmd.description})
}

func (c *conversation) signalled() bool {
	return slices.ContainsFunc(c.channels, func(channel workflow.ReceiveChannel) bool { return channel.Len() > 0 })
}

// drain acts on every signal that has arrived. One that is malformed or out of place is noted in the status.
func (c *conversation) drain(ctx workflow.Context) {
	for c.signalled() {
		commands := c.commands()
		next := c.nextSignal(commands)
		var payload json.RawMessage
		if c.channels[next].ReceiveAsync(&payload) {
			if err := c.obey(ctx, commands[next], payload); err != nil {
				c.refusal = fmt.Sprintf("The signal %s was ignored: %s.", commands[next].name, event.Line(err.Error(), 300))
				c.showDetails(ctx)
			}
		}
	}
}

// nextSignal picks the first command with a signal, but takes pauses and resumes that arrive together in turns.
func (c *conversation) nextSignal(commands []command) int {
	next := slices.IndexFunc(c.channels, func(channel workflow.ReceiveChannel) bool { return channel.Len() > 0 })
	if commands[next].name == SignalPause && c.Paused != "" && c.channels[next+1].Len() > 0 {
		return next + 1
	}
	return next
}

func (c *conversation) obey(ctx workflow.Context, cmd command, payload json.RawMessage) error {
	act, err := cmd.check(payload)
	if err != nil {
		return err
	}
	c.refusal = ""
	act(ctx)
	c.changes++
	c.showDetails(ctx)
	return nil
}

func absent(payload json.RawMessage) bool {
	return len(payload) == 0 || string(payload) == "null" || string(payload) == `""`
}

func (c *conversation) onMessage(payload json.RawMessage) (effect, error) {
	var text string
	if !absent(payload) && json.Unmarshal(payload, &text) != nil {
		return nil, errors.New(`the payload must be the text as a JSON string, such as "try the other file"`)
	}
	return func(ctx workflow.Context) {
		c.postMessage(ctx, text)
		c.woken = true
		c.Detector.Reset()
		c.Strikes = strikes{}
		c.refuseForMessage(ctx, text)
	}, CheckText("message", text)
}

func (c *conversation) onPause(json.RawMessage) (effect, error) {
	if c.closing() {
		return nil, fmt.Errorf("the conversation has ended as %s", c.Status.State)
	}
	return func(ctx workflow.Context) {
		if c.Paused == "" {
			c.Paused = pausedOnRequest
		}
		for _, d := range c.delegates {
			d.signal(ctx, SignalPause, nil)
		}
	}, nil
}

func (c *conversation) onResume(payload json.RawMessage) (effect, error) {
	var resumption Resumption
	if !absent(payload) {
		if err := decodeStrictly(payload, &resumption); err != nil {
			return nil, fmt.Errorf(`%w; send nothing, or {"max_iterations": N, "max_budget": X, "model": "NAME"}`, err)
		}
	}
	return func(ctx workflow.Context) {
		// To lift a pause is not to ask for more: only a conversation that had ended has its limits raised.
		resumption.raise = c.Parent == nil && (!c.opened || c.Status.State.Ended())
		if (c.Paused == "" || c.stop != nil) && c.Parent == nil {
			c.woken, c.resumed = true, true
		}
		c.Paused, c.resumption = "", resumption.over(c.resumption)
		c.applyResumption()
		for _, d := range c.delegates {
			d.resume(ctx)
		}
	}, resumption.Validate()
}

func (c *conversation) onStop(json.RawMessage) (effect, error) {
	return func(workflow.Context) {
		if !c.closing() {
			c.halt("stopped on request")
		}
	}, nil
}

// closing reports whether the conversation has ended, and nothing has asked it to go on.
func (c *conversation) closing() bool { return c.Status.State.Ended() && !c.woken }
