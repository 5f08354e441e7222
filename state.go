package steadyhands

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/steadyhands/steadyhands/agents/memory"
	"github.com/steadyhands/steadyhands/client"
	"github.com/steadyhands/steadyhands/event"
)

// State is all that is known of a conversation. Its Status has the outputs, and the steps, tokens and cost: Local for
// the agent itself, Total with its delegates.
type State struct {
	Status
	// History is the whole log. View is the part that the model still sees, and Summary stands in for the rest.
	History []Event
	View    []Event
	Summary string

	UserID string
	Inputs map[string]json.RawMessage
	// LastError is why the conversation last ended in ERROR, even if it has gone on since.
	LastError string
	// Intent is the user's message that began the task in hand: the first, or the first since the agent last finished.
	Intent           string
	LastUserMessage  string
	LastAgentMessage string
}

// State reads the conversation's state. Before the first message, Status.State is empty.
func (c *Conversation) State(ctx context.Context) (State, error) {
	status, err := c.client.Status(ctx, c.ID())
	if errors.Is(err, client.ErrNotFound) {
		status, err = Status{ID: c.ID()}, nil
	}
	if err != nil {
		return State{}, err
	}
	state := State{Status: status, UserID: c.options.Settings.UserID, Inputs: c.options.Settings.Inputs}
	if status.Events > 0 {
		if err := c.readStored(ctx, &state); err != nil {
			return State{}, err
		}
	}
	if status.State == event.Error {
		state.LastError = status.Reason
	}
	return state, nil
}

func (c *Conversation) readStored(ctx context.Context, state *State) error {
	base, err := c.client.Base(ctx, c.ID())
	if err != nil {
		return err
	}
	log, err := c.currentLog(ctx)
	if err != nil {
		return err
	}
	if state.History, err = log.Read(ctx, 0, log.Len()); err != nil {
		return err
	}
	view, err := memory.Load(ctx, readLog(state.History), len(state.History))
	if err != nil {
		return err
	}
	state.UserID, state.Inputs = base.Settings.UserID, base.Settings.Inputs
	state.View, state.Summary = view.Events(), view.Summary()
	state.findLatest()
	return nil
}

// readLog is a log that has been read already.
type readLog []Event

func (l readLog) Read(_ context.Context, from, to int) ([]Event, error) { return l[from:to:to], nil }

func (s *State) findLatest() {
	between := true
	for _, e := range s.History {
		switch {
		case e.Kind == event.KindMessage:
			if s.LastUserMessage = e.Text; between {
				s.Intent, between = e.Text, false
			}
		case e.Kind == event.KindReply && e.Text != "":
			s.LastAgentMessage = e.Text
		case e.Result != nil && e.Result.Ending != nil:
			s.LastAgentMessage, between = e.Result.Ending.Message, e.Result.Ending.State != event.AwaitingInput
		case e.State != nil && e.State.To == event.Error:
			s.LastError = e.State.Reason
		}
	}
}
