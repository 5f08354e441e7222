package activities

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/steadyhands/steadyhands/agents/memory"
	"github.com/steadyhands/steadyhands/event"
	"github.com/steadyhands/steadyhands/store"
)

// saveInterval is how stale the step count in base_state.json may be while the state stays the same.
const saveInterval = 15 * time.Second

func (s *session) load(ctx context.Context) error {
	s.log = nil
	log, err := store.OpenLog(ctx, s.files)
	if err != nil {
		return err
	}
	if s.memory, err = memory.Load(ctx, log, log.Len()); err != nil {
		return err
	}
	s.log = log
	return nil
}

// refresh takes in what other workers have appended.
func (s *session) refresh(ctx context.Context) error {
	fresh, err := s.log.Refresh(ctx)
	if applyErr := s.apply(ctx, fresh...); applyErr != nil {
		return applyErr
	}
	if err == nil && s.memory.Len() != s.log.Len() {
		return s.load(ctx)
	}
	return err
}

func (s *session) apply(ctx context.Context, events ...event.Event) error {
	for _, e := range events {
		if e.Kind == event.KindRewind {
			if s.agent != nil {
				s.agent.Reset()
			}
			return s.load(ctx)
		}
		s.memory.Apply(e)
	}
	return nil
}

// append is the one way into the log, and so the one place where secrets are masked. It fails with
// store.ErrConflict if another writer got there first, which leaves the session behind until it is refreshed.
func (s *session) append(ctx context.Context, e event.Event) (event.Event, error) {
	s.hideSecrets(&e)
	e, err := s.log.Append(ctx, e)
	if err != nil {
		return e, err
	}
	count(ctx, e)
	return e, s.apply(ctx, e)
}

// since returns what lies beyond the length that the workflow knows. On a first attempt that is nothing.
func (s *session) since(ctx context.Context, from int) ([]event.Event, error) {
	if from >= s.log.Len() {
		return nil, nil
	}
	return s.log.Read(ctx, from, s.log.Len())
}

func (s *session) isOpen(action int) bool {
	_, open := s.memory.Open()
	return slices.ContainsFunc(open, func(a event.Action) bool { return a.ID == action })
}

// takeIn appends the call's entries that no earlier attempt has, and stores its status.
func (s *session) takeIn(ctx context.Context, call Call) error {
	if len(call.Entries) > 0 {
		written, err := s.since(ctx, call.From)
		if err != nil {
			return err
		}
		for _, entry := range call.Entries {
			if slices.ContainsFunc(written, func(e event.Event) bool { return e.Key == entry.Key }) ||
				entry.Result != nil && !s.isOpen(entry.Result.Action) {
				continue
			}
			if _, err := s.append(ctx, entry); err != nil {
				return err
			}
		}
	}
	if call.Status == nil {
		return nil
	}
	s.base.Status = *call.Status
	s.base.Status.Queued, s.base.Status.Task = 0, s.masker.String(call.Status.Task)
	return s.save(ctx)
}

// save writes base_state.json, with the counts as the log has them. It fails with store.ErrConflict if another
// worker has written it since this one read it.
func (s *session) save(ctx context.Context) error {
	ledger := s.memory.Ledger()
	status := &s.base.Status
	status.Events, status.Local, status.Plan = s.memory.Len(), ledger.Local, ledger.Plan
	// The workflow's total may be ahead of the log's, by what delegates at work have used.
	if ledger.Total.Calls >= status.Total.Calls {
		status.Total = ledger.Total
	}
	*status = status.Tallied()
	err := store.UpdateBase(ctx, s.files, &s.base)
	s.saved, s.baseInDoubt = time.Now(), err != nil
	return err
}

// saveNowAndThen keeps the stored counts fresh enough for a list of conversations.
func (s *session) saveNowAndThen(ctx context.Context) (err error) {
	if time.Since(s.saved) < saveInterval {
		return nil
	}
	if s.base, err = store.ReadBase(ctx, s.files); err != nil {
		s.ref = Ref{}
		return err
	}
	if s.base.Status.Events > s.memory.Len() {
		return nil // another worker has gone further
	}
	s.base.Status.Updated = time.Now().UTC()
	return s.save(ctx)
}

func (s *session) totals() *Totals {
	ledger := s.memory.Ledger()
	return &Totals{Local: ledger.Local, Total: ledger.Total}
}

// plan returns the plan for the workflow, to which nil would mean no change.
func (s *session) plan() []event.Task { return append([]event.Task{}, s.memory.Ledger().Plan...) }

// unread reports whether a user's message follows the agent's last reply.
func (s *session) unread() bool {
	for _, e := range slices.Backward(s.memory.Events()) {
		if e.Kind == event.KindMessage || e.Kind == event.KindReply {
			return e.Kind == event.KindMessage
		}
	}
	return false
}

// settleOpen gives every action without a result the one that word returns for it.
func (s *session) settleOpen(ctx context.Context, word func(event.Action) (event.Outcome, string)) error {
	for {
		_, open := s.memory.Open()
		if len(open) == 0 {
			return nil
		}
		outcome, text := word(open[0])
		_, err := s.append(ctx, event.Event{
			Kind: event.KindResult, Text: text, Result: &event.Result{Action: open[0].ID, Tool: open[0].Tool, Outcome: outcome},
		})
		if errors.Is(err, store.ErrConflict) {
			err = s.refresh(ctx)
		}
		if err != nil {
			return err
		}
	}
}

// unknownBecause words the result of an action whose end was lost.
func unknownBecause(because string) func(event.Action) (event.Outcome, string) {
	return func(event.Action) (event.Outcome, string) {
		return event.OutcomeUnknown, "The outcome is unknown: " + because + ". It may have run wholly, in part or not at all, " +
			"and it will not be run again. Check what it did before you repeat it."
	}
}
