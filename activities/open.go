package activities

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"slices"
	"time"

	"github.com/steadyhands/steadyhands/config"
	"github.com/steadyhands/steadyhands/event"
	"github.com/steadyhands/steadyhands/store"
)

// OpenInput asks for a conversation to be found in the store, or created.
type OpenInput struct {
	Ref
	// Task and Message are the first lines of the input's task, and of a message that came with the start.
	Task     string         `json:"task,omitempty"`
	Message  string         `json:"message,omitempty"`
	Woken    bool           `json:"woken,omitempty"`
	Settings event.Settings `json:"settings"`
	Seed     Seed           `json:"seed,omitempty"`
	Parent   *Parent        `json:"parent,omitempty"`
}

// OpenOutput is where the conversation stands, and the rules that it runs under.
type OpenOutput struct {
	Status event.Status `json:"status"`
	Terms  Terms        `json:"terms"`
	// Opening is set where the conversation had ended before it began.
	Opening *Opening `json:"opening,omitempty"`
}

// Terms is what the workflow must know of the settings and of the worker's configuration.
type Terms struct {
	Headless       bool          `json:"headless"`
	Confirm        event.Policy  `json:"confirm"`
	ConfirmTimeout time.Duration `json:"confirm_timeout,omitempty"`
	// Iterations and Budget are the limits' first amounts.
	Iterations int          `json:"iterations"`
	Budget     float64      `json:"budget,omitempty"`
	Stuck      config.Stuck `json:"stuck"`
	// Checked is set where a command defines done.
	Checked bool `json:"checked,omitempty"`
	// Movable is set where another host can rebuild the workspace, which it does after HostTimeout.
	Movable     bool          `json:"movable,omitempty"`
	HostTimeout time.Duration `json:"host_timeout,omitempty"`
	Notify      bool          `json:"notify,omitempty"`
	// Searchable is set where the search attributes are registered. To set one that is not would wedge the workflow.
	Searchable bool `json:"searchable,omitempty"`
}

func (a *Activities) open(ctx context.Context, in OpenInput) (out OpenOutput, err error) {
	err = a.hold(ctx, in.Ref, func(ctx context.Context, s *session) error {
		cfg, _, err := a.ConfigOf(in.root())
		if err != nil {
			return fatal(err)
		}
		if cfg.Store != a.Config.Store {
			return fatalf("the background server was started with another store (%s); run `steady server stop` and try again", a.Config.Store.URL)
		}
		s.ref = Ref{}
		var opening *Opening
		if err = a.sync(ctx, s, in.Ref, true); err == nil {
			opening, err = s.postponed(ctx, in)
		}
		switch {
		case err == nil && (s.log.Len() > 0 || opening != nil):
			err = a.reopen(ctx, s, in)
		case err == nil || errors.Is(err, fs.ErrNotExist):
			err = a.create(ctx, s, cfg, in)
		}
		if err == nil {
			out = a.terms(ctx, s)
			out.Opening = opening
		}
		return err
	})
	return out, err
}

func (a *Activities) create(ctx context.Context, s *session, cfg *config.Config, in OpenInput) error {
	base := store.Base{ID: in.ID, Created: time.Now().UTC(), Origin: in.Origin, Replay: in.Seed == SeedReplay}
	base.Status = event.Status{ID: in.ID, State: event.Loading, Task: in.Task, Started: base.Created}
	var err error
	switch {
	case in.Parent != nil:
		err = a.inherit(ctx, &base, in)
	case in.Task == "" && in.Message == "" && in.Seed == "":
		err = fatalf(`there is no task, and no stored conversation %q to go on with; give the task as the input, such as '"fix the failing test"'`,
			event.Line(in.ID, 80))
	default:
		base.Settings, base.Copy = withDefaults(in.Settings, cfg), in.Settings.Workspace == ""
		if in.Task == "" {
			base.Status.Task = in.Message
		}
		err = fatal(a.permit(base.Settings, cfg))
	}
	if err != nil {
		return err
	}
	s.base = base
	if err := a.configure(s, in.Ref); err != nil {
		return err
	}
	s.base.Status.Task = s.masker.String(base.Status.Task)
	s.describeSettings()
	if err := store.StartBase(ctx, s.files, &s.base); err != nil {
		return err
	}
	s.ref = in.Ref
	return s.load(ctx)
}

// reopen lets a new workflow go on with a stored conversation.
func (a *Activities) reopen(ctx context.Context, s *session, in OpenInput) error {
	if s.base.Origin == in.Origin {
		return nil // this is a retry, or the workflow was reset
	}
	was := s.base.Settings
	switch {
	case in.Parent != nil || in.Seed != "" || in.Task != "" && (!in.Woken || s.masker.String(in.Task) != s.base.Status.Task):
		return fatal(errors.New(TakenMessage(in.ID)))
	case s.base.Status.Parent != "":
		return fatalf("%s is a delegate; address the conversation that started it, %s", in.ID, s.base.Status.Parent)
	}
	settings := withDefaults(was.Overlaid(in.Settings), s.config)
	if settings.Workspace != was.Workspace || settings.Repo != was.Repo {
		return fatalf("a conversation cannot change its workspace or repo; leave them out, or use `steady fork`")
	}
	if err := a.permit(settings, s.config); err != nil {
		return fatal(err)
	}
	if err := s.settleOpen(ctx, unknownBecause("the conversation was cut off before a result was recorded")); err != nil {
		return err
	}
	if in.Settings.Model != "" {
		s.base.Status.Model = in.Settings.Model
	}
	// An input that merely repeats the first limits does not take back what a resume has set.
	if settings.MaxIterations != was.MaxIterations {
		s.base.Status.MaxIterations = settings.MaxIterations
	}
	if settings.MaxBudget != was.MaxBudget {
		s.base.Status.MaxBudget = settings.MaxBudget
	}
	s.base.Settings, s.base.Origin = settings, in.Origin
	s.base.Status.Pending, s.base.Status.Total, s.base.Status.NextTry = nil, event.Metrics{}, time.Time{}
	s.base.Status.Delegates = slices.DeleteFunc(s.base.Status.Delegates, func(d event.Delegate) bool { return !d.State.Ended() })
	s.base.Status.State, s.base.Status.Reason, s.base.Status.Hint, s.base.Status.Doing = event.Loading, "", "", ""
	s.describeSettings()
	if err := a.configure(s, in.Ref); err != nil {
		return err
	}
	return s.save(ctx)
}

// describeSettings shows the settings in the status, but keeps limits that a resume has set and a model that was switched to.
func (s *session) describeSettings() {
	settings, status := s.base.Settings, &s.base.Status
	status.Agent = settings.Agent
	status.MaxIterations, status.MaxBudget = cmp.Or(status.MaxIterations, settings.MaxIterations), cmp.Or(status.MaxBudget, settings.MaxBudget)
	if status.Model == "" {
		status.Model = settings.Model
	}
	*status = status.Tallied()
}

func (a *Activities) terms(ctx context.Context, s *session) OpenOutput {
	settings := s.base.Settings
	timeout, _ := time.ParseDuration(settings.ConfirmTimeout) // checked with the input
	return OpenOutput{Status: s.base.Status, Terms: Terms{
		Headless: settings.IsHeadless(), Confirm: settings.Confirm, ConfirmTimeout: timeout,
		Iterations: settings.MaxIterations, Budget: settings.MaxBudget, Stuck: s.config.Stuck, Checked: settings.Until != "",
		Movable: s.base.Copy && s.config.Run.Checkpoints, HostTimeout: s.config.Worker.HostTimeout,
		Notify: s.config.Notify.URL != "", Searchable: a.isSearchable(ctx),
	}}
}
