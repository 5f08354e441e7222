package web

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steadyhands/steadyhands/event"
	"github.com/steadyhands/steadyhands/llm/llmtest"
)

func TestPageFromTaskToRewind(t *testing.T) {
	speaking := make(chan struct{})
	first := llmtest.Bash("echo one > a.txt; echo wor''king\nuntil [ -e go-on ]; do sleep 0.05; done # \u202e\u200b")
	first.Text, first.Pause = "I will write it now.", speaking
	plan := llmtest.Use("task_tracker", llmtest.Args{"command": "plan", "task_list": []event.Task{{Title: "Tidy up", Status: "todo"}}})
	s := newSite(t, llmtest.Replies(first, llmtest.Bash("touch b.txt"), plan.And("ask_user", llmtest.Args{"question": "Anything *else*?"}),
		llmtest.Finish("All done.")))
	p := s.browse()
	p.until("document.querySelector('[name=path]').value")
	p.press("[data-start]")
	p.enter("#start textarea", "Write a file")
	p.press("#start .primary")
	p.sees(".live", "I will write it now.")
	close(speaking)

	p.sees(".preview", `done # \u202e\u200b`)
	p.sees("#list section:first-child", "Needs you")
	assert.NoFileExists(t, filepath.Join(s.workspace, "a.txt"))
	p.press(".approve")
	p.sees(".output", "working")
	require.NoError(t, os.WriteFile(filepath.Join(s.workspace, "go-on"), nil, 0o600))
	p.sees(".preview", "touch b.txt")
	p.enter(".callout input", "one is enough\r")
	p.sees(".ending em", "else")
	p.sees("#plan", "Tidy up")
	assert.NoFileExists(t, filepath.Join(s.workspace, "b.txt"), "Enter in the reason rejects")

	p.press("#controls .pause")
	p.sees("#standing", "Paused")
	p.press("#controls .resume")
	p.sees("#standing", "Needs an answer")
	p.enter("#composer textarea", "No\r")
	p.sees(".ending", "All done.")
	p.sees("#standing", "Finished")
	p.until("document.querySelector('#chart polyline')")
	p.enter("#scroller", "c")
	p.sees("#changes .added", "+one")
	p.press("[data-show=timeline]")

	p.press(".number")
	p.press("#revisit [value=rewind]")
	p.sees(".undone", "All done.")
	assert.NoFileExists(t, filepath.Join(s.workspace, "a.txt"))
	p.until("!document.querySelector('dialog[open]')")
	p.press(".number")
	p.press("#revisit [value=fork]")
	p.sees(".aside", "forked here")
	p.press("#controls .stop")
	p.sees("#standing", "Stopped")

	id := evaluate[string](p, "location.hash.slice(2)")
	p.do(chromedp.Navigate(evaluate[string](p, "document.querySelector('#facts a').href")))
	p.sees("h1", id)
}

func TestPageRecoversFromALoop(t *testing.T) {
	var freed atomic.Bool
	s := newSite(t, func(llmtest.Request) llmtest.Reply {
		if freed.Load() {
			return llmtest.Finish("Out of it.")
		}
		return llmtest.Bash("cat missing")
	})
	s.start("loop", "Read it", event.Settings{Confirm: event.ConfirmNever, Headless: new(false)})
	p := s.browse()
	p.open("loop")
	p.sees(".callout", "loop")
	freed.Store(true)
	p.press(".callout .restart")
	p.sees(".ending", "Out of it.")
}

func TestPageApprovesForADelegate(t *testing.T) {
	s := newSite(t, llmtest.Sequence(llmtest.Use("delegate", llmtest.Args{"task": "Make the file"}), llmtest.Bash("touch made"), llmtest.Finish("Done.")))
	s.start("boss", "Hand it on", event.Settings{Workspace: s.workspace})
	p := s.browse()
	p.open("boss")
	p.sees(".preview", "touch made")
	p.press(".approve")
	p.sees("#standing", "Finished")
	assert.FileExists(t, filepath.Join(s.workspace, "made"))
	p.sees("#delegates", "Make the file")
	p.press("#delegates a")
	p.sees("#title", "Make the file")
	p.sees(".card", "touch made")
}

func TestPageShowsEachEventOnceAcrossPagesAndRestarts(t *testing.T) {
	s := newSite(t, unused)
	// The odd event puts the edge of a page between an action and its result.
	log := s.stored("long", append(steps(150), message("before"))...)
	p := s.browse()
	p.open("long")
	p.sees(".message", "before")
	p.until(`document.querySelector("#chart svg")?.ariaLabel.endsWith("$1.50")`)
	assert.Equal(t, 100, p.count(".action"))
	p.press(".earlier")
	p.sees(".message", "Task of long")
	assert.Equal(t, 150, p.count(".action"))

	s.append(log, message("connected"))
	p.sees(".message", "connected")
	s.shutDown()
	p.sees("#connection", "Reconnecting")
	s.append(log, message("away"))
	s.serve()
	s.append(log, message("back"))
	p.sees(".message", "back")
	assert.Equal(t, upTo(log.Len())[1:], evaluate[[]int](p, `[...document.querySelectorAll(".number")].map(e => Number(e.textContent))`))
}

func TestPageKeepsTextAsText(t *testing.T) {
	var fetched atomic.Int32
	elsewhere := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { fetched.Add(1) }))
	defer elsewhere.Close()
	const tag = `<script>window.ran = true</script>`
	text := fmt.Sprintf(`%s <img src="%s" onerror="window.ran = true"> ![a](%[2]s) [b](javascript:window.ran=true)`, tag, elsewhere.URL)
	args, err := json.Marshal(llmtest.Args{"command": text})
	require.NoError(t, err)
	actions := []event.Action{{ID: 1, Tool: event.ToolBash, Args: args, Summary: text}, {ID: 2, Tool: tag, Args: args}, {ID: 3, Tool: event.ToolFinish, Args: args}}

	s := newSite(t, unused)
	s.stored(tag, message(text),
		event.Event{Kind: event.KindReply, Text: text, Spend: &event.Metrics{Calls: 1, Unpriced: 1}, Reply: &event.Reply{Reasoning: text, Actions: actions}},
		event.Event{Kind: event.KindResult, Text: text, Result: &event.Result{Action: 1, Outcome: event.OutcomeFailed}},
		event.Event{Kind: event.KindResult, Result: &event.Result{Action: 2, Outcome: event.OutcomeOK, Diff: "+" + text}},
		event.Event{Kind: event.KindResult, Result: &event.Result{Action: 3, Ending: &event.Ending{State: event.Finished, Message: text}}},
		event.Event{Kind: event.KindNote, Text: text})
	p := s.browse()
	p.open(tag)
	p.sees(".ending", tag)
	p.until(`[...document.querySelectorAll("details")].every(e => e.open = true)`)
	for _, place := range []string{"#title", "#list", ".message", ".reply .prose", ".aside pre", ".card pre", ".diff"} {
		p.sees(place, tag)
	}
	assert.Zero(t, p.count("body script, #scroller img, a[href^=javascript]"))
	assert.False(t, evaluate[bool](p, "Boolean(window.ran)"))
	assert.Zero(t, fetched.Load())

	p.sees("#spend", "cost unknown")
	assert.NotContains(t, evaluate[string](p, "document.body.innerText"), "$0")
}

// BenchmarkOpenPage times a conversation of 10,000 events on a server that has just started: from the navigation
// until its last event and the chart of all its cost are on the page. timeline-ms is until the last event alone.
func BenchmarkOpenPage(b *testing.B) {
	s := newSite(b, unused)
	s.stored("long", steps(4999)...)
	p := s.browse()
	var timeline time.Duration
	for b.Loop() {
		b.StopTimer()
		p.do(chromedp.Navigate("about:blank"))
		s.shutDown()
		s.serve()
		b.StartTimer()
		began := time.Now()
		p.do(chromedp.Navigate("http://" + s.address + "/#/long"))
		p.until(`document.querySelector(".rows > :last-child .number")?.innerText === "9999"`)
		timeline += time.Since(began)
		p.until(`document.querySelector("#chart svg")?.ariaLabel.endsWith("$49.99")`)
	}
	b.ReportMetric(float64(timeline.Milliseconds())/float64(b.N), "timeline-ms/op")
}
