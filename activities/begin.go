package activities

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/steadyhands/steadyhands/agents"
	"github.com/steadyhands/steadyhands/event"
	"github.com/steadyhands/steadyhands/host"
	"github.com/steadyhands/steadyhands/llm"
	"github.com/steadyhands/steadyhands/store"
)

// begin writes the system message and the task, or what a seed holds in the task's place.
func (a *Activities) begin(ctx context.Context, s *session, site *host.Site, in PrepareInput) error {
	opening, err := s.opening(ctx, in)
	if err != nil {
		return err
	}
	if opening[0], err = a.systemEvent(ctx, s, site); err != nil {
		return err
	}
	if s.base.Status.Task == "" {
		s.base.Status.Task = event.Line(opening[1].Text, TaskLine)
	}
	// A stop must not come between these: a log that has begun is never given its task afterwards.
	ctx = context.WithoutCancel(ctx)
	for _, e := range opening[min(s.memory.Len(), len(opening)):] {
		if _, err := s.append(ctx, e); err != nil {
			return err
		}
	}
	return nil
}

// opening returns a conversation's first events, of which the very first is yet to be filled in.
func (s *session) opening(ctx context.Context, in PrepareInput) ([]event.Event, error) {
	task := in.Task
	switch {
	case in.Seed == SeedImport:
		var events []event.Event
		if err := s.readSeed(ctx, SeedImport, &events); err != nil || len(events) < 2 {
			return nil, cmp.Or(err, fatalf("the imported conversation has no task"))
		}
		return events, nil
	case in.Seed == SeedReplay:
		if err := s.loadRecording(ctx); err != nil {
			return nil, err
		}
		task = s.recording.Script.Task
	case s.ref.Root != "":
		text, err := s.files.Read(ctx, delegateTask)
		if err != nil {
			return nil, err
		}
		task = string(text)
	}
	return []event.Event{{}, {Kind: event.KindMessage, Text: agents.TaskMessage(task, s.base.Settings.Inputs)}}, nil
}

func (s *session) readSeed(ctx context.Context, seed Seed, into any) error {
	data, err := s.files.Read(ctx, seed.Key())
	if errors.Is(err, fs.ErrNotExist) {
		return fatalf("%s is missing; the client and the worker must use the same store.url", store.Locate(s.files, seed.Key()))
	} else if err != nil {
		return err
	}
	if err := json.Unmarshal(data, into); err != nil {
		return store.Damaged(s.files, seed.Key(), err.Error())
	}
	return nil
}

func (a *Activities) systemEvent(ctx context.Context, s *session, site *host.Site) (event.Event, error) {
	library, err := agents.LoadLibrary(a.Config.Home, site.Workspace)
	if err != nil {
		return event.Event{}, fatal(err)
	}
	s.library = library
	settings := s.base.Settings
	described := library.Agents()
	i := slices.IndexFunc(described, func(d agents.Description) bool { return strings.EqualFold(d.Name, settings.Agent) })
	if i >= 0 && described[i].Model != "" && (settings.Model == "" || s.ref.Root != "") {
		s.base.Status.Model = described[i].Model
	}
	var info llm.Info
	if s.recording == nil || s.recording.Live {
		model, err := s.checkedModel(s.base.Status.Model, settings.MaxBudget > 0)
		if err != nil {
			return event.Event{}, err
		}
		info = model.Info()
	}
	offered, err := a.mcp.Tools(ctx, s.config, s.ref.root())
	if err != nil {
		return event.Event{}, fatal(fmt.Errorf("starting the MCP servers: %w", err))
	}
	system, _, err := agents.Open(ctx, settings.Agent, a.setupOf(s, info, site.Sandbox.Workspace()), offered)
	if err != nil {
		return event.Event{}, fatal(err)
	}
	_, system.System.Outputs = site.Sandbox.Outputs(s.ref.ID)
	return system, nil
}

func (a *Activities) setupOf(s *session, model llm.Info, workspace string) agents.Setup {
	return agents.Setup{
		Settings: s.base.Settings, Model: model, Workspace: workspace, Library: s.library, Extra: a.Tools,
		CanDelegate: s.base.Status.Level < s.config.Run.MaxDelegateLevel,
	}
}
