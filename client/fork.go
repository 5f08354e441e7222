package client

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/steadyhands/steadyhands/checkpoint"
	"github.com/steadyhands/steadyhands/event"
)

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
		// A folder in use holds half-done work.
		if state := base.Status.State; c.Embedded && (state.Ended() || state.NeedsPerson()) {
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
