package web

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steadyhands/steadyhands/event"
	"github.com/steadyhands/steadyhands/llm/llmtest"
)

func TestSteeringAConversation(t *testing.T) {
	const id = "team/fix ../1"
	long := "echo one > a.txt # " + strings.Repeat("padding ", 100) + "\u202eend"
	s := newSite(t, llmtest.Replies(llmtest.Bash(long), llmtest.Bash("touch b.txt"), llmtest.Finish("Done."), llmtest.Finish("Again.")))
	s.start(id, "Write a file", event.Settings{Workspace: s.workspace})
	waiting := s.await(id, event.AwaitingConfirmation)
	assert.Equal(t, strings.Replace(long, "\u202e", `\u202e`, 1), waiting.Preview)

	s.stored("newer")
	rows := fetch[listing](s, "/api/conversations").Conversations
	require.Len(t, rows, 2)
	assert.Equal(t, id, rows[0].ID, "those that wait come first")

	s.command(id, "pause", "")
	s.await(id, event.Paused)
	s.command(id, "resume", "")
	s.await(id, event.AwaitingConfirmation)
	assert.Equal(t, http.StatusUnprocessableEntity, s.do(s.request(http.MethodPost, apiPath(id, "/confirm"), `{"action": 2}`)).status)
	assert.NoFileExists(t, filepath.Join(s.workspace, "a.txt"))
	s.command(id, "confirm", `{"action": 1}`)
	assert.Equal(t, "touch b.txt", s.await(id, event.AwaitingConfirmation).Preview)
	s.command(id, "reject", `{"action": "2", "reason": "one is enough"}`)
	assert.Equal(t, "Done.", s.await(id, event.Finished).Status.Answer)
	assert.NoFileExists(t, filepath.Join(s.workspace, "b.txt"))
	assert.Contains(t, fetch[changes](s, apiPath(id, "/diff")).Diff, "+one\n")

	s.command(id, "fork", `{"id": "copy", "text": "Once more"}`)
	copied := s.await("copy", event.Finished).Status
	assert.Equal(t, "Again.", copied.Answer)
	assert.FileExists(t, filepath.Join(copied.Workspace, "a.txt"))

	s.command(id, "rewind", `{"event": 1}`)
	assert.NoFileExists(t, filepath.Join(s.workspace, "a.txt"))
	s.command(id, "message", `{"text": "Try again"}`)
	s.await(id, event.AwaitingConfirmation)
	s.command(id, "stop", "")
	s.await(id, event.Stopped)
}

func TestBadRequestsNameTheCause(t *testing.T) {
	s := newSite(t, unused)
	s.stored("old")
	for _, c := range []struct {
		method, path, body string
		status             int
		says               string
	}{
		{"POST", "", `{"task": " "}`, 422, "the task is empty"},
		{"POST", "", `{"task": "a", "mdl": "b"}`, 400, "mdl"},
		{"POST", "", `{"task": 5}`, 400, "cannot be a JSON number"},
		{"POST", "", `{"task": "a"} {}`, 400, "only one"},
		{"POST", "", `{"task": "a", "confirm": "maybe"}`, 422, "always, risky or never"},
		{"POST", "", `{"task": "a", "id": "old"}`, 409, "old"},
		{"POST", "", `{"task": "` + strings.Repeat("a", maxBodyBytes) + `"}`, 413, "2 MiB"},
		{"POST", "/old/confirm", "", 400, "name the action"},
		{"POST", "/old/reject", "", 400, "name the action"},
		{"POST", "/old/pause", "", 409, "has ended"},
		{"POST", "/old/rewind", `{"event": 9}`, 422, "from 1 to 1"},
		{"POST", "/none/message", `{"text": "a"}`, 404, "no conversation"},
		{"GET", "/none", "", 404, "no conversation"},
		{"GET", "/none/stream", "", 404, "no conversation"},
		{"GET", "/old/stream?from=-1", "", 400, "whole number"},
		{"GET", "/old/events?limit=1001", "", 400, "at most 1000"},
		{"GET", "/old/diff", "", 404, "no checkpoints"},
	} {
		got := s.do(s.request(c.method, "/api/conversations"+c.path, c.body))
		assert.Equal(t, c.status, got.status, "%s %s: %s", c.method, c.path, got.body)
		assert.Contains(t, got.body, c.says)
	}
}

func TestStoredLogs(t *testing.T) {
	s := newSite(t, unused)
	log := s.stored("long", steps(250)...)

	var ids []int
	for before := log.Len(); before > 0; before = ids[0] {
		page := fetch[eventPage](s, apiPath("long", fmt.Sprint("/events?before=", before)))
		require.Len(t, page.Events, min(before, usualPage))
		for _, e := range slices.Backward(page.Events) {
			ids = slices.Insert(ids, 0, e.ID)
		}
	}
	assert.Equal(t, upTo(502), ids)

	points := fetch[costSeries](s, apiPath("long", "/costs")).Points
	require.Len(t, points, maxCostPoints)
	assert.Equal(t, []string{"$0.0100", "$2.50"}, []string{points[0].Price, points[len(points)-1].Price})

	s.append(log, event.Event{
		Kind: event.KindReply, Spend: &event.Metrics{Calls: 1, Unpriced: 1},
		Reply: &event.Reply{Reasoning: "shown", Opaque: &event.Opaque{Origin: "provider", Data: []byte(`"signature"`)}},
	})
	last := fetch[costSeries](s, apiPath("long", "/costs")).Points[maxCostPoints-1]
	assert.Nil(t, last.Cost)
	assert.Equal(t, "more than $2.50", last.Price)
	tail := s.do(s.request(http.MethodGet, apiPath("long", "/events?limit=1"), "")).body
	assert.Contains(t, tail, "shown")
	assert.NotContains(t, tail, "signature")
}

func upTo(count int) []int {
	numbers := make([]int, count)
	for i := range numbers {
		numbers[i] = i
	}
	return numbers
}

func TestALongDiffIsCutAndSaysSo(t *testing.T) {
	s := newSite(t, llmtest.Replies(llmtest.Bash("for n in 1 2 3 4 5 6 7 8; do cp seed $n; done"), llmtest.Finish("Done.")))
	line := strings.Repeat("a", 1023) + "\n"
	require.NoError(t, os.WriteFile(filepath.Join(s.workspace, "seed"), []byte(strings.Repeat(line, 600)), 0o600))
	s.start("big", "Copy it", event.Settings{Workspace: s.workspace, Confirm: event.ConfirmNever})
	s.await("big", event.Finished)
	got := fetch[changes](s, apiPath("big", "/diff"))
	assert.True(t, got.Truncated)
	assert.Equal(t, maxDiffBytes, len(got.Diff))
}
