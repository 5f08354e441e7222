package shell

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"os"
	"sync"
	"syscall"
	"time"

	"github.com/steadyhands/steadyhands/sandbox/runner/journal"
	"github.com/steadyhands/steadyhands/sandbox/runner/output"
	"github.com/steadyhands/steadyhands/sandbox/runner/wire"
)

const (
	// slowAfter is when a command stops being a quick one, and is given the care that costs time.
	slowAfter = 25 * time.Millisecond
	// stragglerGrace lets the likes of `> >(tee log)` finish printing after their shell has ended.
	stragglerGrace = 30 * time.Millisecond
	// killGrace lets a command that timed out clean up, such as git its lock files.
	killGrace     = 500 * time.Millisecond
	progressDelay = 200 * time.Millisecond
	inputPatience = 5 * time.Second
	// quietSpell is how long a program that listens to stdin among other things must be silent to want input.
	quietSpell    = 2 * time.Second
	maxReportSize = 4 << 20
)

// jobRecord is what is known of a job after a restart.
type jobRecord struct {
	Number  int    `json:"number"`
	Key     string `json:"key"`
	Summary string `json:"summary"`
	// Collected is set once the job's end has been reported. It stays listed while its background processes live.
	Collected bool `json:"collected,omitempty"`
}

func (r jobRecord) String() string {
	if r.Collected {
		return fmt.Sprintf("what `%s` left in the background", r.Summary)
	}
	return fmt.Sprintf("job %d (`%s`)", r.Number, r.Summary)
}

// job is one script, from its start until its end is reported.
type job struct {
	jobRecord
	process *process // nil if an earlier runner started the job
	output  *output.Buffer
	journal *journal.Journal
	done    chan struct{}
	// exported is what the shell reported at its end. It is set before done is closed.
	exported map[string]string

	mu       sync.Mutex
	end      wire.Result
	verdict  wire.State // why the runner killed it
	deadline *time.Timer
	saving   *time.Timer
	saved    bool
	askedAt  int64 // how much it had printed when it last came back for input, or -1
}

// Write takes the job's output, and has it put in the journal soon.
func (j *job) Write(p []byte) (int, error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.saving == nil {
		delay := slowAfter
		if j.saved {
			delay = progressDelay
		}
		j.saving = time.AfterFunc(delay, j.saveProgress)
	}
	return j.output.Write(p)
}

func (j *job) saveProgress() {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.saving, j.saved = nil, true
	progress := j.end
	progress.State, progress.Output = cmp.Or(progress.State, wire.Unknown), j.output.String()
	_ = j.journal.Put(journal.Progress, j.Key, progress) // without it, a restart only loses the output so far
}

type reportBuffer struct{ bytes.Buffer }

func (b *reportBuffer) Write(p []byte) (int, error) {
	if b.Len() > maxReportSize {
		return len(p), nil
	}
	return b.Buffer.Write(p)
}

// run hands the script to the shell and follows it to its end.
func (j *job) run(script, dir, previousDir string) {
	var reported reportBuffer
	stdout, report := newDrain(j.process.stdout, j), newDrain(j.process.report, &reported)
	go stdout.run()
	// A report nearly always fits into its pipe, where it can lie until the shell has ended.
	defer time.AfterFunc(slowAfter, report.run).Stop()
	j.process.send(script, dir, previousDir)

	<-j.process.Done
	report.cut()
	j.exported = parseReport(reported.String())
	select {
	case <-stdout.ended:
	case <-time.After(stragglerGrace):
		stdout.cut()
	}
	j.output.End()

	j.mu.Lock()
	j.end = wire.Result{State: cmp.Or(j.verdict, wire.Exited), ExitCode: j.process.ExitCode}
	stop(j.deadline)
	stop(j.saving)
	j.mu.Unlock()
	close(j.done)
	j.process.release()
}

func stop(timer *time.Timer) {
	if timer != nil {
		timer.Stop()
	}
}

func (j *job) ended() bool {
	select {
	case <-j.done:
		return true
	default:
		return false
	}
}

// lives reports whether the job, or something that it left in the background, is running.
func (j *job) lives() bool { return j.process != nil && (!j.ended() || j.process.GroupLives()) }

func (j *job) limit(timeout time.Duration) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.deadline = time.AfterFunc(timeout, func() { j.kill(wire.TimedOut, killGrace) })
}

// kill ends all of the job's processes. Within the grace, they may end by themselves.
func (j *job) kill(verdict wire.State, grace time.Duration) {
	if j.process == nil {
		return
	}
	j.mu.Lock()
	j.verdict = verdict
	j.mu.Unlock()
	j.process.Kill(grace)
}

// feed gives the job input. It returns a sentence for the model if that did not work.
func (j *job) feed(input wire.Input) (problem string) {
	if j.ended() {
		return "The job had ended, so nothing was sent to it."
	}
	j.mu.Lock()
	j.askedAt = -1
	j.mu.Unlock()
	stdin := j.process.stdin
	if input.Text != "" {
		_ = stdin.SetWriteDeadline(time.Now().Add(inputPatience)) // if stdin is closed, the write says so
		if _, err := stdin.WriteString(input.Text); errors.Is(err, os.ErrDeadlineExceeded) {
			problem = "The job does not read its input; only a part was sent."
		} else if err != nil {
			problem = "The job's input is closed, so nothing was sent to it."
		}
	}
	switch {
	case input.Close:
		closeAll(stdin)
	case input.Interrupt:
		j.process.Signal(syscall.SIGINT)
	case input.Kill:
		j.kill(wire.Interrupted, killGrace)
	}
	return problem
}

// await returns when the job ends, wants input, or has been waited for long enough. A patient caller is not told
// twice of the same wish for input.
func (j *job) await(wait time.Duration, patient bool) (state wire.State) {
	giveUp := time.NewTimer(wait)
	defer giveUp.Stop()
	written, quietSince, wasWaiting := j.output.Written(), time.Now(), false
	for pause := slowAfter; ; pause = min(pause*3/2, time.Second) {
		select {
		case <-j.done:
			return wire.Exited
		case <-giveUp.C:
			return wire.Running
		case <-time.After(pause):
		}
		if now := j.output.Written(); now != written {
			written, quietSince, wasWaiting = now, time.Now(), false
		}
		waits, alone := j.process.WaitsOn(j.process.stdin)
		waiting := alone || waits && time.Since(quietSince) > quietSpell
		if waiting && wasWaiting && j.ask(written, patient) {
			return wire.WantsInput
		}
		wasWaiting = waiting
	}
}

// ask notes that the job comes back for input. The time that the answer takes is not held against its timeout.
func (j *job) ask(written int64, patient bool) bool {
	j.mu.Lock()
	defer j.mu.Unlock()
	if patient && j.askedAt == written {
		return false
	}
	j.askedAt = written
	stop(j.deadline)
	return true
}
