// Package wire is the protocol between a worker and a runner.
//
// A runner outlives the worker that started it, so the protocol only grows: both sides skip fields that they do not
// know, a runner refuses an unknown operation by name, and every reply carries the runner's Version.
package wire

import (
	"time"

	"github.com/steadyhands/steadyhands/sandbox/runner/files"
)

// Version counts the additions to the protocol.
const Version = 1

// NoShell is what a runner prints before it exits, where it finds no shell.
const NoShell = "there is neither bash nor sh"

// Op is what a request asks for.
type Op string

// The operations. Each may be repeated.
const (
	OpHello     Op = "hello"     // take Setup; comes first on every stream
	OpRun       Op = "run"       // carry out Command
	OpFiles     Op = "files"     // carry out Files under Command's key, shell and secrets
	OpInterrupt Op = "interrupt" // end the processes of Command's shell
	OpRest      Op = "rest"      // exit if no process lives and nothing has happened for IdleFor
	OpShutdown  Op = "shutdown"  // end every process and exit
)

// Request is a frame from the worker.
type Request struct {
	Version int `json:"v"`
	// ID pairs the request with its replies. It is never 0.
	ID      uint64         `json:"id"`
	Op      Op             `json:"op"`
	Setup   Setup          `json:"setup,omitzero"`
	Command Command        `json:"command,omitzero"`
	Files   *files.Request `json:"files,omitempty"`
	IdleFor time.Duration  `json:"idle_for,omitempty"`
}

// Reply is a frame from the runner. A request gets any number of replies with Output, then one without.
// A reply with ID 0 says that the runner dropped a garbled frame.
type Reply struct {
	Version int             `json:"v"`
	ID      uint64          `json:"id"`
	Output  string          `json:"output,omitempty"`
	Error   string          `json:"error,omitempty"`
	Result  Result          `json:"result,omitzero"`
	Files   *files.Response `json:"files,omitempty"`
	// Exiting says that the runner takes no more work.
	Exiting bool `json:"exiting,omitempty"`
}

// Setup is what all commands of a sandbox share.
type Setup struct {
	// Env holds NAME=VALUE pairs that are added to the runner's own environment.
	Env []string `json:"env,omitempty"`
	// Forbidden are paths that must not come to exist, because the host's git would obey them.
	Forbidden []string `json:"forbidden,omitempty"`
}

// Command starts a Script, or else turns to a job: it sends Input if there is any, and waits.
type Command struct {
	// Key names the command in the journal. Whatever is sent under one Key happens once.
	Key string `json:"key,omitempty"`
	// Shell names whose directory, variables and jobs are meant.
	Shell  string `json:"shell,omitempty"`
	Script string `json:"script,omitempty"`
	// Secrets are variables whose values are masked in all output and never stored.
	Secrets map[string]string `json:"secrets,omitempty"`

	// Job is the number of the job that is meant; 0 means the latest.
	Job   int   `json:"job,omitempty"`
	Input Input `json:"input,omitzero"`

	// Wait is how long to wait before the command comes back as Running; 0 means DefaultWait.
	Wait time.Duration `json:"wait,omitempty"`
	// Timeout, if set, is when a Script and all that it started are killed.
	Timeout time.Duration `json:"timeout,omitempty"`
	// Apart runs a Script to its end with an empty stdin. It neither gets nor changes the shell's directory and variables.
	Apart bool `json:"apart,omitempty"`
}

// DefaultWait is how long a command is waited for unless it says otherwise.
const DefaultWait = 2 * time.Minute

// Input is what is sent to a job.
type Input struct {
	Text string `json:"text,omitempty"`
	// Close ends the job's stdin, Interrupt sends it SIGINT, and Kill ends all its processes.
	Close     bool `json:"close,omitempty"`
	Interrupt bool `json:"interrupt,omitempty"`
	Kill      bool `json:"kill,omitempty"`
}

// State says how far a command has come.
type State string

// The states of a command.
const (
	Exited      State = "exited"
	Running     State = "running"
	WantsInput  State = "wants_input" // running, and reading its stdin
	TimedOut    State = "timed_out"
	Interrupted State = "interrupted"
	Unknown     State = "unknown" // it began, and the runner died before its end
	Refused     State = "refused" // nothing was done; Notes say why
)

// Result is what came of a Command.
type Result struct {
	State State `json:"state"`
	// Output is what the job printed since its last Result: plain, masked and clipped.
	Output   string `json:"output,omitempty"`
	ExitCode int    `json:"exit_code,omitempty"`
	Job      int    `json:"job,omitempty"`
	// Dir is set when the command changed the shell's directory.
	Dir string `json:"dir,omitempty"`
	// Notes are sentences for the model, such as what died in a restart.
	Notes []string `json:"notes,omitempty"`
}
