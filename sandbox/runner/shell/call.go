package shell

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"

	"github.com/steadyhands/steadyhands/sandbox/runner/journal"
	"github.com/steadyhands/steadyhands/sandbox/runner/mask"
	"github.com/steadyhands/steadyhands/sandbox/runner/output"
	"github.com/steadyhands/steadyhands/sandbox/runner/wire"
)

const summaryLength = 80

var errClosed = errors.New("the sandbox is stopping")

// Call is a Command on its way to its Result. It goes on whether or not anybody watches.
type Call struct {
	// Done is closed when Result and Err are set. After an error nothing has run.
	Done   chan struct{}
	Result wire.Result
	Err    error

	command wire.Command
	masker  *mask.Masker
	output  atomic.Pointer[output.Buffer]
}

// Lines returns the lines printed past a position, and the position after them.
func (c *Call) Lines(from int64) (string, int64) {
	if buffer := c.output.Load(); buffer != nil {
		return buffer.Lines(from)
	}
	return "", from
}

// Run carries out a command, or joins the Call that has its key.
func (h *Host) Run(command wire.Command) *Call {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.calls[command.Key] == nil {
		c := &Call{Done: make(chan struct{}), command: command, masker: Masker(command.Secrets)}
		h.calls[command.Key] = c
		go h.complete(c)
	}
	return h.calls[command.Key]
}

// Masker hides the values of the secrets.
func Masker(secrets map[string]string) *mask.Masker {
	return mask.New(slices.Collect(maps.Values(secrets)))
}

func (h *Host) complete(c *Call) {
	key := c.command.Key
	stored := h.journal.Get(journal.Result, key, &c.Result)
	if !stored {
		if c.Result, c.Err = h.carryOut(c); c.Err == nil {
			c.Result.Notes = append(c.Result.Notes, h.DisarmForbidden()...)
			stored = h.record(c)
		}
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if stored || c.Err != nil { // on a full disk, the result stays in memory
		delete(h.calls, key)
	}
	close(c.Done)
}

// Warm starts the shell for the command that is likely to follow this one.
func (h *Host) Warm(command wire.Command) {
	h.mu.Lock()
	env, closed := h.shell(command.Shell).carried.environment(h.base, command.Secrets), h.closed
	h.mu.Unlock()
	if !closed {
		h.prepareSpare(env)
	}
}

func (h *Host) record(c *Call) (stored bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	s := h.shell(c.command.Shell)
	if !h.closed {
		c.Result.Notes = append(s.takeRestartNotes(h.Container), c.Result.Notes...)
	}
	stored = h.journal.Put(journal.Result, c.command.Key, c.Result) == nil
	s.save()
	return stored
}

func (h *Host) carryOut(c *Call) (wire.Result, error) {
	if h.journal.Begun(c.command.Key) {
		result := wire.Result{State: wire.Unknown}
		h.journal.Get(journal.Progress, c.command.Key, &result)
		return result, nil
	}
	attach := h.resume
	if c.command.Script != "" {
		attach = h.start
	}
	j, notes, err := attach(c)
	if j == nil {
		return wire.Result{State: wire.Refused, Notes: notes}, err
	}
	c.output.Store(j.output)
	wait := cmp.Or(c.command.Wait, wire.DefaultWait)
	if c.command.Apart || c.command.Script != "" && c.command.Timeout > 0 && c.command.Wait == 0 {
		wait = math.MaxInt64
	}
	result := h.collect(c, j, j.await(wait, c.command.Wait > 0))
	result.Notes = notes
	return result, nil
}

func (h *Host) start(c *Call) (j *job, notes []string, err error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.closed {
		return nil, nil, errClosed
	}
	command := c.command
	s := h.shell(command.Shell)
	from := &s.carried
	if command.Apart {
		from = &carried{}
	}
	p, err := h.takeProcess(from.environment(h.base, command.Secrets))
	if errors.Is(err, syscall.E2BIG) {
		notes = append(notes, "The exported variables were too large to start a program with, so they were reset.")
		from.Set = nil
		p, err = h.takeProcess(from.environment(h.base, command.Secrets))
	}
	if err != nil {
		return nil, []string{c.masker.String(fmt.Sprintf("No shell could be started: %v.", err))}, nil
	}
	if err := h.journal.Begin(command.Key); err != nil {
		p.discard()
		return nil, nil, err
	}
	dir, kept := from.dir(h.Workspace, command.Secrets)
	if !kept {
		notes = append(notes, "The working directory is gone, so this command started in "+dir+".")
		from.Dir = ""
	}
	j = &job{jobRecord: jobRecord{Key: command.Key, Summary: summarize(command.Script, c.masker)},
		process: p, output: output.New(c.masker), journal: h.journal, done: make(chan struct{}), askedAt: -1}
	if s.jobs = append(s.jobs, j); command.Apart {
		closeAll(p.stdin)
	} else {
		s.latest = j
	}
	if command.Timeout > 0 {
		j.limit(command.Timeout)
	}
	go j.run(command.Script, dir, cmp.Or(reveal(from.PreviousDir, command.Secrets), dir))
	return j, notes, nil
}

func summarize(script string, masker *mask.Masker) string {
	script = masker.String(script)
	summary := strings.Join(strings.Fields(script[:min(len(script), summaryLength)]), " ")
	if len(script) > summaryLength {
		summary += "…"
	}
	return strings.ToValidUTF8(summary, "")
}

// resume turns to a job. Merely waiting for it changes nothing, and so needs no entry in the journal.
func (h *Host) resume(c *Call) (j *job, notes []string, err error) {
	h.mu.Lock()
	s := h.shell(c.command.Shell)
	if j = s.find(c.command.Job); j == nil {
		notes = []string{s.describeJobs()}
	}
	h.mu.Unlock()
	if j == nil || c.command.Input == (wire.Input{}) {
		return j, notes, nil
	}
	if err := h.journal.Begin(c.command.Key); err != nil {
		return nil, nil, err
	}
	if problem := j.feed(c.command.Input); problem != "" {
		notes = append(notes, problem)
	}
	return j, notes, nil
}

// collect takes the job's new output. A job that goes on gets its number; one that has ended leaves its state.
func (h *Host) collect(c *Call, j *job, state wire.State) wire.Result {
	h.mu.Lock()
	defer h.mu.Unlock()
	s := h.shell(c.command.Shell)
	if !j.ended() {
		if j.Number == 0 {
			s.lastJob++
			j.Number = s.lastJob
			go func() { <-j.done; j.saveProgress() }()
		}
		defer j.saveProgress()
		return wire.Result{State: state, Job: j.Number, Output: j.output.Take()}
	}
	result := j.end
	result.Job, result.Output = j.Number, result.Output+j.output.Take()
	j.Collected = true
	if s.latest == j && j.exported != nil {
		before := cmp.Or(s.carried.Dir, h.Workspace)
		if s.carried = carry(j.exported, h.base, c.command.Secrets); s.carried.Dir != before {
			result.Dir = c.masker.String(j.exported["PWD"])
		}
	}
	return result
}
