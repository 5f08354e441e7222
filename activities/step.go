package activities

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/steadyhands/steadyhands/agents"
	"github.com/steadyhands/steadyhands/agents/memory"
	"github.com/steadyhands/steadyhands/event"
	"github.com/steadyhands/steadyhands/llm"
	"github.com/steadyhands/steadyhands/store"
	"github.com/steadyhands/steadyhands/stuck"
	"github.com/steadyhands/steadyhands/tools"
)

const (
	// maxActions is how many calls of one reply are kept.
	maxActions = 200
	// maxOverflows is how often in a row the provider may refuse a view that has just been condensed.
	maxOverflows = 5
)

// StepInput asks for the agent's next reply.
type StepInput struct {
	Call
	Model    string `json:"model,omitempty"`
	Budgeted bool   `json:"budgeted,omitempty"`
	// Failures and Overflows count the tries in a row that met an outage, and a full context window.
	Failures  int `json:"failures,omitempty"`
	Overflows int `json:"overflows,omitempty"`
}

// thinking is what a worker has learnt from a conversation's model calls.
type thinking struct {
	// unsaved is a paid event that the store has not yet taken. Its ID is its place in the log.
	unsaved  *event.Event
	windows  map[string]int
	fellBack time.Time
}

func (a *Activities) step(ctx context.Context, in StepInput) (out StepOutput, err error) {
	a.lanes.leave(in.ID)
	err = a.within(ctx, in.Call, &out.Progress, func(ctx context.Context, s *session) error {
		reply, err := s.storedReply(ctx, in.From)
		if err == nil && reply == nil {
			a.wakeSite(ctx, s)
			reply, err = a.nextReply(ctx, s, in, &out)
		}
		if err != nil {
			return err
		}
		if reply != nil {
			s.describeReply(*reply, &out)
		}
		out.Ledger = s.totals()
		return s.saveNowAndThen(ctx)
	})
	if err == nil {
		a.lanes.enter(ctx, in.ID)
	}
	return out, err
}

// storedReply returns the reply that an earlier attempt bought, as long as it is still to be acted on.
func (s *session) storedReply(ctx context.Context, from int) (*event.Event, error) {
	if s.base.Replay {
		if err := s.loadRecording(ctx); err != nil {
			return nil, err
		}
	}
	if unsaved := s.unsaved; unsaved != nil && unsaved.ID == s.memory.Len() {
		if _, err := s.keep(ctx, *unsaved); err != nil {
			return nil, err
		}
	}
	s.unsaved = nil
	if id, open := s.memory.Open(); len(open) > 0 {
		return &event.Event{ID: id, Kind: event.KindReply, Reply: &event.Reply{Actions: open}}, nil
	}
	if last := s.memory.Last(); last.Kind == event.KindReply && last.ID >= from {
		return &last, nil
	}
	return nil, nil
}

// keep appends an event that was paid for. If the store fails it stays in memory, so that it is not bought again.
func (s *session) keep(ctx context.Context, e event.Event) (event.Event, error) {
	e.ID, e.Time = s.memory.Len(), cmp.Or(e.Time, time.Now().UTC())
	s.unsaved = &e
	stored, err := s.append(context.WithoutCancel(ctx), e)
	if err == nil || errors.Is(err, store.ErrConflict) {
		s.unsaved = nil
	}
	return stored, err
}

// book stores what a model call that failed has cost, if anything.
func (s *session) book(ctx context.Context, failed error) (err error) {
	if failure, ok := errors.AsType[*llm.Error](failed); ok && failure.Spend != (event.Metrics{}) {
		_, err = s.keep(ctx, event.Event{Kind: event.KindCharge, Spend: &failure.Spend})
	}
	return err
}

// nextReply gets a reply from the recording or the agent, and stores it. It returns none for a step that went on
// a condensation or that ends a replay.
func (a *Activities) nextReply(ctx context.Context, s *session, in StepInput, out *StepOutput) (*event.Event, error) {
	if s.replaying() {
		return s.replayStep(ctx, out)
	}
	if err := cmp.Or(s.handOver(ctx), a.wakeAgent(ctx, s)); err != nil {
		return nil, err
	}
	for _, note := range s.notesDue() {
		if _, err := s.append(ctx, note); err != nil {
			return nil, err
		}
	}
	var next event.Event
	err := s.withFallbacks(ctx, in, func(model llm.Model) (err error) {
		next, out.Overflowed, err = a.think(ctx, s, model, in)
		return cmp.Or(s.book(ctx, err), err)
	})
	if err != nil {
		return nil, err
	}
	if next.View != nil {
		next, err = s.keep(ctx, next)
		out.Mark = new(stuck.OfCondensation(next.ID))
		return nil, err
	}
	return s.keepReply(ctx, next)
}

// wakeAgent makes the instance of the agent that steps on this worker.
func (a *Activities) wakeAgent(ctx context.Context, s *session) error {
	if s.agent != nil {
		return nil
	}
	agent, err := agents.New(s.memory.System().System.Agent)
	if err != nil {
		return fatal(err)
	}
	var info llm.Info
	if model, err := s.model(s.base.Status.Model); err == nil {
		info = model.Info()
	}
	if err := agent.Init(ctx, a.setupOf(s, info, s.memory.Folders().Workspace)); err != nil {
		return fatal(err)
	}
	s.agent = agent
	return nil
}

// notesDue returns what the model must be told before it is asked again.
func (s *session) notesDue() []event.Event {
	if s.memory.Last().Kind != event.KindReply {
		return agents.Notes(s.memory)
	}
	text := "The user asks you to go on."
	if s.base.Settings.IsHeadless() {
		text = tools.Unattended
	}
	return []event.Event{{Kind: event.KindNote, Text: text}}
}

// think returns the agent's reply, or a smaller view where the model cannot take this one.
func (a *Activities) think(ctx context.Context, s *session, model llm.Model, in StepInput) (next event.Event, overflowed bool, err error) {
	if condensation, err := s.condense(ctx, model, in, false); condensation != nil || err != nil {
		return *cmp.Or(condensation, &next), false, err
	}
	live := a.liveText(ctx, s, 0)
	defer live.stop()
	next, err = s.agent.Step(ctx, agents.Turn{
		Conversation: s.ref.ID, Settings: s.base.Settings, Memory: s.memory, Model: model,
		OnText: live.add, OnRestart: func() { live.set("") },
	})
	failure, ok := errors.AsType[*llm.Error](err)
	if ok && failure.BlamesImage {
		if note := s.memory.DropImages(failure.Message); note != nil {
			return *note, false, s.book(ctx, failure)
		}
	}
	if !ok || failure.Class != llm.Overflow {
		return next, false, err
	}
	if in.Overflows >= maxOverflows {
		return next, true, fatalf("the provider still finds the prompt too long after %d condensations: %w", maxOverflows, err)
	}
	if failure.Window > 0 {
		s.windows = map[string]int{model.Info().Name: failure.Window}
	}
	if err := s.book(ctx, failure); err != nil {
		return next, true, err
	}
	condensation, err := s.condense(ctx, model, in, true)
	if err != nil || condensation == nil {
		return next, true, fmt.Errorf("%w (the provider said: %s)", cmp.Or(err, memory.ErrCannotShrink), failure.Message)
	}
	return *condensation, true, nil
}

func (s *session) condense(ctx context.Context, model llm.Model, in StepInput, overflowed bool) (*event.Event, error) {
	summariser, err := s.summariser(model, in.Budgeted)
	if err != nil {
		return nil, err
	}
	info := model.Info()
	window := cmp.Or(s.windows[info.Name], info.MaxInputTokens)
	if info.MaxInputTokens > 0 {
		window = min(window, info.MaxInputTokens)
	}
	return memory.NewCondenser().Condense(ctx, s.memory, memory.Need{
		Window: window, Overflowed: overflowed, Model: summariser,
		Metadata: llm.Metadata{Conversation: s.ref.ID, User: s.base.Settings.UserID, Agent: s.memory.System().System.Agent},
	})
}

// keepReply numbers and rates a reply's actions, and stores it as one step.
func (s *session) keepReply(ctx context.Context, reply event.Event) (*event.Event, error) {
	spend, body := *cmp.Or(reply.Spend, &event.Metrics{}), *cmp.Or(reply.Reply, &event.Reply{})
	spend.Steps, body.Actions = 1, slices.Clone(body.Actions[:min(len(body.Actions), maxActions)])
	reply.Kind, reply.Spend, reply.Reply = event.KindReply, &spend, &body
	agents.Number(&reply, s.memory)
	for i := range body.Actions {
		s.rate(&body.Actions[i])
	}
	reply, err := s.keep(ctx, reply)
	return &reply, err
}
