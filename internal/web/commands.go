package web

import (
	"cmp"
	"context"
	"fmt"

	"github.com/steadyhands/steadyhands/client"
	"github.com/steadyhands/steadyhands/event"
	"github.com/steadyhands/steadyhands/workflows"
)

type startRequest struct {
	ID   string `json:"id"`
	Task string `json:"task"`
	event.Settings
}

func (s *server) start(ctx context.Context, _ string, request startRequest) (_ string, err error) {
	if s.Prepare != nil {
		if request.Settings, err = s.Prepare(request.Settings); err != nil {
			return "", badRequest("%v", err)
		}
	}
	id := cmp.Or(request.ID, client.NewID())
	return id, s.Client.Start(ctx, id, request.Task, request.Settings)
}

type forkRequest struct {
	ID    string `json:"id"`
	Event *int   `json:"event"`
	Model string `json:"model"`
	// Text is the fork's first message. Without one it waits.
	Text string `json:"text"`
}

func (s *server) fork(ctx context.Context, from string, request forkRequest) (string, error) {
	const lastEvent = -1
	id, at := cmp.Or(request.ID, client.NewID()), *cmp.Or(request.Event, new(lastEvent))
	if err := s.Client.Fork(ctx, from, id, at, event.Settings{Model: request.Model}); err != nil || request.Text == "" {
		return id, err
	}
	if err := s.Client.Send(ctx, id, request.Text); err != nil {
		return id, fmt.Errorf("the fork %s was made, but did not get the message: %w", id, err)
	}
	return id, nil
}

type messageRequest struct {
	Text string `json:"text"`
}

func (s *server) message(ctx context.Context, id string, request messageRequest) error {
	return s.Client.Send(ctx, id, request.Text)
}

type confirmRequest struct {
	Action event.ActionRef `json:"action"`
}

var errNoAction = badRequest(`name the action, as in {"action": 7}; the status has it under pending`)

func (s *server) confirm(ctx context.Context, id string, request confirmRequest) error {
	if request.Action == "" {
		return errNoAction
	}
	return s.Client.Confirm(ctx, id, request.Action)
}

func (s *server) reject(ctx context.Context, id string, rejection workflows.Rejection) error {
	if rejection.Action == "" {
		return errNoAction
	}
	return s.Client.Reject(ctx, id, rejection)
}

func (s *server) pause(ctx context.Context, id string, _ struct{}) error {
	return s.Client.Pause(ctx, id)
}

func (s *server) stop(ctx context.Context, id string, _ struct{}) error {
	return s.Client.Stop(ctx, id)
}

type recoverRequest struct {
	How string `json:"how"`
}

func (s *server) recover(ctx context.Context, id string, request recoverRequest) error {
	return s.Client.Recover(ctx, id, request.How)
}

type rewindRequest struct {
	Event int `json:"event"`
}

func (s *server) rewind(ctx context.Context, id string, request rewindRequest) error {
	return s.Client.Rewind(ctx, id, request.Event)
}
