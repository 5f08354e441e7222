package tests

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/steadyhands/steadyhands/event"
	"github.com/steadyhands/steadyhands/llm/llmtest"
	"github.com/steadyhands/steadyhands/tests/rig"
)

// printer prints for a number of steps and then finishes. Any request without tools asks for a summary.
func printer(steps, size int) llmtest.Script {
	return func(r llmtest.Request) llmtest.Reply {
		switch {
		case len(r.Tools) == 0:
			return llmtest.Say("Notes by " + r.Model + ".")
		case r.Step >= steps:
			return llmtest.Finish("All printed.")
		}
		return bulkyStep(r.Step, size)
	}
}

// prefixBreaks counts the requests whose messages do not begin with all of the previous request's, byte for byte.
func prefixBreaks(requests []llmtest.Request) (breaks int) {
	for i := 1; i < len(requests); i++ {
		if requests[i].Repeated < len(requests[i-1].Body)-len("]}") {
			breaks++
		}
	}
	return breaks
}

var trimmedOutput = regexp.MustCompile(`It is in (\S+\.txt)`)

func TestALongConversationIsCondensed(t *testing.T) {
	home := rig.New(t, nil)

	t.Run("before the window fills, rarely, and the same after a restart", func(t *testing.T) {
		const steps, restart = 90, 50
		var stalled atomic.Bool
		u := home.For(t, func(r llmtest.Request) llmtest.Reply {
			switch {
			case r.Step == 0:
				return llmtest.Use("task_tracker", llmtest.Args{"command": "plan", "task_list": []event.Task{{Title: "count the sheep", Status: "todo"}}})
			case r.Step == restart && !stalled.Swap(true):
				return llmtest.Reply{Stall: true}
			}
			return printer(steps, 2000)(r)
		}, llmtest.Window(16_000))
		cheap := llmtest.New(t, printer(0, 0))
		u.AddProfile("small", cheap.Env())
		maps.Copy(u.Env, map[string]string{"STEADY_LLM_MAX_INPUT_TOKENS": "16000", "STEADY_LLM_CHEAP": "small", "STEADY_MODELS_SMALL_MODEL": "tiny"})
		u.Must("run", "--detach", "--id", "ahead", "print many numbers")
		rig.Until(t, "the step to restart in", stalled.Load)
		u.Must("send", "ahead", "mind the gap")
		u.KillServer()

		status := u.Await("ahead", event.Finished)

		requests, condensations := u.Model.Requests(), u.EventsOfKind("ahead", event.KindCondensation)
		assert.Len(t, requests, steps+2, "one request a step, and the one that was cut")
		assert.Equal(t, len(condensations), prefixBreaks(requests))
		assert.Less(t, len(condensations), steps/5)
		assert.Positive(t, cheap.Count())
		for _, survivor := range []string{"print many numbers", "mind the gap", "count the sheep", "Notes by tiny."} {
			assert.True(t, requests[len(requests)-1].Contains(survivor), survivor)
		}
		assert.Equal(t, []event.Task{{Title: "count the sheep", Status: "todo"}}, status.Plan)
		assert.Contains(t, u.Must("status", "ahead").Stdout, "count the sheep")
		assert.Empty(t, u.Model.Refusals())
	})

	for _, wire := range llmtest.Wires {
		t.Run("on overflow, leaving outputs readable, over "+string(wire), func(t *testing.T) {
			u := home.For(t, func(r llmtest.Request) llmtest.Reply {
				path := trimmedOutput.FindSubmatch(r.Body)
				switch {
				case path == nil:
					return bulkyStep(r.Step, 8000)
				case strings.HasPrefix(r.Last().Text, "again: "):
					return llmtest.Finish(strings.TrimSpace(strings.Split(r.Last().Text, "\n")[0]))
				}
				return llmtest.Bash(fmt.Sprintf("echo again: $(head -1 %s) $(tail -3 %[1]s | grep end)", path[1]))
			}, llmtest.Window(16_000), llmtest.Speak(wire))

			assert.Equal(t, "again: start of 0 end of 0\n", u.Must("run", "--id", string(wire), "print").Stdout)

			assert.True(t, slices.ContainsFunc(u.Model.Requests(), func(r llmtest.Request) bool { return r.Tokens > 16_000 }))
			assert.Empty(t, u.Model.Refusals())
		})
	}

	t.Run("with outputs that a fork can still read", func(t *testing.T) {
		u := home.For(t, func(r llmtest.Request) llmtest.Reply {
			switch path := trimmedOutput.FindSubmatch(r.Body); {
			case path == nil:
				return bulkyStep(r.Step, 8000)
			case r.Last().Text == "read it again":
				return llmtest.Bash("head -1 " + string(path[1]))
			}
			return llmtest.Finish(strings.Split(r.Last().Text, "\n")[0])
		})
		u.Env["STEADY_LLM_MAX_INPUT_TOKENS"] = "16000"
		u.Must("run", "--id", "original", "print")
		assert.Equal(t, "start of 0\n", u.Must("fork", "original", "read it again").Stdout)
	})

	t.Run("but not for ever", func(t *testing.T) {
		u := home.For(t, func(r llmtest.Request) llmtest.Reply {
			if r.Number < 12 {
				return bulkyStep(r.Step, 4000)
			}
			return llmtest.Overflow(r, 100_000)
		})
		assert.Contains(t, u.Expect(1, "run", "print").Stderr, "maximum context length")
		assert.Less(t, u.Model.Count(), 12+20)
	})
}
