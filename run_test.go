package steadyhands

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/steadyhands/steadyhands/client"
	"github.com/steadyhands/steadyhands/event"
	"github.com/steadyhands/steadyhands/store"
)

func TestTextComesInPiecesThatAddUp(t *testing.T) {
	live := func(action int, text string) client.Update {
		return client.Update{Live: &store.Live{Action: action, Text: text}}
	}
	reply := func(text string) client.Update {
		return client.Update{Event: &Event{Kind: event.KindReply, Text: text}}
	}
	var c cursor
	var pieces []Text
	for _, news := range []client.Update{
		live(0, "Pulling the image"),
		{Event: &Event{Kind: event.KindState, State: &event.Transition{To: event.Running}}},
		live(0, "I will"), live(0, "I will look"), live(0, ""), live(0, "Let me"), live(0, ""), reply("Let me see."),
		live(1, "a command's output"), reply(""), reply("Let me see."),
	} {
		if text := c.textOf(news); text != nil {
			pieces = append(pieces, *text)
		}
		if news.Event != nil {
			c.pass(*news.Event)
		}
	}
	require.Equal(t, []Text{{Delta: "I will"}, {Delta: " look"}, {Delta: "Let me", Restart: true}, {Delta: " see."}, {Delta: "Let me see."}}, pieces)
}
