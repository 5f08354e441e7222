package store_test

import (
	"io/fs"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steadyhands/steadyhands/event"
	"github.com/steadyhands/steadyhands/store"
)

func testLateBase(t *testing.T, conv store.FileStore) {
	ctx := t.Context()
	late := store.Base{ID: "a", Created: time.Now().UTC()}
	require.ErrorIs(t, store.UpdateBase(ctx, conv, &late), fs.ErrNotExist, "what was removed stays removed")
	require.NoError(t, store.StartBase(ctx, conv, &late))
	current := late
	current.Status = event.Status{State: event.Finished, Events: 9}
	require.NoError(t, store.UpdateBase(ctx, conv, &current))

	require.ErrorIs(t, store.UpdateBase(ctx, conv, &late), store.ErrConflict)
	require.ErrorIs(t, store.StartBase(ctx, conv, &store.Base{ID: "a", Created: late.Created.Add(-time.Minute)}), store.ErrConflict)
	stored, err := store.ReadBase(ctx, conv)
	require.NoError(t, err)
	assert.Equal(t, event.Finished, stored.Status.State)

	var winners atomic.Int64
	var writers sync.WaitGroup
	for i := range 8 {
		writers.Go(func() {
			mine := stored
			mine.Status.Iteration = i
			if err := store.UpdateBase(ctx, conv, &mine); err == nil {
				winners.Add(1)
			} else {
				assert.ErrorIs(t, err, store.ErrConflict)
			}
		})
	}
	writers.Wait()
	assert.EqualValues(t, 1, winners.Load())
}

func TestASecondStartKeepsTheNameOfTheFirstMessage(t *testing.T) {
	ctx, conv := t.Context(), store.NewLocal(t.TempDir())
	first := store.Base{ID: "twice", Created: time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC)}
	require.NoError(t, store.StartBase(ctx, conv, &first))
	early, err := store.OpenLog(ctx, conv)
	require.NoError(t, err)

	second := store.Base{ID: "twice", Created: first.Created.Add(time.Minute)}
	require.NoError(t, store.StartBase(ctx, conv, &second))
	late, err := store.OpenLog(ctx, conv)
	require.NoError(t, err)
	_, err = late.Append(ctx, event.Event{Kind: event.KindNote, Text: "late"})
	require.NoError(t, err)
	_, err = early.Append(ctx, event.Event{Kind: event.KindNote, Text: "early"})
	require.ErrorIs(t, err, store.ErrConflict)

	second.Status.Events = 1
	require.NoError(t, store.UpdateBase(ctx, conv, &second))
	require.ErrorIs(t, store.StartBase(ctx, conv, &store.Base{ID: "twice"}), store.ErrConflict)
}
