package tests

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/steadyhands/steadyhands/event"
	"github.com/steadyhands/steadyhands/llm/llmtest"
	"github.com/steadyhands/steadyhands/tests/rig"
)

// endless never finishes and never repeats itself. At a dollar a million tokens, each reply costs ten cents.
func endless(r llmtest.Request) llmtest.Reply {
	reply := llmtest.Bash("echo " + strings.Repeat("m", r.Step+1))
	reply.Usage = &llmtest.Usage{Input: 100, Output: 100_000}
	return reply
}

func chargeForOutput(u *rig.User) {
	u.Env["STEADY_LLM_INPUT_PRICE"], u.Env["STEADY_LLM_OUTPUT_PRICE"] = "0", "1"
}

func TestLimitsStopAndOnlyResumeRaisesThem(t *testing.T) {
	home := rig.New(t, nil)
	stopsAfter := func(u *rig.User, id string, steps int, command ...string) event.Status {
		u.T.Helper()
		u.Must(command...)
		u.Expect(3, "wait", id)
		status := u.Status(id)
		require.Equal(u.T, steps, status.Iteration)
		require.Equal(u.T, steps, u.Model.Count())
		return status
	}

	t.Run("iterations", func(t *testing.T) {
		u := home.For(t, endless)
		status := stopsAfter(u, "steps", 3, "run", "--detach", "--id", "steps", "--max-iterations", "3", "think")
		require.Contains(t, status.Reason, "iteration limit of 3")
		require.Nil(t, status.Cost)
		stopsAfter(u, "steps", 3, "send", "steps", "go on")
		stopsAfter(u, "steps", 6, "resume", "steps")
		require.True(t, u.LastPrompt().Contains("go on"))
		stopsAfter(u, "steps", 7, "resume", "steps", "--max-iterations", "7")
		stopsAfter(u, "steps", 10, "resume", "steps")
	})
	t.Run("budget", func(t *testing.T) {
		u := home.For(t, endless)
		chargeForOutput(u)
		require.Contains(t, stopsAfter(u, "money", 3, "run", "--detach", "--id", "money", "--max-budget", "0.25", "think").Reason, "budget")
		stopsAfter(u, "money", 3, "send", "money", "go on")
		stopsAfter(u, "money", 6, "resume", "money")
		require.InDelta(t, 0.7, *stopsAfter(u, "money", 7, "resume", "money", "--max-budget", "0.65").Cost, 1e-9)
	})
	t.Run("a lowered limit stays low", func(t *testing.T) {
		u := home.For(t, llmtest.Sequence(llmtest.Finish("Done."), llmtest.Bash("ls")))
		u.Must("run", "--id", "lowered", "think")
		stopsAfter(u, "lowered", 2, "resume", "lowered", "--max-iterations", "2")
		stopsAfter(u, "lowered", 2, "send", "lowered", "go on")
	})
	t.Run("a fork takes the limit that it is given", func(t *testing.T) {
		u := home.For(t, endless)
		stopsAfter(u, "trunk", 2, "run", "--detach", "--id", "trunk", "--max-iterations", "2", "think")
		u.Expect(3, "fork", "trunk", "go on", "--id", "branch", "--max-iterations", "3")
		require.Equal(t, 3, u.Status("branch").Iteration)
	})
	t.Run("a conversation at its limit can be rewound", func(t *testing.T) {
		u := home.For(t, llmtest.Replies(llmtest.Bash("echo ran > file")))
		stopsAfter(u, "back", 1, "run", "--detach", "--id", "back", "--max-iterations", "1", "write")
		u.Must("rewind", "back", "1")
		require.Empty(t, u.Read("file"))
	})
}
