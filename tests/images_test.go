package tests

import (
	"bytes"
	"image"
	"image/png"
	"net/http"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/steadyhands/steadyhands/event"
	"github.com/steadyhands/steadyhands/llm/llmtest"
	"github.com/steadyhands/steadyhands/tests/rig"
)

func imagesIn(r llmtest.Request) (count int) {
	for _, message := range r.Messages {
		count += message.Images
	}
	return count
}

func TestAConversationGoesOnWithoutAnImageThatIsRefused(t *testing.T) {
	var picture bytes.Buffer
	require.NoError(t, png.Encode(&picture, image.NewGray(image.Rect(0, 0, 9, 9))))
	view := func(path string) llmtest.Reply {
		return llmtest.Use(event.ToolEditor, llmtest.Args{"command": "view", "path": path})
	}
	home := rig.New(t, nil)
	home.Env["STEADY_LLM_VISION"] = "true"
	for wire, status := range map[llmtest.Wire]int{llmtest.Anthropic: http.StatusBadRequest, llmtest.Chat: http.StatusInternalServerError} {
		replies := llmtest.Replies(view("whole.png"), view("cut.png"), llmtest.Finish("Seen."), llmtest.Finish("Again."))
		u, id := home.For(t, func(r llmtest.Request) llmtest.Reply {
			if imagesIn(r) > 1 {
				return llmtest.Fail(status, "Could not process image")
			}
			return replies(r)
		}, llmtest.Speak(wire)), strconv.Itoa(status)
		u.Write("whole.png", picture.String())
		u.Write("cut.png", picture.String()[:40])

		require.Contains(t, u.Must("run", "--id", id, "look").Stderr, "Could not process image")
		require.Equal(t, 1, imagesIn(u.LastPrompt()), "the image that was taken stays")
		require.True(t, u.LastPrompt().Contains("provider refused it"))

		u.KillServer()
		u.Must("send", id, "once more")
		require.Equal(t, "Again.\n", u.Must("wait", id).Stdout)
		require.Equal(t, 5, u.Model.Count(), "a new worker does not send it again")
	}
}
