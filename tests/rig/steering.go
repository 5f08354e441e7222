package rig

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/client"

	"github.com/steadyhands/steadyhands/event"
	"github.com/steadyhands/steadyhands/llm/llmtest"
)

// Withhold returns a reply that the model keeps back until release is called.
func Withhold(reply llmtest.Reply) (held llmtest.Reply, release func()) {
	hold := make(chan struct{})
	reply.Hold = hold
	return reply, func() { close(hold) }
}

// Risky is a reply with a command that needs confirmation. Each time it runs, it adds a line to the file.
func Risky(file string) llmtest.Reply { return llmtest.Bash(RiskyCommand(file)) }

// RiskyCommand is the command of Risky.
func RiskyCommand(file string) string { return "echo ran >> " + file + "; git push" }

// Kickoff starts a conversation, and does not wait for it.
func (u *User) Kickoff(id string, flags ...string) {
	u.T.Helper()
	u.Must(slices.Concat([]string{"run", "--detach", "--id", id}, flags, []string{"the task"})...)
}

// AwaitAsked waits until the model has had that many requests.
func (u *User) AwaitAsked(requests int) {
	u.T.Helper()
	Until(u.T, "the model to be asked", func() bool { return u.Model.Count() >= requests })
}

// AwaitCreated waits until the workspace has a file.
func (u *User) AwaitCreated(name string) {
	u.T.Helper()
	Until(u.T, name+" to appear", func() bool {
		_, err := os.Stat(filepath.Join(u.Workspace, name))
		return err == nil
	})
}

// AwaitPending waits until that action is the one to confirm.
func (u *User) AwaitPending(id string, action event.ActionRef) event.Status {
	u.T.Helper()
	return u.AwaitStatus(id, "to ask about "+string(action), func(status event.Status) bool {
		return status.State == event.AwaitingConfirmation && status.Pending != nil && status.Pending.Action == action
	})
}

// AwaitStatus waits for a status that meets a condition, and fails at once if the conversation ends without.
func (u *User) AwaitStatus(id, what string, met func(event.Status) bool) (status event.Status) {
	u.T.Helper()
	Until(u.T, id+" "+what, func() bool {
		status = u.Status(id)
		require.True(u.T, met(status) || !status.State.Ended(), "it ended as %s: %s", status.State, status.Reason)
		return met(status)
	})
	return status
}

// LastPrompt is the latest request that the model got.
func (u *User) LastPrompt() llmtest.Request {
	u.T.Helper()
	requests := u.Model.Requests()
	require.NotEmpty(u.T, requests)
	return requests[len(requests)-1]
}

// Journey lists the states that a conversation's log records, but for LOADING.
func (u *User) Journey(id string) (states []event.State) {
	u.T.Helper()
	for _, e := range u.Events(id) {
		if e.State != nil && e.State.To != event.Loading {
			states = append(states, e.State.To)
		}
	}
	return slices.Compact(states)
}

// AwaitLogged waits until the log, which may lag behind the status, ends in a state.
func (u *User) AwaitLogged(id string, state event.State) event.Status {
	u.T.Helper()
	u.Await(id, state)
	Until(u.T, "the log to reach "+string(state), func() bool {
		journey := u.Journey(id)
		return len(journey) > 0 && journey[len(journey)-1] == state
	})
	return u.Status(id)
}

// Outcomes lists how a conversation's actions ended.
func (u *User) Outcomes(id string) (outcomes []event.Outcome) {
	u.T.Helper()
	for _, e := range u.Events(id) {
		if e.Result != nil {
			outcomes = append(outcomes, e.Result.Outcome)
		}
	}
	return outcomes
}

// Workflow runs `temporal workflow VERB` on a conversation, and fails the test unless that succeeds.
func (u *User) Workflow(verb, id string, args ...string) string {
	u.T.Helper()
	result := u.Temporal(slices.Concat([]string{"workflow"}, strings.Fields(verb), []string{"--workflow-id", id}, args)...)
	require.Zero(u.T, result.Code, "temporal workflow %s %v\n%s%s", verb, args, result.Stdout, result.Stderr)
	return result.Stdout
}

// Connect returns a client of the user's embedded server, by what `steady env` prints.
func (u *User) Connect() client.Client {
	u.T.Helper()
	script := `eval "$("$0" env)" && echo "$TEMPORAL_ADDRESS $TEMPORAL_API_KEY"`
	address, token, _ := strings.Cut(strings.TrimSpace(Launch(u.T, u.Command("sh", "-c", script, Binary(u.T, "steady"))).Wait().Stdout), " ")
	connection, err := client.Dial(client.Options{
		HostPort: address, Credentials: client.NewAPIKeyStaticCredentials(token), Identity: "test",
		ConnectionOptions: client.ConnectionOptions{TLSDisabled: true},
	})
	require.NoError(u.T, err)
	u.T.Cleanup(connection.Close)
	return connection
}
