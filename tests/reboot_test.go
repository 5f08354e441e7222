package tests

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steadyhands/steadyhands/event"
	"github.com/steadyhands/steadyhands/llm/llmtest"
	"github.com/steadyhands/steadyhands/tests/rig"
)

func TestAfterARebootAConversationWaitsForItsOwnKey(t *testing.T) {
	const key, secret = "key-of-the-first-shell", "secret-of-the-first-shell"
	u := rig.New(t, llmtest.Replies(
		llmtest.Bash("echo x >> n; until [ -e go ]; do sleep 0.1; done; echo y >> n"), llmtest.Bash("echo ${#TOKEN}"), llmtest.Finish("Mended."),
	), llmtest.Key(key))
	stranger := u.For(t, llmtest.Replies(llmtest.Finish("Another task.")), llmtest.Key("key-of-another-provider"))
	u.Env["TOKEN"] = secret
	u.Must("run", "--detach", "--id", "night", "--secret", "TOKEN", "work all night")
	rig.Until(t, "the command to start", func() bool { return u.Read("n") != "" })

	u.CutPower()
	u.Write("go", "")
	assert.Contains(t, stranger.Await("night", event.Paused).Reason, "the secret TOKEN is missing")

	stranger.Env["TOKEN"] = secret
	stranger.Must("send", "night", "are you there?")
	stranger.Must("run", "another task")
	stranger.Must("server", "stop")
	stranger.Env["STEADY_WORKER_ALLOW_SECRETS"] = "TOKEN"
	stranger.Must("server", "start")
	require.Zero(t, stranger.Temporal("workflow", "signal", "--workflow-id", "night", "--name", "resume").Code)
	rig.Until(t, "the pause for the key", func() bool { return strings.Contains(stranger.Status("night").Reason, "the key for "+u.Model.URL) })
	assert.Contains(t, stranger.Expect(4, "wait", "night").Stderr, "steady resume")
	assert.Equal(t, 1, stranger.Model.Count(), "the conversation has gone to another URL")

	u.Must("resume", "night")
	assert.Equal(t, "Mended.\n", u.Must("wait", "night").Stdout)
	assert.Equal(t, "x\ny\n", u.Read("n"))
	assert.Contains(t, u.Model.Requests()[2].Last().Text, fmt.Sprint(len(secret)))
	assert.Empty(t, u.FilesHolding(key))
}

func TestEachRunUsesItsCallersKeyModelAndURL(t *testing.T) {
	held := make(chan struct{})
	slow := llmtest.Bash("true")
	slow.Hold = held
	first := rig.New(t, llmtest.Replies(slow, llmtest.Finish("First.")), llmtest.Key("the-first-callers-key"))
	second := first.For(t, llmtest.Replies(llmtest.Finish("Second.")), llmtest.Key("the-second-callers-key"))
	second.Env["STEADY_LLM_MODEL"] = "another"
	first.Must("run", "--detach", "--id", "first", "one")
	rig.Until(t, "the first request", func() bool { return first.Model.Count() == 1 })

	assert.Equal(t, "Second.\n", second.Must("run", "two").Stdout)
	second.Must("send", "first", "a word from another shell")
	second.Must("pause", "first")
	close(held)
	first.Await("first", event.Paused)
	require.Zero(t, second.Temporal("workflow", "signal", "--workflow-id", "first", "--name", "resume").Code)

	first.Await("first", event.Finished)
	require.Equal(t, 1, second.Model.Count())
	assert.Equal(t, "another", second.Model.Requests()[0].Model)
	assert.Equal(t, llmtest.Model, first.Model.Requests()[1].Model)
}
