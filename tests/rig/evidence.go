package rig

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"

	"github.com/stretchr/testify/require"
	historypb "go.temporal.io/api/history/v1"
	"go.temporal.io/api/temporalproto"

	"github.com/steadyhands/steadyhands/event"
)

// EventsOfKind is the part of a conversation's log that is of one kind.
func (u *User) EventsOfKind(id string, kind event.Kind) (events []event.Event) {
	u.T.Helper()
	for _, e := range u.Events(id) {
		if e.Kind == kind {
			events = append(events, e)
		}
	}
	return events
}

// Runs returns the history of each run of a workflow, the latest first, back through continue-as-new.
func (u *User) Runs(id string) (runs []*historypb.History) {
	u.T.Helper()
	for run := ""; ; {
		shown := u.Temporal("workflow", "show", "--workflow-id", id, "--run-id", run, "--output", "json")
		require.Zero(u.T, shown.Code, shown.Stderr)
		history := &historypb.History{}
		require.NoError(u.T, temporalproto.CustomJSONUnmarshalOptions{DiscardUnknown: true}.Unmarshal([]byte(shown.Stdout), history))
		runs = append(runs, history)
		if run = history.Events[0].GetWorkflowExecutionStartedEventAttributes().ContinuedExecutionRunId; run == "" {
			return runs
		}
	}
}

// FilesHolding lists the files of the home that hold a text.
func (u *User) FilesHolding(text string) (paths []string) {
	_ = filepath.WalkDir(u.Home, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			if data, _ := os.ReadFile(path); bytes.Contains(data, []byte(text)) { // a file may go meanwhile
				paths = append(paths, path)
			}
		}
		return nil
	})
	return paths
}

// AddProfile names a model profile in the user's environment.
func (u *User) AddProfile(name string, settings map[string]string) {
	for variable, value := range settings {
		u.Env["STEADY_MODELS_"+strings.ToUpper(name)+"_"+strings.TrimPrefix(variable, "STEADY_LLM_")] = value
	}
}

// ServerIsDown reports whether the home has no background server.
func (u *User) ServerIsDown() bool { return u.Run("server", "status").Code != 0 }

// CutPower is kill -9 of the supervisor and the server, which is all that a reboot does to them.
func (u *User) CutPower() {
	u.T.Helper()
	server := u.Server().PID
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", server))
	if err != nil {
		u.T.Skip("needs /proc to find the supervisor")
	}
	supervisor, err := strconv.Atoi(string(regexp.MustCompile(`PPid:\s*(\d+)`).FindSubmatch(status)[1]))
	require.NoError(u.T, err)
	require.Greater(u.T, supervisor, 1)
	// Stopped first, the server cannot notice its supervisor's end and shut down in good order.
	require.NoError(u.T, syscall.Kill(server, syscall.SIGSTOP))
	require.NoError(u.T, syscall.Kill(supervisor, syscall.SIGKILL))
	_ = syscall.Kill(server, syscall.SIGKILL) // the system may have ended the orphan already
}

// Execute runs a conversation with the stock CLI, and returns the workflow's result.
func (u *User) Execute(id, input string) event.Status {
	u.T.Helper()
	result := u.Temporal("workflow", "execute", "--type", "Conversation", "--task-queue", "steady", "--workflow-id", id,
		"--input", input, "--output", "json")
	require.Zero(u.T, result.Code, result.Stdout+result.Stderr)
	var closed struct{ Result event.Status }
	require.NoError(u.T, json.Unmarshal([]byte(result.Stdout), &closed))
	return closed.Result
}
