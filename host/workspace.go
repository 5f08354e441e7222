package host

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/steadyhands/steadyhands/checkpoint"
	"github.com/steadyhands/steadyhands/sandbox"
)

// scaffoldSuffix ends the name of the folder in which a copy is built.
const scaffoldSuffix = "~"

// makeCopy gives a conversation a workspace of its own: a clone or an empty folder, with its last checkpoint on top.
// It returns the commit that the clone started from.
func (h *Host) makeCopy(ctx context.Context, place Place, arrival Arrival) (string, error) {
	workspace := h.Workspace(place.ID)
	if _, err := os.Stat(workspace); err == nil && !arrival.Fresh {
		return place.Commit, nil
	}
	// A sandbox from an earlier stay here would go on in the folder that is about to be replaced.
	if _, err := os.Stat(workspace); err == nil {
		if err := h.Remove(ctx, place.ID); err != nil {
			return "", err
		}
	}
	// The copy is built aside, since half of one would be taken for the conversation's own deletions.
	scaffold := workspace + scaffoldSuffix
	if err := errors.Join(sandbox.RemoveAll(scaffold), os.MkdirAll(scaffold, 0o700)); err != nil {
		return "", err
	}
	defer func() { _ = sandbox.RemoveAll(scaffold) }() // the next attempt clears it too, as does Remove
	building := filepath.Join(scaffold, "copy")
	marks, err := checkpoint.Marks(ctx, place.Files)
	if err != nil {
		return "", err
	}
	commit := place.Commit
	if place.Settings.Repo != "" {
		arrival.Progress("Cloning the repository")
		commit, err = checkpoint.Clone(ctx, place.Settings.Repo, place.Commit, building, place.Config.Env)
		if err != nil && ctx.Err() == nil && len(marks) == 0 {
			return "", &RefusedError{err}
		}
		// With checkpoints the work itself is safe, so a repository that cannot be reached costs only its history.
	}
	if err := errors.Join(ctx.Err(), os.MkdirAll(building, 0o755)); err != nil {
		return "", err
	}
	if len(marks) > 0 {
		arrival.Progress("Restoring the files from the last checkpoint")
		if err := restoreLatest(ctx, place, building); err != nil {
			return "", fmt.Errorf("restoring the workspace: %w", err)
		}
	}
	return commit, os.Rename(building, workspace)
}

func restoreLatest(ctx context.Context, place Place, dir string) error {
	tracker, err := checkpoint.Track(ctx, place.Files, dir)
	if err != nil {
		return err
	}
	return errors.Join(tracker.Restore(ctx, checkpoint.Latest), tracker.Close())
}

// CheckWorkspace returns a folder's real path, unless an agent cannot or must not work there.
func CheckWorkspace(folder, home string) (string, error) {
	real, err := filepath.EvalSymlinks(folder)
	if errors.Is(err, fs.ErrNotExist) {
		return "", refusef("the workspace %s does not exist; create it, or name another folder", folder)
	} else if err != nil {
		return "", refusef("the workspace cannot be opened: %w", err)
	}
	if info, err := os.Stat(real); err != nil || !info.IsDir() {
		return "", refusef("the workspace %s is not a folder; name the folder that holds it", folder)
	}
	if realHome, err := filepath.EvalSymlinks(home); err == nil {
		home = realHome
	}
	if inside, err := filepath.Rel(real, home); err == nil && filepath.IsLocal(inside) {
		return "", refusef("the workspace %s holds %s, where the agent could read the server's token and change its own checkpoints; "+
			"work in a project's folder, or set STEADY_HOME to a folder outside this one", folder, home)
	}
	return real, nil
}
