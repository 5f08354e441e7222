package client

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"slices"
	"time"

	"github.com/steadyhands/steadyhands/checkpoint"
	"github.com/steadyhands/steadyhands/event"
	"github.com/steadyhands/steadyhands/store"
	"github.com/steadyhands/steadyhands/workflows"
)

// overlay gives a copy the settings that were asked for, and its limits with them.
func overlay(base *store.Base, settings event.Settings) {
	base.Settings = base.Settings.Overlaid(settings)
	base.Status.MaxIterations = cmp.Or(settings.MaxIterations, base.Status.MaxIterations)
	base.Status.MaxBudget = cmp.Or(settings.MaxBudget, base.Status.MaxBudget)
}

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
