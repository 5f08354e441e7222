package checkpoint

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
)

// The labels of the two sides in conflict markers.
const (
	labelYours  = "yours"
	labelTheirs = "steadyhands"
)

// merge returns what should be in the user's checkout. It is absent where one file cannot hold both sides.
func merge(ctx context.Context, base, yours, theirs version) (merged version, conflict bool, err error) {
	switch {
	case yours.sameContent(base.entry):
		merged = theirs
	case yours.sameContent(theirs.entry), yours.Kind == regular && base.sameContent(theirs.entry):
		merged = yours
	case yours.Kind != regular || theirs.Kind != regular || base.Kind == symlink || yours.binary() || theirs.binary() || base.binary():
		return version{}, true, nil
	case bytes.Contains(yours.content, []byte("\n>>>>>>> "+labelTheirs)):
		return yours, true, nil // The markers of an earlier Apply are still there.
	default:
		merged.content, conflict, err = mergeText(ctx, base.content, yours.content, theirs.content)
		merged.Kind, merged.Hash = regular, hashOf(merged.content)
	}
	if yours.Kind == regular && merged.Kind == regular {
		merged.Mode = mergeMode(base.entry, yours.entry, theirs.entry)
	}
	return merged, conflict, err
}

// mergeMode keeps the user's mode, but for a change in being executable.
func mergeMode(base, yours, theirs entry) fs.FileMode {
	switch {
	case base.executable() == theirs.executable(), yours.executable() == theirs.executable():
		return yours.Mode
	case theirs.executable():
		return yours.Mode | yours.Mode&0o444>>2
	default:
		return yours.Mode &^ 0o111
	}
}

// mergeText has git merge copies of the three versions, away from any repository.
func mergeText(ctx context.Context, base, yours, theirs []byte) (merged []byte, conflict bool, err error) {
	dir, err := os.MkdirTemp("", "steady-merge-")
	if err != nil {
		return nil, false, err
	}
	defer os.RemoveAll(dir)
	for name, content := range map[string][]byte{"base": base, labelYours: yours, labelTheirs: theirs} {
		if err := os.WriteFile(filepath.Join(dir, name), content, 0o600); err != nil {
			return nil, false, err
		}
	}
	merged, err = git{dir: dir, env: map[string]string{"PATH": os.Getenv("PATH")}}.run(ctx, "merge-file", "--stdout", labelYours, "base", labelTheirs)
	// The exit status counts the conflicts, up to 127.
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.ExitCode() > 0 && exit.ExitCode() <= 127 {
		return merged, true, nil
	}
	return merged, false, err
}
