// Package shell runs commands: each in a fresh shell that carries directory and variables over, and each once.
package shell

import (
	"crypto/rand"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/steadyhands/steadyhands/sandbox/runner/journal"
	"github.com/steadyhands/steadyhands/sandbox/runner/proc"
	"github.com/steadyhands/steadyhands/sandbox/runner/wire"
)

// Options say where a Host works.
type Options struct {
	Workspace string
	// State is the durable folder, Scratch one for named pipes.
	State, Scratch string
	// Container is set when files outside the mounts end with the runner.
	Container bool
}

// Host owns the shells of one sandbox. It is safe for concurrent use.
type Host struct {
	Options
	program string
	journal *journal.Journal
	reaper  *proc.Reaper

	mu        sync.Mutex
	base      map[string]string
	forbidden []string
	shells    map[string]*shell
	calls     map[string]*Call
	closed    bool

	// spare is a shell that is started ahead of need, with the environment that the next command will likely want.
	spareMu sync.Mutex
	spare   *process
}

// NewHost opens the journal and finds the shell: bash if there is one, or else sh.
func NewHost(options Options) (*Host, error) {
	h := &Host{Options: options, shells: map[string]*shell{}, calls: map[string]*Call{}}
	for _, name := range []string{"bash", "sh", "/bin/sh"} {
		if path, err := exec.LookPath(name); err == nil && h.program == "" {
			h.program = path
		}
	}
	if h.program == "" {
		return nil, errors.New(wire.NoShell)
	}
	var err error
	if h.journal, err = journal.Open(options.State); err != nil {
		return nil, err
	}
	h.reaper = proc.NewReaper()
	go h.forgetEndedBackground()
	return h, nil
}

func (h *Host) forgetEndedBackground() {
	for range h.reaper.Orphans {
		h.mu.Lock()
		for _, s := range h.shells {
			if s.saved != nil {
				s.save()
			}
		}
		h.mu.Unlock()
	}
}

// Configure sets what all later commands share.
func (h *Host) Configure(setup wire.Setup) {
	base := map[string]string{}
	for _, pair := range append(os.Environ(), setup.Env...) {
		name, value, _ := strings.Cut(pair, "=")
		base[name] = value
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.base, h.forbidden = base, setup.Forbidden
	go h.prepareSpare(carried{}.environment(base, nil))
}

func (h *Host) shell(name string) *shell {
	if h.shells[name] == nil {
		h.shells[name] = loadShell(h.journal, name)
	}
	return h.shells[name]
}

// Dir returns the directory in which a shell's next command starts.
func (h *Host) Dir(name string, secrets map[string]string) string {
	h.mu.Lock()
	defer h.mu.Unlock()
	dir, _ := h.shell(name).carried.dir(h.Workspace, secrets)
	return dir
}

// DisarmForbidden renames the forbidden paths that have come to exist, and returns a note on each.
func (h *Host) DisarmForbidden() (notes []string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, path := range h.forbidden {
		if _, err := os.Lstat(path); err == nil && os.Rename(path, path+".disabled-"+rand.Text()[:6]) == nil {
			notes = append(notes, path+" was renamed, because git outside the sandbox would obey it.")
		}
	}
	return notes
}

func (h *Host) startProcess(env []string) (*process, error) {
	return startProcess(h.reaper, h.program, filepath.Join(h.Scratch, rand.Text()), env)
}

func (h *Host) takeProcess(env []string) (*process, error) {
	h.spareMu.Lock()
	defer h.spareMu.Unlock()
	if spare := h.spare; spare != nil && spare.fits(env) {
		h.spare = nil
		return spare, nil
	}
	return h.startProcess(env)
}

func (h *Host) prepareSpare(env []string) {
	h.spareMu.Lock()
	defer h.spareMu.Unlock()
	if h.spare != nil {
		if h.spare.fits(env) {
			return
		}
		h.spare.discard()
	}
	h.spare, _ = h.startProcess(env) // the next command tries again, and reports why it fails
}

// Busy reports whether any process that a command started is alive.
func (h *Host) Busy() bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, s := range h.shells {
		if slices.ContainsFunc(s.jobs, (*job).lives) {
			return true
		}
	}
	h.spareMu.Lock()
	defer h.spareMu.Unlock()
	return slices.ContainsFunc(proc.Descendants(), func(pid int) bool { return h.spare == nil || pid != h.spare.PID })
}

// Interrupt ends the commands of one shell, and what they left in the background.
func (h *Host) Interrupt(name string) {
	h.mu.Lock()
	jobs := slices.Clone(h.shell(name).jobs)
	h.mu.Unlock()
	killJobs(jobs)
}

// Close ends every process. Calls that wait return as interrupted, and no new command starts.
func (h *Host) Close() {
	h.mu.Lock()
	h.closed = true
	var jobs []*job
	for _, s := range h.shells {
		jobs = append(jobs, s.jobs...)
		if s.saved != nil {
			s.noteDeaths()
		}
	}
	h.mu.Unlock()
	killJobs(jobs)
	proc.KillDescendants()
}

const interruptGrace = 200 * time.Millisecond

func killJobs(jobs []*job) {
	var killing sync.WaitGroup
	for _, j := range jobs {
		killing.Go(func() { j.kill(wire.Interrupted, interruptGrace) })
	}
	killing.Wait()
}
