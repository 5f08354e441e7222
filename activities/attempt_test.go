package activities

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/api/serviceerror"

	"github.com/steadyhands/steadyhands/config"
	"github.com/steadyhands/steadyhands/event"
	"github.com/steadyhands/steadyhands/llm"
	"github.com/steadyhands/steadyhands/llm/llmtest"
	"github.com/steadyhands/steadyhands/store"
)

// heartbeats is a Temporal that gives one answer to all of them.
type heartbeats struct {
	Service
	answer error
	count  atomic.Int64
}

func (h *heartbeats) RecordActivityHeartbeat(context.Context, []byte, ...any) error {
	h.count.Add(1)
	return h.answer
}

// rivalry returns a session whose log another worker has open too, and a function with which that one stores a reply.
func rivalry(t *testing.T, server *llmtest.Server, held attempt) (s *session, overtake func()) {
	s = &session{attempt: held, files: store.NewLocal(t.TempDir())}
	s.config, s.models = &config.Config{LLM: server.Profile()}, map[string]llm.Model{}
	require.NoError(t, store.CreateBase(t.Context(), s.files, store.Base{Created: time.Now()}))
	require.NoError(t, s.load(t.Context()))
	rival, err := store.OpenLog(t.Context(), s.files)
	require.NoError(t, err)
	return s, func() {
		_, err := rival.Append(t.Context(), event.Event{Kind: event.KindReply, Reply: &event.Reply{}})
		assert.NoError(t, err)
	}
}

func ask(t *testing.T, s *session, onText func(string)) error {
	model, err := s.model("")
	require.NoError(t, err)
	_, err = model.Complete(t.Context(), llm.Request{Messages: []*llm.Message{{Role: llm.User, Text: "Go on."}}, OnText: onText})
	return err
}

func TestAnOvertakenAttemptSendsNothing(t *testing.T) {
	// A young attempt is dated ahead, so that it stays young on a slow machine.
	young, old := time.Now().Add(time.Hour), time.Now().Add(-time.Hour)
	replaced, away := serviceerror.NewNotFound("no such activity"), errors.New("unavailable")
	for name, c := range map[string]struct {
		attempt
		answer          error
		stored, refused bool
		heartbeats      int64
	}{
		"a young first attempt asks nobody":  {attempt: attempt{started: young, received: young}, answer: replaced},
		"a retry goes ahead":                 {attempt: attempt{started: young, received: young, retry: true}},
		"a retry finds a late reply":         {attempt: attempt{started: young, received: young, retry: true}, stored: true, refused: true},
		"frozen before it took up the task":  {attempt: attempt{started: old, received: young}, answer: replaced, refused: true, heartbeats: 1},
		"frozen since":                       {attempt: attempt{started: young, received: old}, answer: replaced, refused: true, heartbeats: 1},
		"cut off from Temporal, overtaken":   {attempt: attempt{started: old, received: old}, answer: away, stored: true, refused: true, heartbeats: 1},
		"cut off from Temporal, still ahead": {attempt: attempt{started: old, received: old}, answer: away, heartbeats: 1},
	} {
		for _, wire := range llmtest.Wires {
			t.Run(name+" on "+string(wire), func(t *testing.T) {
				server, temporal := llmtest.New(t, llmtest.Replies(llmtest.Say("Paid.")), llmtest.Speak(wire)), &heartbeats{answer: c.answer}
				c.temporal = temporal
				s, overtake := rivalry(t, server, c.attempt)
				if c.stored {
					overtake()
				}
				err := ask(t, s, nil)
				server.Close()
				if c.refused {
					require.ErrorIs(t, err, errOvertaken)
					assert.Zero(t, server.Count())
				} else {
					require.NoError(t, err)
					assert.Equal(t, 1, server.Count())
				}
				assert.Equal(t, c.heartbeats, temporal.count.Load())
			})
		}
	}
}

func TestAStreamOutlivesItsHeartbeatsUntilItIsOvertaken(t *testing.T) {
	unheard, young := make(chan struct{}), time.Now().Add(time.Hour)
	close(unheard)
	endless := llmtest.Say("This reply stops halfway.")
	endless.Pause = make(chan struct{})
	server := llmtest.New(t, llmtest.Sequence(llmtest.Say("Paid."), endless))
	s, overtake := rivalry(t, server, attempt{started: young, received: young, unheard: unheard})
	require.NoError(t, ask(t, s, nil))

	var begun bool
	err := ask(t, s, func(string) {
		if !begun {
			begun = true
			overtake()
		}
	})
	require.ErrorIs(t, err, errOvertaken)
}
