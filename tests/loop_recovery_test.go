package tests

import (
	"fmt"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/steadyhands/steadyhands/event"
	"github.com/steadyhands/steadyhands/llm/llmtest"
	"github.com/steadyhands/steadyhands/stuck"
	"github.com/steadyhands/steadyhands/tests/rig"
)

// repeating takes one useful step, and then fails in the same way until it reads the text.
func repeating(until string) llmtest.Script {
	return func(r llmtest.Request) llmtest.Reply {
		switch {
		case r.Contains(until):
			return llmtest.Finish("Found another way.")
		case r.Turn == 0:
			return llmtest.Bash("echo useful")
		}
		reply := llmtest.Bash(`echo "pid $$ failed at $(date +%T)"; false`)
		reply.Text = fmt.Sprintf("Attempt %d should work.", r.Number)
		return reply
	}
}

func TestLoopsAreBrokenInStages(t *testing.T) {
	home := rig.New(t, nil)

	t.Run("first a note", func(t *testing.T) {
		u := home.For(t, repeating("going round in a loop"))
		u.Must("run", "--id", "note", "mend it")
		require.Len(t, u.LastPrompt().Texts("tool"), 5)
		require.Contains(t, u.LastPrompt().Last().Text, "failed at")
	})
	t.Run("then a rewind of the view", func(t *testing.T) {
		u := home.For(t, repeating("taken out of this conversation"))
		u.Must("run", "--id", "rewound", "mend it")
		require.Equal(t, 7, u.Model.Count(), "the note does not reset the count")
		require.Len(t, u.LastPrompt().Texts("tool"), 1)
		require.Contains(t, u.LastPrompt().Texts("tool")[0], "useful")
	})
	t.Run("then a stop, when headless", func(t *testing.T) {
		u := home.For(t, repeating("never said"))
		require.Contains(t, u.Expect(3, "run", "--id", "headless", "mend it").Stderr, "stuck in a loop")
		require.Equal(t, stuck.RepeatingResult, u.Status("headless").Loop.Type)
	})
	paused := func(t *testing.T, id string, script llmtest.Script) *rig.User {
		u := home.For(t, script)
		u.Expect(4, "run", "--id", id, "--headless=false", "mend it")
		status := u.Status(id)
		require.Equal(t, event.Paused, status.State)
		require.Equal(t, 4, status.Loop.Repeats)
		require.Contains(t, status.Hint, "recover")
		return u
	}
	for how, resultsKept := range map[string]int{"rewind": 1, "restart": 0} {
		t.Run("or a pause, and recover by "+how, func(t *testing.T) {
			var recovered atomic.Bool
			u := paused(t, how, func(r llmtest.Request) llmtest.Reply {
				if recovered.Load() {
					return llmtest.Finish("Found another way.")
				}
				return repeating("never said")(r)
			})
			recovered.Store(true)
			u.Must("recover", how, how)
			u.Must("wait", how)
			require.Len(t, u.LastPrompt().Texts("tool"), resultsKept)
			require.Equal(t, "mend it", u.LastPrompt().Texts("user")[0])
			require.Equal(t, []event.State{event.Running, event.Paused, event.Running, event.Finished}, u.Journey(how))
		})
	}
	t.Run("or a pause, and recover by stop", func(t *testing.T) {
		u := paused(t, "given-up", repeating("never said"))
		u.Workflow("signal", "given-up", "--name", "recover", "--input", `"stop"`)
		u.Await("given-up", event.Stopped)
	})
}

func TestWhatCountsAsALoop(t *testing.T) {
	home := rig.New(t, nil)
	edit := func(from, to string) llmtest.Reply {
		return llmtest.Use("str_replace_editor", llmtest.Args{"command": "str_replace", "path": "/workspace/file", "old_str": from, "new_str": to})
	}
	ls, done := llmtest.Bash("ls"), llmtest.Finish("Done.")

	for id, test := range map[string]struct {
		round []llmtest.Reply
		want  string
	}{
		"cycle":     {[]llmtest.Reply{ls, llmtest.Bash("pwd"), llmtest.Bash("cat file")}, stuck.Cycle},
		"flip-flop": {[]llmtest.Reply{edit("red", "blue"), edit("blue", "red")}, stuck.Cycle},
		"errors":    {[]llmtest.Reply{llmtest.Use("no_such_tool", "{}")}, stuck.RepeatingError},
		"monologue": {[]llmtest.Reply{llmtest.Say("Shall I go on?")}, stuck.Monologue},
	} {
		t.Run(id+" is one", func(t *testing.T) {
			u := home.For(t, func(r llmtest.Request) llmtest.Reply { return test.round[r.Number%len(test.round)] })
			u.Write("file", "red\n")
			u.Expect(3, "run", "--id", id, "--max-iterations", "40", "mend it")
			status := u.Status(id)
			require.NotNil(t, status.Loop, status.Reason)
			require.Equal(t, test.want, status.Loop.Type)
		})
	}

	test, poll := llmtest.Bash("grep -q green file"), llmtest.Use("execute_bash", llmtest.Args{"command": "", "wait": 0.1})
	job := llmtest.Use("execute_bash", llmtest.Args{"command": "sleep 900", "wait": 0.1})
	for id, replies := range map[string][]llmtest.Reply{
		"polling": {job, poll, poll, poll, poll, poll, done},
		"testing": {test, edit("red", "tan"), test, edit("tan", "pink"), test, edit("pink", "grey"), test, edit("grey", "blue"), test, done},
	} {
		t.Run(id+" is none", func(t *testing.T) {
			u := home.For(t, llmtest.Sequence(replies...))
			u.Write("file", "red\n")
			u.Must("run", "--id", id, "mend it")
			require.Equal(t, []string{"mend it"}, u.LastPrompt().Texts("user"))
			require.NotContains(t, u.Outcomes(id), event.OutcomeError)
		})
	}
	t.Run("a user's message begins the count again", func(t *testing.T) {
		third, release := rig.Withhold(ls)
		u := home.For(t, llmtest.Sequence(ls, ls, third, ls, ls, done))
		u.Kickoff("spoken")
		u.AwaitAsked(3)
		u.Must("send", "spoken", "keep looking")
		release()
		u.Must("wait", "spoken")
		require.Equal(t, []string{"the task", "keep looking"}, u.LastPrompt().Texts("user"))
	})
	t.Run("to delegate after the note is another way", func(t *testing.T) {
		u := home.For(t, byTask(map[string][]llmtest.Reply{"lead": {ls, ls, ls, ls, delegating("look"), done}, "look": {done}}))
		u.Must("run", "--id", "heeded", "lead")
		require.Len(t, u.LastPrompt().Texts("tool"), 5)
	})
	t.Run("a provider that always overflows is given up on", func(t *testing.T) {
		u := home.For(t, func(r llmtest.Request) llmtest.Reply {
			if r.Number < 4 {
				return llmtest.Bash(fmt.Sprintf("seq %d 3000", r.Number))
			}
			return llmtest.Overflow(r, 100_000)
		})
		require.Contains(t, u.Expect(1, "run", "--id", "overflow", "count").Stderr, "maximum context length")
		require.Less(t, u.Model.Count(), 40)
	})
}

// The model server refuses a prompt that is too long, and one in which a call has lost its result.
func TestResultsLargerThanTheWindowAreNoLoop(t *testing.T) {
	const steps = 6
	u := rig.New(t, func(r llmtest.Request) llmtest.Reply {
		switch {
		case len(r.Tools) == 0:
			return llmtest.Say("They counted.")
		case r.Step == steps:
			return llmtest.Finish("Counted.")
		}
		count := fmt.Sprintf("seq %d 90000", 1000*r.Step)
		return llmtest.Bash(count).And("execute_bash", llmtest.Args{"command": count + " | sort"})
	}, llmtest.Window(7000))
	u.Env["STEADY_LLM_MAX_INPUT_TOKENS"] = "7000"

	u.Must("run", "--id", "bulk", "count far")

	require.Empty(t, u.Model.Refusals())
	require.Equal(t, "count far", u.LastPrompt().Texts("user")[0])
	require.Len(t, u.Outcomes("bulk"), 2*steps+1)
	require.NotEmpty(t, u.EventsOfKind("bulk", event.KindCondensation))
}
