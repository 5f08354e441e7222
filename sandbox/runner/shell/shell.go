package shell

import (
	"reflect"
	"slices"
	"strings"

	"github.com/steadyhands/steadyhands/sandbox/runner/journal"
	"github.com/steadyhands/steadyhands/sandbox/runner/output"
	"github.com/steadyhands/steadyhands/sandbox/runner/wire"
)

// shellRecord is a shell as the journal has it.
type shellRecord struct {
	Carried carried     `json:"carried"`
	Jobs    []jobRecord `json:"jobs,omitempty"`
	LastJob int         `json:"last_job,omitempty"`
	// Died names what restarts have ended, until the model has been told.
	Died []string `json:"died,omitempty"`
}

// shell is one agent's directory, variables and jobs. The lock of its Host guards it.
type shell struct {
	name    string
	journal *journal.Journal
	carried carried
	jobs    []*job
	lastJob int
	// latest is the job that started last. Only its directory and variables carry over.
	latest    *job
	restarted bool
	died      []string
	saved     *shellRecord
}

func loadShell(j *journal.Journal, name string) *shell {
	var record shellRecord
	s := &shell{name: name, journal: j, restarted: j.Get(journal.Shell, name, &record)}
	s.carried, s.lastJob, s.died = record.Carried, record.LastJob, record.Died
	for _, was := range record.Jobs {
		restored := restoreJob(j, was)
		if was.Collected || restored.end.State == wire.Unknown {
			s.died = append(s.died, was.String())
			restored.Collected = true // the note tells of its end; only the very next call can still ask for its output
		}
		if !was.Collected {
			s.jobs = append(s.jobs, restored)
		}
	}
	return s
}

func restoreJob(j *journal.Journal, record jobRecord) *job {
	restored := &job{jobRecord: record, journal: j, output: output.New(nil), done: make(chan struct{}), end: wire.Result{State: wire.Unknown}}
	j.Get(journal.Progress, record.Key, &restored.end)
	close(restored.done)
	return restored
}

// save forgets the jobs that are over, and writes the shell to the journal if it has changed.
func (s *shell) save() {
	s.jobs = slices.DeleteFunc(s.jobs, func(j *job) bool { return j.Collected && !j.lives() })
	record := &shellRecord{Carried: s.carried, LastJob: s.lastJob, Died: s.died}
	for _, j := range s.jobs {
		if j.Number > 0 || j.Collected {
			record.Jobs = append(record.Jobs, j.jobRecord)
		}
	}
	if !reflect.DeepEqual(record, s.saved) && s.journal.Put(journal.Shell, s.name, record) == nil {
		s.saved = record
	}
}

// find returns the job with a number, or for 0 the latest whose end is still to be reported.
func (s *shell) find(number int) *job {
	for _, j := range slices.Backward(s.jobs) {
		if j.Number > 0 && (!j.Collected || j.process == nil) && (number == 0 || number == j.Number) {
			return j
		}
	}
	return nil
}

func (s *shell) describeJobs() string {
	var open []string
	for _, j := range s.jobs {
		if j.Number > 0 && !j.Collected {
			open = append(open, j.String())
		}
	}
	if open == nil {
		return "No job is running."
	}
	return "There is no such job. There are: " + strings.Join(open, ", ") + "."
}

// takeRestartNotes says, once, what was lost when the runner was replaced.
func (s *shell) takeRestartNotes(container bool) (notes []string) {
	if s.restarted && container {
		notes = append(notes, "The sandbox has restarted: no earlier process is running, and only files in the workspace, in $HOME and in mounted folders were kept.")
	}
	if len(s.died) > 0 {
		notes = append(notes, "Lost when the sandbox restarted: "+strings.Join(s.died, "; ")+".")
	}
	s.restarted, s.died = false, nil
	return notes
}

// noteDeaths records all that lives as dead, ahead of the runner's own end.
func (s *shell) noteDeaths() {
	for _, j := range s.jobs {
		if j.lives() && (j.Number > 0 || j.Collected) {
			s.died = append(s.died, j.String())
		}
	}
	s.jobs = slices.DeleteFunc(slices.Clone(s.jobs), (*job).lives)
	s.save()
}
