package display

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/steadyhands/steadyhands/event"
	"github.com/steadyhands/steadyhands/store"
)

func plainScreen() (*Screen, *strings.Builder) {
	var out strings.Builder
	return NewScreen(&out, nil), &out
}

func bash(id int, command string) event.Action {
	args, _ := json.Marshal(map[string]string{"command": command})
	return event.Action{ID: id, Tool: event.ToolBash, Args: args, Summary: command}
}

func reply(id int, text string, actions ...event.Action) event.Event {
	return event.Event{ID: id, Kind: event.KindReply, Text: text, Reply: &event.Reply{Actions: actions}}
}

func result(id int, text string, r event.Result) event.Event {
	return event.Event{ID: id, Kind: event.KindResult, Text: text, Result: &r}
}

func ok(action int) event.Result {
	return event.Result{Action: action, Tool: event.ToolBash, Outcome: event.OutcomeOK}
}

func TestLogNumbersEventsAndPairsEachActionWithItsResult(t *testing.T) {
	screen, out := plainScreen()
	log := Transcript{Screen: screen, Log: true}
	for _, e := range []event.Event{
		{ID: 1, Kind: event.KindMessage, Text: "fix it\nplease"},
		reply(2, "Looking.", bash(1, "ls"), bash(2, "make")),
		result(3, "a.go", ok(1)),
		result(4, "boom\n[exit code 2]", event.Result{Action: 2, Outcome: event.OutcomeFailed, ExitCode: new(2), Differs: "exit code 0 before"}),
		reply(5, "", event.Action{ID: 3, Tool: event.ToolFinish, Summary: "finish: Done."}),
		result(6, "", event.Result{Action: 3, Ending: &event.Ending{Message: "Done."}}),
		{ID: 7, Kind: event.KindState, State: &event.Transition{To: event.Finished}},
	} {
		log.Event(e)
	}
	assert.Equal(t, `   1 › fix it
       please
   2 Looking.
   2 ● $ ls
       │ a.go
   3   ╰ ok
   2 ● $ make
       │ boom
   4   ╰ exit 2
       ≠ differs from the recording: exit code 0 before
   6 ◆ Done.
   7 ✓ FINISHED
`, out.String())
	assert.Equal(t, 1, log.Differences)
}

func TestAResultDoesNotRepeatItsActionOrVerdict(t *testing.T) {
	screen, out := plainScreen()
	transcript := Transcript{Screen: screen}
	transcript.Event(result(3, "built\n[exit code 0]\n[The sandbox has restarted.]", event.Result{Outcome: event.OutcomeOK, ExitCode: new(0)}))
	transcript.Event(result(4, "", event.Result{Tool: event.ToolEditor, Outcome: event.OutcomeOK, Diff: "--- a\n+++ a\n@@ -1 +1 @@\n--- x\n+++ y\n"}))
	assert.Equal(t, `  │ built
  │ [The sandbox has restarted.]
  ╰ ok
  │ @@ -1 +1 @@
  │ --- x
  │ +++ y
  ╰ ok
`, out.String())
}

func TestLongResultsAreFoldedUnlessFull(t *testing.T) {
	var text strings.Builder
	for i := 1; i <= 100; i++ {
		fmt.Fprintf(&text, "line %d\n", i)
	}
	for _, full := range []bool{false, true} {
		screen, out := plainScreen()
		(&Transcript{Screen: screen, Full: full}).Event(result(3, text.String(), ok(1)))
		assert.Contains(t, out.String(), "line 1\n")
		assert.Contains(t, out.String(), "line 100\n")
		assert.Equal(t, full, strings.Contains(out.String(), "line 50\n"))
		assert.Equal(t, !full, strings.Contains(out.String(), "… 91 more lines"))
	}
}

func TestForeignTextCannotDriveTheTerminal(t *testing.T) {
	const hostile = "a\x1b[2J\x1b]52;c;eA==\x07\r\u009b\u202eb"
	screen, out := plainScreen()
	log := Transcript{Screen: screen, Log: true, Full: true}
	log.Event(event.Event{Kind: event.KindMessage, Text: hostile})
	log.Event(reply(2, hostile, bash(1, hostile)))
	log.Live(store.Live{After: 3, Action: 1, Text: hostile + "\n"})
	log.Event(result(3, hostile, event.Result{Action: 1, Outcome: hostile, Diff: hostile, Differs: hostile}))
	log.Event(result(4, "", event.Result{Plan: []event.Task{{Title: hostile}}}))
	log.Event(event.Event{Kind: event.KindNote, Text: hostile})
	log.Delegate(hostile, bash(1, hostile))
	screen.Status(event.Status{
		ID: hostile, State: hostile, Reason: hostile, Task: hostile, Doing: hostile, Agent: hostile, Model: hostile,
		Workspace: hostile, Answer: hostile, Outputs: []byte(hostile), Delegates: []event.Delegate{{ID: hostile, Agent: hostile}},
	})
	assert.False(t, strings.ContainsAny(out.String(), "\x1b\x07\r\u009b\u202e"), "%q", out.String())
}

func TestPlainScreenStreamsOutputOnceAndNeverPartialText(t *testing.T) {
	screen, out := plainScreen()
	run := Transcript{Screen: screen}
	run.Live(store.Live{After: 2, Text: "a thought that is retried\n"})
	run.Event(reply(2, "", bash(1, "make")))
	run.Live(store.Live{After: 3, Action: 1, Text: "one\ntw"})
	assert.Equal(t, "● $ make\n  │ one\n", out.String())
	run.Live(store.Live{After: 3, Action: 1, Text: "one\ntwo\n"})
	run.Event(result(3, "one\ntwo\nthree\n", ok(1)))
	assert.Equal(t, "● $ make\n  │ one\n  │ two\n  │ three\n  ╰ ok\n", out.String())
}

func TestStyledScreenErasesPartialTextOnARetry(t *testing.T) {
	screen, out := plainScreen()
	screen.Styled = true
	run := Transcript{Screen: screen}
	run.Live(store.Live{After: 2, Text: "half a thought"})
	assert.Contains(t, out.String(), "half a thought")
	out.Reset()
	run.Live(store.Live{After: 2})
	assert.True(t, strings.HasPrefix(out.String(), eraseLive))
	assert.NotContains(t, out.String(), "half a thought")
}

func TestAWaitIsToldOnce(t *testing.T) {
	screen, out := plainScreen()
	run := Transcript{Screen: screen}
	run.Status(event.Status{State: event.RateLimited, Reason: "429; next try at noon"})
	run.Event(event.Event{Kind: event.KindState, State: &event.Transition{To: event.RateLimited, Reason: "429; next try at noon"}})
	assert.Equal(t, "◷ RATE_LIMITED: 429; next try at noon\n", out.String())
}

func TestProposalShowsAllOfACommandWithItsControlCharacters(t *testing.T) {
	screen, _ := plainScreen()
	command := strings.Repeat("true\n", 100) + strings.Repeat("x", 5000) + "\x1b]0;; rm -r src\x07"
	shown := screen.Proposal(event.Pending{Action: "7.3", Risk: event.RiskHigh}, bash(3, command))
	assert.Contains(t, shown, "Action 7.3")
	assert.Equal(t, 100, strings.Count(shown, "┃ true\n"))
	assert.Contains(t, shown, strings.Repeat("x", 5000)+`\x1b]0;; rm -r src\a`)
}

func TestUsageNeverShowsAnUnknownCostAsZero(t *testing.T) {
	screen, out := plainScreen()
	used := event.Metrics{Steps: 2, Calls: 2, InputTokens: 12000, CachedTokens: 9000, OutputTokens: 300, ReasoningTokens: 100, Unpriced: 2, LatencyMS: 3000}
	screen.Usage(event.Status{Total: used, CheckPassed: new(false)})
	assert.Equal(t, `  used       2 steps · cost unknown · 3s in 2 model calls (1.5s each)
  tokens     12,000 in (9,000 cached) · 300 out (100 reasoning)
  check      not passed
`, out.String())
}

func TestTableAlignsWideAndColouredCells(t *testing.T) {
	screen, out := plainScreen()
	screen.Table([][]string{{"日本", "a"}, {"\x1b[1mx\x1b[m", "b"}})
	assert.Equal(t, "日本  a\n\x1b[1mx\x1b[m     b\n", out.String())
}
