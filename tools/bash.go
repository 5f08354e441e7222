package tools

import (
	"cmp"
	"context"
	_ "embed"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/steadyhands/steadyhands/event"
	"github.com/steadyhands/steadyhands/sandbox"
	"github.com/steadyhands/steadyhands/sandbox/runner/wire"
)

//go:embed bash.md
var bashDescription string

// checkTimeout ends a check that hangs, which nobody else could.
const checkTimeout = time.Hour

type bashArgs struct {
	Command string  `json:"command" jsonschema:"The script; or with is_input, what to send; or empty, to wait for a job."`
	IsInput bool    `json:"is_input,omitempty" jsonschema:"Send command to a running job."`
	Job     int     `json:"job,omitempty" jsonschema:"Which job to wait for or send to. By default the latest."`
	Wait    Seconds `json:"wait,omitempty" jsonschema:"Seconds to wait before coming back. Never ends the command."`
	Timeout Seconds `json:"timeout,omitempty" jsonschema:"Seconds after which a new command is killed. By default it never is."`
}

var controlKeys = map[string]wire.Input{"C-c": {Interrupt: true}, "C-d": {Close: true}, `C-\`: {Kill: true}}

func bashTool() Tool {
	return newTyped(event.ToolBash, bashDescription, Traits{Repeatable: true}, runBash)
}

func runBash(ctx context.Context, call Call, args bashArgs) (Output, error) {
	if strings.Contains(args.Command, "\x00") {
		return cannotRun(`A command cannot hold a NUL byte. Write it as printf '\0'.`), nil
	}
	if strings.TrimSpace(args.Command) == "C-z" {
		return cannotRun("A job need not be suspended: run other commands while it goes on, or end it with C-c."), nil
	}
	command := args.command()
	command.Key, command.Shell, command.Secrets = call.Key, call.Conversation, call.Secrets
	result, err := call.Sandbox.Run(ctx, command, call.OnOutput)
	if err != nil {
		return Output{}, fmt.Errorf("running the command: %w", err)
	}
	return commandOutput(result), nil
}

func (a bashArgs) command() sandbox.Command {
	seconds := func(s Seconds) time.Duration { return time.Duration(float64(s) * float64(time.Second)) }
	text := strings.TrimSpace(a.Command)
	input, isKey := controlKeys[text]
	switch {
	case isKey:
	case a.IsInput && a.Command != "":
		input.Text = strings.TrimSuffix(a.Command, "\n") + "\n"
	case text != "":
		return sandbox.Command{Script: a.Command, Wait: seconds(a.Wait), Timeout: seconds(a.Timeout)}
	}
	// For a job that is running, models mean by a timeout how long to wait.
	return sandbox.Command{Job: a.Job, Input: input, Wait: seconds(cmp.Or(a.Wait, a.Timeout))}
}

// AttendsJob reports whether an action waits for or talks to a command that an earlier action began.
func AttendsJob(action event.Action) bool {
	var args bashArgs
	return action.Tool == event.ToolBash && json.Unmarshal(action.Args, &args) == nil && args.command().Script == ""
}

// commandOutput puts what the command printed first, and what became of it in brackets after that.
func commandOutput(result sandbox.CommandResult) Output {
	if result.State == wire.Refused {
		return cannotRun("%s", strings.Join(result.Notes, " "))
	}
	var out Output
	var status string
	switch result.State {
	case wire.Exited:
		status, out.Result.Outcome, out.Result.ExitCode = fmt.Sprintf("exit code %d", result.ExitCode), event.OutcomeOK, &result.ExitCode
		if result.ExitCode != 0 {
			out.Result.Outcome = event.OutcomeFailed
		}
	case wire.Running:
		status, out.Result.Outcome = fmt.Sprintf("still running as job %d; wait for it with an empty command", result.Job), event.OutcomeRunning
	case wire.WantsInput:
		status, out.Result.Outcome = fmt.Sprintf("still running as job %d, and reading its input; send it text, C-d or C-c with is_input", result.Job), event.OutcomeRunning
	case wire.TimedOut:
		status, out.Result.Outcome = "timed out: the command and all that it started were killed", event.OutcomeFailed
	case wire.Interrupted:
		status, out.Result.Outcome = "interrupted: the command and all that it started were killed", event.OutcomeInterrupted
	default:
		status, out.Result.Outcome = "outcome unknown: the sandbox died after this began, and it was not run again; check what it did before you repeat it", event.OutcomeUnknown
	}
	if result.Dir != "" {
		status += "; the directory is now " + event.Line(result.Dir, 500)
	}
	if out.Text = result.Output; out.Text != "" && !strings.HasSuffix(out.Text, "\n") {
		out.Text += "\n"
	}
	out.Text += "[" + strings.Join(append([]string{status}, result.Notes...), "]\n[") + "]"
	return out
}

// runCheck runs a script to its end from the workspace's root, untouched by what the agent has exported.
func runCheck(ctx context.Context, call Call, script string) (passed bool, output string, err error) {
	result, err := call.Sandbox.Run(ctx, sandbox.Command{
		Key: call.Key, Shell: call.Conversation, Secrets: call.Secrets, Script: script, Apart: true, Timeout: checkTimeout,
	}, call.OnOutput)
	if err != nil {
		return false, "", err
	}
	out := commandOutput(result)
	return out.Result.Outcome == event.OutcomeOK, out.Text, nil
}
