package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/steadyhands/steadyhands/activities"
	"github.com/steadyhands/steadyhands/agents/trajectory"
	"github.com/steadyhands/steadyhands/checkpoint"
	"github.com/steadyhands/steadyhands/event"
	"github.com/steadyhands/steadyhands/store"
	"github.com/steadyhands/steadyhands/workflows"
)

// Import opens a saved conversation, ours or one of the OpenHands SDK, and returns its id. An empty id keeps the
// saved one. The conversation then waits for Send or Resume. An id is taken, unless its conversation has ended and
// the saved one has gone on from there.
//
// Whoever saved it may not be trusted, so it brings along nothing that reaches beyond the sandbox: the workspace,
// the kind of sandbox, mounts, secrets and the confirmation policy come from settings alone. Without a workspace
// there, the files are restored from the saved checkpoints.
func (c *Client) Import(ctx context.Context, id string, saved store.FileStore, settings event.Settings) (string, error) {
	base, err := store.ReadBase(ctx, saved)
	switch {
	case errors.Is(err, store.ErrForeign):
		return c.importForeign(ctx, cmp.Or(id, NewID()), saved, settings)
	case errors.Is(err, fs.ErrNotExist):
		return "", explain(fs.ErrNotExist, "%s is missing; name the folder of one conversation, such as conversations/ID in a store",
			store.Locate(saved, "base_state.json"))
	case err != nil:
		return "", err
	}
	id = cmp.Or(id, base.ID)
	log, err := store.OpenLog(ctx, saved)
	if err != nil {
		return "", err
	}
	if log.Len() < 2 {
		return "", refused(fmt.Errorf("the conversation at %s never got as far as its task; start it anew", store.Locate(saved, "")))
	}
	base.Settings = harmless(base.Settings, settings.Sandbox)
	overlay(&base, settings)
	base.Endpoint, base.Commit, base.Status.Model = "", "", ""
	return id, c.transplant(ctx, source{files: saved, length: log.Len(), mark: log.Len()}, id, base)
}

func (c *Client) importForeign(ctx context.Context, id string, saved store.FileStore, settings event.Settings) (string, error) {
	events, err := trajectory.Import(ctx, saved)
	if err != nil {
		return "", fmt.Errorf("the OpenHands conversation at %s: %w", store.Locate(saved, ""), err)
	}
	return id, c.begin(ctx, id, workflows.Input{Settings: settings, Seed: activities.SeedImport}, events)
}

// overlay gives a copy the settings that were asked for, and its limits with them.
func overlay(base *store.Base, settings event.Settings) {
	base.Settings = base.Settings.Overlaid(settings)
	base.Status.MaxIterations = cmp.Or(settings.MaxIterations, base.Status.MaxIterations)
	base.Status.MaxBudget = cmp.Or(settings.MaxBudget, base.Status.MaxBudget)
}

// harmless returns the saved settings that cannot reach beyond a container.
func harmless(was event.Settings, sandbox string) event.Settings {
	kept := event.Settings{
		Agent: was.Agent, Headless: was.Headless, MaxIterations: was.MaxIterations, MaxBudget: was.MaxBudget,
		OutputSchema: was.OutputSchema, Inputs: was.Inputs, UserID: was.UserID,
	}
	if sandbox == event.SandboxLocal {
		return kept
	}
	kept.Image, kept.Setup, kept.Env, kept.Until = was.Image, was.Setup, was.Env, was.Until
	if was.Network == "none" {
		kept.Network = was.Network
	}
	if kept.Until != "" || len(kept.Env) > 0 {
		kept.Sandbox = event.SandboxDocker // the worker's own default may be the host
	}
	return kept
}

// Fork starts the conversation to from a copy of the conversation from, files included, as it was just after an
// event. A negative event means now, with what the user has edited since the last. The new conversation then waits for Send or Resume.
func (c *Client) Fork(ctx context.Context, from, to string, at int, settings event.Settings) error {
	base, err := c.Base(ctx, from)
	if err != nil {
		return err
	}
	log, err := c.Log(ctx, from)
	if err != nil {
		return err
	}
	origin := source{files: c.Files(from), length: at + 1, mark: at, fork: true}
	if at < 0 {
		at = log.Len() - 1
		origin.length, origin.mark = log.Len(), log.Len()
		// Only the embedded worker's folders are sure to be this machine's, and one in use holds half-done work.
		if state := base.Status.State; c.Introduce != nil && (state.Ended() || state.NeedsPerson()) {
			origin.folder = base.Status.Workspace
		}
	}
	switch marks, err := checkpoint.Marks(ctx, c.Files(from)); {
	case base.Status.Parent != "":
		return refused(fmt.Errorf("%s is a delegate; fork %s", from, base.Status.Parent))
	case at < 1 || at >= log.Len():
		return refused(fmt.Errorf("cannot fork at event %d; choose one from 1 to %d", at, log.Len()-1))
	case settings.Workspace != "" || settings.Repo != "":
		return refused(errors.New("a fork works on a copy of its own; leave out the workspace and the repo"))
	case err != nil && !errors.Is(err, checkpoint.ErrNone):
		return err
	case len(marks) == 0:
		return refused(fmt.Errorf("%s has no checkpoint to copy the files from", from))
	}
	// Checkpoints hold no .git, so the copy begins as a clone where it can.
	if _, err := os.Stat(filepath.Join(base.Settings.Workspace, ".git")); base.Settings.Workspace != "" && err == nil {
		base.Settings.Repo = base.Settings.Workspace
	}
	base.Settings.Workspace = ""
	overlay(&base, settings)
	base.Endpoint = ""
	if settings.Model != "" {
		base.Status.Model = settings.Model
	}
	return c.transplant(ctx, origin, to, base)
}

const forkedNote = "This conversation was forked here. It goes on in a copy of the workspace; " +
	"processes, ignored files and all outside the workspace stayed behind."

// source is the part of a conversation that is copied.
type source struct {
	files store.FileStore
	// length counts the events, and mark is that of the last checkpoint.
	length, mark int
	// folder, if set, has newer files than the checkpoints.
	folder string
	// fork says that the copy goes its own way: it needs an unused id, and the model is told.
	fork bool
}

// transplant stores the first events of a conversation under a new id, frees them from their host, and opens them.
func (c *Client) transplant(ctx context.Context, from source, id string, base store.Base) error {
	if err := base.Settings.Validate(); err != nil {
		return refused(err)
	}
	taken := c.checkFree(ctx, id)
	if taken != nil && (from.fork || !c.trails(ctx, id, from.files)) {
		return taken
	}
	base.ID, base.Origin, base.Replay, base.Copy = id, "", false, base.Settings.Workspace == ""
	base.Status = event.Status{
		ID: id, State: event.Stopped, Reason: "copied", Task: base.Status.Task, Model: base.Status.Model, Events: from.length,
		MaxIterations: base.Status.MaxIterations, MaxBudget: base.Status.MaxBudget, Started: time.Now().UTC(),
	}
	if err := c.copyInto(ctx, from, base); err != nil && (taken != nil || raced(err)) {
		return err
	} else if err != nil {
		// Half a copy would hold the id, and the original is still there to try again from.
		return errors.Join(err, c.Files(id).Delete(context.WithoutCancel(ctx), ""))
	}
	if err := c.introduce(ctx, id, base.Settings.Secrets); err != nil {
		return err
	}
	_, err := c.Temporal.ExecuteWorkflow(ctx, c.startOptions(id, base.Status.Task), workflows.Name, workflows.Input{})
	return err
}

// raced reports whether another writer is at work under the same id, so that what is there is not ours to clear away.
func raced(err error) bool {
	return slices.ContainsFunc([]error{fs.ErrExist, store.ErrConflict, store.ErrOccupied, checkpoint.ErrSuperseded},
		func(sign error) bool { return errors.Is(err, sign) })
}

func (c *Client) copyInto(ctx context.Context, from source, base store.Base) error {
	files := c.Files(base.ID)
	if err := checkpoint.Fork(ctx, from.files, files, from.mark); err != nil && !errors.Is(err, checkpoint.ErrNone) {
		return err
	}
	if from.folder != "" {
		if err := snapshotOnce(ctx, files, from.folder, from.mark); err != nil {
			return err
		}
	}
	if err := store.Copy(ctx, from.files, files, from.length, base); err != nil {
		return err
	}
	log, err := store.OpenLog(ctx, files)
	if err != nil {
		return err
	}
	if _, err = log.Append(ctx, event.Event{Kind: event.KindPlacement, Placement: &event.Placement{}}); err == nil && from.fork {
		_, err = log.Append(ctx, event.Event{Kind: event.KindNote, Text: forkedNote})
	}
	return err
}

func snapshotOnce(ctx context.Context, files store.FileStore, folder string, mark int) error {
	tracker, err := checkpoint.Track(ctx, files, folder)
	if err != nil {
		return err
	}
	_, err = tracker.Snapshot(ctx, mark)
	return errors.Join(err, tracker.Close())
}
