package tools

import (
	"context"
	"crypto/rand"
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steadyhands/steadyhands/config"
	"github.com/steadyhands/steadyhands/event"
	"github.com/steadyhands/steadyhands/sandbox"
	"github.com/steadyhands/steadyhands/sandbox/runner/wire"
)

func newShellCall(t *testing.T) Call {
	manager := sandbox.NewManager(t.TempDir())
	spec := sandbox.Spec{ID: "c", Workspace: t.TempDir(), Settings: event.Settings{Sandbox: event.SandboxLocal}, Config: config.Default()}
	t.Cleanup(func() { assert.NoError(t, manager.Stop(context.Background(), spec)) })
	return Call{Conversation: "c", Sandbox: manager.Open(spec), Secrets: map[string]string{"TOKEN": "hunter22"}}
}

func callBash(t *testing.T, call Call, arguments string) Output {
	t.Helper()
	tool := bashTool()
	call.Key, call.Action = rand.Text(), Resolve([]event.ToolSpec{tool.Spec()}, event.ToolBash, arguments)
	require.Empty(t, call.Action.Fault)
	out, err := tool.Run(t.Context(), call)
	require.NoError(t, err)
	return out
}

func TestBash(t *testing.T) {
	if runtime.GOOS == "darwin" {
		t.Skip("macOS does not show that a command waits for input")
	}
	call := newShellCall(t)
	for _, step := range []struct {
		arguments, text string
		outcome         event.Outcome
	}{
		{`{"command": "true", "security_risk": "LOW"}`, `^\[exit code 0\]$`, event.OutcomeOK},
		{`{"command": "printf $TOKEN; exit 2"}`, `^<secret-hidden>\n\[exit code 2\]$`, event.OutcomeFailed},
		{`{"command": "cd /"}`, `the directory is now /\]`, event.OutcomeOK},
		{`{"command": ""}`, `No job is running`, event.OutcomeError},
		{`{"command": "a\u0000b"}`, `NUL`, event.OutcomeError},
		{`{"command": "read x; echo got $x"}`, `job 1, and reading its input`, event.OutcomeRunning},
		{`{"command": "it", "is_input": "true"}`, `^got it\n`, event.OutcomeOK},
		{`{"command": "sleep 999", "wait": 0.1}`, `still running as job 2`, event.OutcomeRunning},
		{`{"command": "", "timeout": 0.1}`, `still running as job 2`, event.OutcomeRunning},
		{`{"command": "C-\\", "is_input": true, "job": 2}`, `interrupted`, event.OutcomeInterrupted},
		{`{"command": "cat"}`, `job 3`, event.OutcomeRunning},
		{`{"command": "C-c", "is_input": true}`, `exit code 130`, event.OutcomeFailed},
		{`{"command": "sleep 999", "timeout": "0.1"}`, `timed out`, event.OutcomeFailed},
	} {
		out := callBash(t, call, step.arguments)
		assert.Regexp(t, step.text, out.Text, step.arguments)
		assert.Equal(t, step.outcome, out.Result.Outcome, step.arguments)
	}
}

func TestBashReportsAnUnknownOutcome(t *testing.T) {
	out := commandOutput(sandbox.CommandResult{State: wire.Unknown, Output: "so far", Notes: []string{"Lost."}})
	assert.Equal(t, event.Result{Outcome: event.OutcomeUnknown}, out.Result)
	assert.Regexp(t, `^so far\n\[outcome unknown.*\]\n\[Lost\.\]$`, out.Text)
}

func TestACheckIgnoresTheAgentsShell(t *testing.T) {
	call := newShellCall(t)
	callBash(t, call, `{"command": "touch marker; cd /; export SKIP=1"}`)
	for script, want := range map[string]bool{`test -e marker && test -z "$SKIP" && cat`: true, "echo why; false": false} {
		call.Key = script
		passed, output, err := runCheck(t.Context(), call, script)
		require.NoError(t, err)
		assert.Equal(t, want, passed, output)
	}
}
