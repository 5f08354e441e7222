package activities

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"time"

	"github.com/steadyhands/steadyhands/agents"
	"github.com/steadyhands/steadyhands/agents/memory"
	"github.com/steadyhands/steadyhands/config"
	"github.com/steadyhands/steadyhands/event"
	"github.com/steadyhands/steadyhands/llm"
	"github.com/steadyhands/steadyhands/sandbox/runner/mask"
	"github.com/steadyhands/steadyhands/security"
	"github.com/steadyhands/steadyhands/store"
	"github.com/steadyhands/steadyhands/tools"
)

// session is a worker's cache of one conversation. One activity at a time holds it, so a retry that meets its
// earlier attempt still at work waits for it, and then finds what it stored.
type session struct {
	turn chan struct{}
	// users, used and abandon are guarded by Activities.mu.
	users   int
	used    time.Time
	abandon context.CancelFunc

	// attempt is the one that holds the session.
	attempt attempt

	ref    Ref
	files  store.FileStore
	base   store.Base
	saved  time.Time
	log    *store.Log
	memory *memory.Memory
	// baseInDoubt is set after a save that failed, until the base has been read again.
	baseInDoubt bool
	setting

	agent     agents.Agent
	library   *agents.Library
	tools     map[string]tools.Tool
	sees      bool
	recording *Recording
	thinking
}

// setting is what follows from a conversation's configuration.
type setting struct {
	config *config.Config
	// own is set where the caller handed the configuration over, and borrowed where it is that of another caller.
	own, borrowed bool
	secrets       map[string]string
	// callMasker is for what must reach a tool or a provider unchanged, unless it is sure to hold a secret.
	masker, callMasker *mask.Masker
	analyzer           security.Analyzer
	models             map[string]llm.Model
}

// hold waits for a conversation's session and runs work on it, under heartbeats.
func (a *Activities) hold(ctx context.Context, ref Ref, work func(context.Context, *session) error) error {
	attempt := a.attemptOf(ctx)
	ctx, land := a.fly(ctx, ref.ID)
	defer land()
	s, done, err := a.awaitTurn(ctx, ref.ID)
	if err != nil {
		return err
	}
	defer done()
	a.mu.Lock()
	s.abandon = land
	a.mu.Unlock()
	s.attempt = attempt
	err = work(ctx, s)
	if err != nil && ctx.Err() == nil {
		a.Logger.Debug("An activity failed.", "conversation", ref.ID, "error", s.masker.String(err.Error()))
	}
	if fault, _ := classify(err); fault == NoKey || fault == Fatal {
		s.ref = Ref{} // whoever mends it changes the store or the configuration
	}
	return forHistory(err, s.masker.String)
}

// within runs work on a session that is level with the store and has taken in the call's entries and status.
func (a *Activities) within(ctx context.Context, call Call, out *Progress, work func(context.Context, *session) error) error {
	return a.hold(ctx, call.Ref, func(ctx context.Context, s *session) error {
		if err := a.sync(ctx, s, call.Ref, call.Status != nil); err != nil {
			return err
		}
		if s.log.Len() < call.From {
			s.log = nil
			return fatalf("the store at %s has lost events: the conversation had %d; put the missing files back and resume",
				store.Locate(s.files, "messages"), call.From)
		}
		checked := time.Now()
		if s.attempt.isOld() || s.log.Len() > call.From {
			if err := s.attempt.checkCurrent(ctx); err != nil {
				return err
			}
		}
		if err := s.takeIn(ctx, call); err != nil {
			return err
		}
		// A worker that was frozen meanwhile may have been replaced, and what it read of the log is old.
		if time.Since(checked) > surelyCurrent {
			if err := s.attempt.checkCurrent(ctx); err != nil {
				return err
			}
		}
		if err := work(ctx, s); err != nil {
			return err
		}
		out.Events, out.Unread = s.memory.Len(), s.unread()
		if slices.ContainsFunc(call.Entries, func(e event.Event) bool { return e.Spend != nil }) {
			out.Ledger = s.totals()
		}
		return nil
	})
}

// awaitTurn returns a conversation's session once nobody else holds it. The caller calls done.
func (a *Activities) awaitTurn(ctx context.Context, id string) (s *session, done func(), err error) {
	s = a.borrow(id)
	select {
	case s.turn <- struct{}{}:
		return s, func() { <-s.turn; a.giveBack(s) }, nil
	case <-ctx.Done():
		a.giveBack(s)
		return nil, nil, ctx.Err()
	}
}

func (a *Activities) borrow(id string) *session {
	a.mu.Lock()
	defer a.mu.Unlock()
	s := a.sessions[id]
	if s == nil {
		s = &session{turn: make(chan struct{}, 1), files: store.Conversation(a.Store, id)}
		a.sessions[id] = s
	}
	s.users++
	return s
}

func (a *Activities) giveBack(s *session) {
	a.mu.Lock()
	defer a.mu.Unlock()
	s.users, s.used = s.users-1, time.Now()
}

// interrupt ends the activity that holds a conversation's session here, without waiting for its next heartbeat.
func (a *Activities) interrupt(id string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if s := a.sessions[id]; s != nil && s.abandon != nil {
		s.abandon()
	}
}

// sync brings a session level with the store. With reload it reads the settings and the configuration again.
func (a *Activities) sync(ctx context.Context, s *session, ref Ref, reload bool) error {
	if s.ref != ref {
		s.log, s.agent, s.library, s.tools, s.recording, s.thinking = nil, nil, nil, nil, nil, thinking{}
	}
	if s.ref != ref || reload || s.baseInDoubt {
		base, err := store.ReadBase(ctx, s.files)
		if errors.Is(err, fs.ErrNotExist) {
			return fatalf("the conversation is not in this worker's store (%w); all workers of a task queue must share one", err)
		} else if err != nil {
			return err
		}
		s.base, s.baseInDoubt = base, false
		if err := a.configure(s, ref); err != nil {
			return err
		}
		s.ref = ref
	}
	if s.log == nil {
		return s.load(ctx)
	}
	return s.refresh(ctx)
}

func (a *Activities) configure(s *session, ref Ref) error {
	cfg, own, err := a.ConfigOf(ref.root())
	if err != nil {
		return faultError{fault: NoKey, error: fmt.Errorf("%w; mend it and resume", err)}
	}
	analyzer, err := security.New(cfg.Security)
	if err != nil {
		return fatal(err)
	}
	secrets, hidden := map[string]string{}, hiddenValues(cfg, s.base.Settings.Secrets)
	for _, name := range s.base.Settings.Secrets {
		secrets[name] = cfg.Env[name]
	}
	s.setting = setting{
		config: cfg, own: own, borrowed: a.hasCallers && !own, secrets: secrets, masker: mask.New(hidden),
		callMasker: mask.New(unmistakable(hidden)), analyzer: analyzer, models: map[string]llm.Model{},
	}
	return nil
}
