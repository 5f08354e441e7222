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
	require.NoError(t, store.WriteBase(ctx, conv, late))
	current := late
	current.Status = event.Status{State: event.Finished, Events: 9}
	require.NoError(t, store.UpdateBase(ctx, conv, &current))

	require.ErrorIs(t, store.UpdateBase(ctx, conv, &late), store.ErrConflict)
	require.ErrorIs(t, store.WriteBase(ctx, conv, store.Base{ID: "a", Created: late.Created.Add(-time.Minute)}), store.ErrConflict)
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
