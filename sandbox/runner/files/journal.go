package files

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"syscall"

	"github.com/steadyhands/steadyhands/sandbox/runner/clip"
)

// journal is a folder with one record for each edit. A record is synced as "pending" before any file is touched,
// and gets its own name once all are written. Whoever finds a pending record carries it through.
type journal string

type record struct {
	Name    string   `json:"name"`
	Splices []splice `json:"splices"`
	// NewDirs go again if the edit fails.
	NewDirs  []string `json:"new_dirs,omitempty"`
	Response Response `json:"response"`
}

const pendingName = "pending"

// editing lets one edit run at a time, since delegates share the files.
var editing sync.Mutex

// reached is called at each point where a crash leaves a different state. Tests crash there.
var reached = func() {}

func journalIn(state string) journal { return journal(filepath.Join(state, "edits")) }

// Recover completes the edit that a crash cut off, if there is one. Do does so too.
func Recover(state string) error {
	editing.Lock()
	defer editing.Unlock()
	return journalIn(state).recover()
}

// once makes the change that propose works out, unless the key has made one already.
func (env Env) once(propose func() (proposal, error)) (Response, error) {
	editing.Lock()
	defer editing.Unlock()
	j, name := journalIn(env.State), rand.Text()
	if env.Key != "" {
		name = digest(env.Key)
	}
	if err := j.recover(); err != nil {
		return Response{}, err
	}
	if done, err := j.read(name); !errors.Is(err, fs.ErrNotExist) {
		return done.Response, err
	}
	change, err := propose()
	if err != nil {
		return Response{}, err
	}
	r, err := env.record(name, change)
	if err == nil {
		err = j.begin(r)
	}
	if err != nil {
		return Response{}, fmt.Errorf("nothing was changed: %w", err)
	}
	r, err = j.carryOut(r)
	return r.Response, err
}

func (j journal) path(name string) string { return filepath.Join(string(j), name) }

func (j journal) read(name string) (record, error) {
	var r record
	data, err := os.ReadFile(j.path(name))
	if err == nil {
		err = json.Unmarshal(data, &r)
	}
	if err != nil {
		return r, fmt.Errorf("reading the record %s: %w", j.path(name), err)
	}
	return r, nil
}

func (j journal) begin(r record) error {
	data, err := json.Marshal(r)
	if err != nil {
		return err
	}
	draft := j.path("draft")
	if err := makeParents(draft); err != nil {
		return err
	}
	if err := writeSynced(draft, func(f *os.File) error { return f.Chmod(0o600) }, data); err != nil {
		return err
	}
	reached()
	return j.rename("draft", pendingName)
}

func (j journal) rename(from, to string) error {
	if err := os.Rename(j.path(from), j.path(to)); err != nil {
		return err
	}
	return syncDir(string(j))
}

func (j journal) recover() error {
	r, err := j.read(pendingName)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err == nil {
		_, err = j.carryOut(r)
	}
	return err
}

// carryOut takes the pending record to its end: all of its files are changed, or none is and its response says why.
func (j journal) carryOut(r record) (record, error) {
	if err := applyAll(r.Splices); err != nil {
		text := "nothing was changed: " + err.Error()
		if stuck := takeBack(r); stuck != nil {
			text = fmt.Sprintf("the edit failed (%v) and could not be taken back (%v); look at the files", err, stuck)
		}
		r = record{Name: r.Name, Response: Response{Text: clip.Text(text, MaxTextBytes), Failed: true}}
		if err := j.begin(r); err != nil {
			// With a full disk the refusal cannot be recorded, but the edit must still not be tried again later.
			return r, os.Remove(j.path(pendingName))
		}
	}
	for _, s := range r.Splices {
		if err := j.setUndo(s.Path, s.UndoAfter); err != nil {
			return r, err
		}
		reached()
	}
	return r, j.rename(pendingName, r.Name)
}

// applyAll brings every file to its new version. All are written aside before the first takes its place.
func applyAll(splices []splice) error {
	var staged []splice
	for _, s := range splices {
		reached()
		now, err := readVersion(s.Path)
		if err != nil {
			return err
		}
		switch now.fingerprint() {
		case s.After:
		case s.Before:
			if err := s.stage(now.data); err != nil {
				return err
			}
			staged = append(staged, s)
		default:
			return fmt.Errorf("something else changed %s meanwhile; view it again", s.Path)
		}
	}
	for _, s := range staged {
		reached()
		if err := s.publish(); err != nil {
			return err
		}
	}
	reached()
	return nil
}

// takeBack restores the files that a failed edit has changed so far, and clears up after it.
func takeBack(r record) error {
	var reversed []splice
	for _, s := range r.Splices {
		_ = os.Remove(s.staging())
		if now, err := readVersion(s.Path); err == nil && now.fingerprint() == s.After {
			reversed = append(reversed, s.reversed())
		}
	}
	err := applyAll(reversed)
	for _, dir := range slices.Backward(slices.Sorted(slices.Values(r.NewDirs))) {
		_ = syscall.Rmdir(dir) // one that something else has filled stays
	}
	return err
}

// undoLink is a symlink to the record of a file's latest edit. Each record names the one before it.
func (j journal) undoLink(path string) string { return j.path("undo-" + digest(path)) }

func (j journal) latestEdit(path string) string {
	name, _ := os.Readlink(j.undoLink(path)) // no link, no edit
	return name
}

func (j journal) setUndo(path, name string) error {
	if err := os.RemoveAll(j.undoLink(path)); err != nil || name == "" {
		return err
	}
	return os.Symlink(name, j.undoLink(path))
}
