package client

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/steadyhands/steadyhands/activities"
	"github.com/steadyhands/steadyhands/agents/trajectory"
	"github.com/steadyhands/steadyhands/checkpoint"
	"github.com/steadyhands/steadyhands/event"
	"github.com/steadyhands/steadyhands/store"
	"github.com/steadyhands/steadyhands/workflows"
)

// Import opens a saved conversation, ours or one of the OpenHands SDK, and returns its id. An empty id keeps the
// saved one. The conversation then waits for Send or Resume.
//
// Whoever saved it may not be trusted, so it brings along nothing that reaches beyond the sandbox: the workspace,
// the kind of sandbox, mounts, secrets and the confirmation policy come from settings alone. Without a workspace
// there, the files are restored from the saved checkpoints.
func (c *Client) Import(ctx context.Context, id string, saved store.FileStore, settings event.Settings) (string, error) {
	base, err := store.ReadBase(ctx, saved)
	if err != nil {
		events, foreignErr := trajectory.Import(ctx, saved)
		if foreignErr != nil {
			return "", errors.Join(err, foreignErr)
		}
		if id == "" {
			id = NewID()
		}
		return id, c.begin(ctx, id, workflows.Input{Settings: settings, Seed: activities.SeedImport}, events)
	}
	if id == "" {
		id = base.ID
	}
	log, err := store.OpenLog(ctx, saved)
	if err != nil {
		return "", err
	}
	was := base.Settings
	base.Settings = event.Settings{
		Agent: was.Agent, Image: was.Image, Setup: was.Setup, Network: was.Network, Env: was.Env, Headless: was.Headless,
		MaxIterations: was.MaxIterations, MaxBudget: was.MaxBudget, OutputSchema: was.OutputSchema, UserID: was.UserID,
	}
	if settings.Sandbox != event.SandboxLocal {
		base.Settings.Until = was.Until
	} else {
		base.Settings.Image, base.Settings.Setup, base.Settings.Network, base.Settings.Env = "", "", "", nil
	}
	base.Settings = base.Settings.Overlaid(settings)
	base.Endpoint, base.Commit, base.Status.Model = "", "", ""
	return id, c.transplant(ctx, saved, log.Len(), id, base, nil)
}

// Fork starts the conversation to from a copy of the conversation from, files included, as it was just after an
// event; a negative event means the last. The new conversation then waits for Send or Resume.
func (c *Client) Fork(ctx context.Context, from, to string, at int, settings event.Settings) error {
	base, err := c.Base(ctx, from)
	if err != nil {
		return err
	}
	log, err := c.Log(ctx, from)
	if err != nil {
		return err
	}
	if at < 0 {
		at = log.Len() - 1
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
	base.Settings = base.Settings.Overlaid(settings)
	base.Endpoint = ""
	if settings.Model != "" {
		base.Status.Model = settings.Model
	}
	return c.transplant(ctx, c.Files(from), at+1, to, base, &event.Event{
		Kind: event.KindNote, Text: "This conversation was forked here. It goes on in a copy of the workspace; " +
			"processes, ignored files and all outside the workspace stayed behind.",
	})
}

// transplant stores the first events of a conversation under a new id, frees them from their host, and opens them.
func (c *Client) transplant(ctx context.Context, from store.FileStore, length int, id string, base store.Base, note *event.Event) error {
	if err := base.Settings.Validate(); err != nil {
		return refused(err)
	}
	if err := c.checkFree(ctx, id); err != nil {
		return err
	}
	base.ID, base.Origin, base.Replay, base.Copy = id, "", false, base.Settings.Workspace == ""
	base.Status = event.Status{
		ID: id, State: event.Stopped, Reason: "copied", Task: base.Status.Task, Model: base.Status.Model, Events: length,
		MaxIterations: base.Status.MaxIterations, MaxBudget: base.Status.MaxBudget, Started: time.Now().UTC(),
	}
	if err := c.copyInto(ctx, from, length, base, note); err != nil {
		// Half a copy would hold the id, and the original is still there to try again from.
		return errors.Join(err, c.Files(id).Delete(context.WithoutCancel(ctx), ""))
	}
	if err := c.introduce(ctx, id, base.Settings.Secrets); err != nil {
		return err
	}
	_, err := c.Temporal.ExecuteWorkflow(ctx, c.startOptions(id, base.Status.Task), workflows.Name, workflows.Input{})
	return err
}

func (c *Client) copyInto(ctx context.Context, from store.FileStore, length int, base store.Base, note *event.Event) error {
	files := c.Files(base.ID)
	if err := checkpoint.Fork(ctx, from, files, length-1); err != nil && !errors.Is(err, checkpoint.ErrNone) {
		return err
	}
	if err := store.Copy(ctx, from, files, length, base); err != nil {
		return err
	}
	log, err := store.OpenLog(ctx, files)
	if err != nil {
		return err
	}
	if _, err = log.Append(ctx, event.Event{Kind: event.KindPlacement, Placement: &event.Placement{}}); err == nil && note != nil {
		_, err = log.Append(ctx, *note)
	}
	return err
}
