package tests

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/steadyhands/steadyhands/event"
	"github.com/steadyhands/steadyhands/llm/llmtest"
	"github.com/steadyhands/steadyhands/tests/rig"
	"github.com/steadyhands/steadyhands/tools"
)

func TestEachEdgeOfTheStateTable(t *testing.T) {
	home := rig.New(t, nil)
	question := llmtest.Use("ask_user", llmtest.Args{"question": "Which colour?"})

	// This comes first, while the server has been given no model.
	t.Run("a missing key pauses", func(t *testing.T) {
		u := home.For(t, nil)
		startWithInput(u, "keyless", `"the task"`)
		require.Contains(t, u.Await("keyless", event.Paused).Reason, "key")
		u.UseModel(llmtest.New(t, llmtest.Replies(llmtest.Finish("Done."))))
		u.Must("resume", "keyless")
		u.Await("keyless", event.Finished)
		require.Equal(t, []string{"the task"}, u.LastPrompt().Texts("user"))
	})
	t.Run("a question waits for a message", func(t *testing.T) {
		u := home.For(t, llmtest.Replies(question, llmtest.Say("Light or dark?"), llmtest.Finish("Painted.")))
		require.Equal(t, "Which colour?\n", u.Expect(4, "run", "--id", "ask", "--headless=false", "paint it").Stdout)
		u.Must("send", "ask", "blue")
		require.Equal(t, "Light or dark?\n", u.Expect(4, "wait", "ask").Stdout)
		u.Must("send", "ask", "dark")
		require.Equal(t, "Painted.\n", u.Must("wait", "ask").Stdout)
		require.Equal(t, []string{"paint it", "blue", "dark"}, u.LastPrompt().Texts("user"))
		require.Equal(t, []event.State{
			event.Running, event.AwaitingInput, event.Running, event.AwaitingInput, event.Running, event.Finished,
		}, u.Journey("ask"))
	})
	t.Run("a headless agent is told to use its judgement", func(t *testing.T) {
		u := home.For(t, llmtest.Replies(question, llmtest.Say("Light or dark?"), llmtest.Finish("Painted.")))
		u.Must("run", "--id", "alone", "paint it")
		require.Contains(t, u.Model.Requests()[1].Last().Text, tools.Unattended)
		require.Contains(t, u.Model.Requests()[2].Last().Text, tools.Unattended)
		require.Equal(t, []event.State{event.Running, event.Finished}, u.Journey("alone"))
	})
	t.Run("the agent finishes with outputs", func(t *testing.T) {
		finish := func(files any) llmtest.Reply {
			return llmtest.Use("finish", llmtest.Args{"message": "Counted.", "outputs": llmtest.Args{"files": files}})
		}
		u := home.For(t, llmtest.Replies(finish(strings.Repeat("x", 256<<10)), finish(3)))
		u.Must("run", "--id", "outputs", "count")
		require.Contains(t, u.LastPrompt().Last().Text, "the limit for finish")
		var result event.Status
		require.NoError(t, u.Connect().GetWorkflow(t.Context(), "outputs", "").Get(t.Context(), &result))
		require.Equal(t, event.Finished, result.State)
		require.Equal(t, "Counted.", result.Answer)
		require.JSONEq(t, `{"files": 3}`, string(result.Outputs))
	})
	t.Run("the agent declines, and is persuaded", func(t *testing.T) {
		u := home.For(t, llmtest.Replies(llmtest.Use("decline", llmtest.Args{"reason": "No such file."}), llmtest.Finish("Found.")))
		require.Equal(t, "No such file.\n", u.Expect(3, "run", "--id", "decline", "edit it").Stdout)
		u.Must("send", "decline", "look again")
		u.Must("wait", "decline")
		require.Equal(t, []event.State{event.Running, event.Rejected, event.Running, event.Finished}, u.Journey("decline"))
	})
	t.Run("a fault fails the workflow, and resume goes on", func(t *testing.T) {
		u := home.For(t, llmtest.Sequence(llmtest.Fail(404, "The model does not exist."), llmtest.Finish("Done.")))
		require.Contains(t, u.Expect(1, "run", "--id", "fault", "try").Stderr, "does not exist")
		require.ErrorContains(t, u.Connect().GetWorkflow(t.Context(), "fault", "").Get(t.Context(), nil), "does not exist")
		u.Must("resume", "fault")
		u.Must("wait", "fault")
		require.Equal(t, []event.State{event.Running, event.Error, event.Running, event.Finished}, u.Journey("fault"))
	})
	t.Run("a throttled call is tried again", func(t *testing.T) {
		u := home.For(t, llmtest.Sequence(llmtest.Throttle(3*time.Second), llmtest.Finish("Done.")))
		u.Must("run", "--id", "throttled", "try")
		require.Equal(t, []event.State{event.Running, event.RateLimited, event.Running, event.Finished}, u.Journey("throttled"))
	})
	t.Run("a pause holds before the next action", func(t *testing.T) {
		reply, release := rig.Withhold(llmtest.Bash("echo ran > file"))
		u := home.For(t, llmtest.Replies(reply, llmtest.Finish("Done.")))
		u.Kickoff("pause")
		u.AwaitAsked(1)
		u.Must("pause", "pause")
		require.Equal(t, "pausing at the next safe point", u.Status("pause").Reason)
		release()
		u.Expect(4, "wait", "pause")
		u.Must("send", "pause", "one more thing")
		require.Equal(t, event.Paused, u.Status("pause").State)
		require.Empty(t, u.Read("file"))
		u.Must("resume", "pause")
		u.Must("wait", "pause")
		require.Equal(t, "ran\n", u.Read("file"))
		require.Equal(t, "one more thing", u.LastPrompt().Last().Text)
		require.Equal(t, []event.State{event.Running, event.Paused, event.Running, event.Finished}, u.Journey("pause"))
	})
	for state, reply := range parkingReplies {
		t.Run("pause, resume and stop in "+string(state), func(t *testing.T) {
			u, id := home.For(t, llmtest.Replies(reply)), strings.ToLower(string(state))
			u.Kickoff(id, "--headless=false")
			before := u.Await(id, state)
			u.Must("pause", id)
			u.AwaitLogged(id, event.Paused)
			u.Must("resume", id)
			require.Equal(t, before.Pending, u.AwaitLogged(id, state).Pending)
			u.Must("stop", id)
			require.Equal(t, []event.State{event.Running, state, event.Paused, state, event.Stopped}, u.Journey(id))
			require.Equal(t, 1, u.Model.Count())
			require.Empty(t, u.Read("file"))
		})
	}
	t.Run("stop while paused", func(t *testing.T) {
		u := home.For(t, llmtest.Replies(question))
		u.Expect(4, "run", "--id", "held", "--headless=false", "paint it")
		u.Must("pause", "held")
		u.Await("held", event.Paused)
		u.Must("stop", "held")
		require.Equal(t, "stopped on request", u.Status("held").Reason)
	})
	for signal, state := range map[string]event.State{"pause": event.Paused, "stop": event.Stopped} {
		t.Run(signal+" while loading", func(t *testing.T) {
			u, id := home.For(t, llmtest.Replies(llmtest.Finish("Done."))), "loading-"+signal
			u.Workflow("signal-with-start", id, append([]string{"--signal-name", signal, "--input", `"the task"`}, startArguments...)...)
			u.Await(id, state)
			require.Zero(t, u.Model.Count())
			u.Must("resume", id)
			u.Await(id, event.Finished)
			require.Equal(t, []string{"the task"}, u.LastPrompt().Texts("user"))
		})
	}
	t.Run("a fault while loading keeps the task", func(t *testing.T) {
		u := home.For(t, llmtest.Replies(llmtest.Bash("echo ran > file"), llmtest.Finish("Done.")))
		startWithInput(u, "early", taskInWorkspace(u, `, "agent": "helper"`))
		require.Contains(t, u.Await("early", event.Error).Reason, "helper")
		u.Write(".agents/agents/helper.md", "You help.")
		u.Must("send", "early", "there it is")
		u.Must("wait", "early")
		require.Equal(t, []string{"the task", "there it is"}, u.LastPrompt().Texts("user"))
		require.Equal(t, "ran\n", u.Read("file"))
	})
}

func TestAStopWhileLoadingKeepsEveryMessage(t *testing.T) {
	busy := rig.New(t, llmtest.Replies(llmtest.Bash("touch busy; sleep 600")))
	busy.Env["STEADY_WORKER_MAX_SANDBOXES"], busy.Env["STEADY_LLM_MAX_INPUT_TOKENS"] = "1", "10000000"
	busy.Kickoff("busy")
	busy.AwaitCreated("busy")
	u := busy.For(t, llmtest.Replies(llmtest.Finish("Done.")))
	u.Kickoff("queued")
	want, temporal := []string{"the task"}, u.Connect()
	for _, digit := range "0123456789" { // together they outgrow a Temporal payload
		want = append(want, strings.Repeat(string(digit), 250_000))
		require.NoError(t, temporal.SignalWorkflow(t.Context(), "queued", "", "message", want[len(want)-1]))
	}
	u.Must("stop", "queued")
	u.Must("send", "queued", "and again")
	u.Must("stop", "queued")
	require.Zero(t, u.Status("queued").Events)

	u.Must("stop", "busy")
	u.Must("send", "queued", "go on")
	u.Must("wait", "queued")

	require.True(t, slices.Equal(append(want, "and again", "go on"), u.LastPrompt().Texts("user")))
}

// parkingReplies are replies that leave an attended conversation waiting in a state.
var parkingReplies = map[event.State]llmtest.Reply{
	event.AwaitingInput:        llmtest.Say("Which colour?"),
	event.AwaitingConfirmation: rig.Risky("file"),
	event.RateLimited:          llmtest.Throttle(time.Hour),
}

func TestEachWaitingStateSurvivesKill9(t *testing.T) {
	home := rig.New(t, nil)
	park := func(id string, state event.State, first llmtest.Reply) *rig.User {
		u := home.For(t, llmtest.Sequence(first, llmtest.Finish("Done.")))
		u.Kickoff(id, "--headless=false")
		u.AwaitLogged(id, state)
		return u
	}
	users := map[string]*rig.User{"paused": park("paused", event.AwaitingInput, llmtest.Say("Which colour?"))}
	for state, reply := range parkingReplies {
		users[string(state)] = park(string(state), state, reply)
	}
	home.Must("pause", "paused")
	home.AwaitLogged("paused", event.Paused)
	delegator := home.For(t, byTask(map[string][]llmtest.Reply{
		"lead": {delegating("push"), llmtest.Finish("Done.")}, "push": {rig.Risky("file"), llmtest.Finish("Pushed.")},
	}))
	delegator.Expect(4, "run", "--id", "delegating", "lead")
	killed := home.Server().PID

	home.KillServer()

	rig.Until(t, "a new server", func() bool {
		var server rig.Server
		result := home.Run("server", "status", "--json")
		return result.Code == 0 && json.Unmarshal([]byte(result.Stdout), &server) == nil && server.PID != killed
	})
	home.Must("confirm", "delegating", "1.1")
	home.Await("delegating", event.Finished)
	require.Equal(t, "ran\n", delegator.Read("file"))
	require.Equal(t, event.Paused, home.Status("paused").State)
	for state := range parkingReplies {
		require.Equal(t, state, home.Status(string(state)).State)
	}
	home.Must("send", string(event.AwaitingInput), "blue")
	home.Must("confirm", string(event.AwaitingConfirmation), "1")
	home.Must("resume", string(event.RateLimited))
	home.Must("send", "paused", "blue")
	home.Must("resume", "paused")
	for id, u := range users {
		u.Await(id, event.Finished)
		require.Equal(t, 2, u.Model.Count(), id)
	}
	require.Equal(t, "ran\n", users[string(event.AwaitingConfirmation)].Read("file"))
}
