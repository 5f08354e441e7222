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
	"github.com/steadyhands/steadyhands/sandbox"
	"github.com/steadyhands/steadyhands/store"
)

// PrepareInput asks for a conversation's sandbox and agent to be made ready.
type PrepareInput struct {
	Call
	Task string `json:"task,omitempty"`
	Seed Seed   `json:"seed,omitempty"`
	// Move takes the sandbox from a host that is lost.
	Move bool `json:"move,omitempty"`
}

// PrepareOutput says what was chosen.
type PrepareOutput struct {
	Progress
	Workspace string `json:"workspace"`
	Model     string `json:"model,omitempty"`
}

const movedNote = "The machine that held your sandbox was lost, and the conversation has moved to another. The workspace " +
	"was restored from its last checkpoint, so the changes of your latest step may be missing. Running processes, the shell's " +
	"directory and variables, your git commits, ignored files and all outside the workspace are gone. Check before you go on."

func (a *Activities) prepare(ctx context.Context, in PrepareInput) (out PrepareOutput, err error) {
	err = a.within(ctx, in.Call, &out.Progress, func(ctx context.Context, s *session) error {
		owner := s.memory.Ledger().Host
		arriving := owner != a.Host.ID()
		if arriving && owner != "" && !in.Move {
			return wrongHost(owner)
		}
		if err := s.requireSecrets(); err != nil {
			return err
		}
		place, err := a.place(ctx, s)
		if err != nil {
			return err
		}
		live := a.liveText(ctx, s, 0)
		defer live.stop()
		site, err := a.Host.Settle(ctx, place, host.Arrival{
			Fresh: arriving && s.ref.Root == "", Delegate: s.ref.Root != "", IsOpen: a.isOpen,
			Progress: func(line string) { live.set(line) },
		})
		if errors.Is(err, sandbox.ErrNoEngine) && !a.Trusted {
			// In a fleet that is no end: the engine may be restarting, and another host may take the retry.
			return errors.New(err.Error())
		} else if err != nil {
			return err
		}
		defer site.Done()
		if s.ref.Root == "" {
			s.base.Settings.Image, s.base.Commit = site.Image, cmp.Or(s.base.Commit, site.Commit)
		}
		s.base.Status.Workspace = site.Workspace
		if owner == "" && s.base.Origin == in.Origin && (in.Task != "" || in.Seed != "" || s.ref.Root != "") {
			if err := a.begin(ctx, s, site, in); err != nil {
				return err
			}
		}
		if err := s.save(ctx); err != nil {
			return err
		}
		if arriving {
			if err := a.takeOver(ctx, s, owner); err != nil {
				return err
			}
		}
		if err := a.snapshotAtStart(ctx, s, site); err != nil {
			return err
		}
		out.Workspace, out.Model, out.Ledger = site.Workspace, s.base.Status.Model, s.totals()
		return nil
	})
	return out, err
}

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

// takeOver makes this host the sandbox's owner. The placement is the fence: a former owner that comes back cannot
// append without first reading it.
func (a *Activities) takeOver(ctx context.Context, s *session, former string) error {
	// Only the former host's journal knows whether an open action began, so none of them may run here.
	if err := s.settleOpen(ctx, unknownBecause("the machine that was to run it is gone")); err != nil {
		return err
	}
	if former != "" && s.memory.Last().Text != movedNote {
		if _, err := s.append(ctx, event.Event{Kind: event.KindNote, Text: movedNote}); err != nil {
			return err
		}
	}
	_, err := s.append(ctx, event.Event{Kind: event.KindPlacement, Placement: &event.Placement{Host: a.Host.ID()}})
	return err
}
