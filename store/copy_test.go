package store_test

import (
	"context"
	"errors"
	"io/fs"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steadyhands/steadyhands/store"
)

func testCopy(t *testing.T, files store.FileStore) {
	ctx := t.Context()
	from, to := &spy{FileStore: store.Sub(files, "from")}, &spy{FileStore: store.Sub(files, "to")}
	appendTexts(t, newLog(t, from), "a", "b", "c", "d", "e")
	fork := store.Base{ID: "fork", Created: created.Add(time.Hour)}
	fork.Status.Events = 5

	require.NoError(t, store.Copy(ctx, from, to, 3, fork))
	assert.Equal(t, []string{"a", "b", "c"}, texts(t, to))
	assert.Contains(t, read(t, to, "messages/0000-20260301T120000.jsonl"), `"text":"a"`)

	listings := from.lists.Load() + to.lists.Load()
	require.NoError(t, store.Copy(ctx, from, to, 4, fork))
	assert.Equal(t, listings, from.lists.Load()+to.lists.Load(), "a further copy lists nothing")

	require.NoError(t, store.Copy(ctx, from, to, 2, fork))
	base, err := store.ReadBase(ctx, to)
	require.NoError(t, err)
	assert.Equal(t, 4, base.Status.Events, "a late, shorter copy changes nothing")

	require.NoError(t, openLog(t, from).CopyTo(ctx, openLog(t, to), 5))
	assert.Equal(t, []string{"a", "b", "c", "d", "e"}, texts(t, to))
	assert.ErrorIs(t, store.Copy(ctx, from, to, 6, fork), fs.ErrInvalid)
}

func testCopyRefusesOthers(t *testing.T, files store.FileStore) {
	ctx := t.Context()
	from, other, diverged := store.Sub(files, "from"), store.Sub(files, "other"), store.Sub(files, "diverged")
	appendTexts(t, newLog(t, from), "a", "b", "c", "d")

	appendTexts(t, newLog(t, other), "x")
	require.ErrorIs(t, store.Copy(ctx, from, other, 4, baseOf("b")), store.ErrOccupied)
	require.ErrorIs(t, store.Copy(ctx, from, other, 4, baseOf("a")), store.ErrOccupied)
	assert.Equal(t, []string{"x"}, texts(t, other))
	require.NoError(t, other.Delete(ctx, "base_state.json"))
	require.ErrorIs(t, store.Copy(ctx, from, other, 4, baseOf("a")), store.ErrOccupied)

	require.NoError(t, store.Copy(ctx, from, diverged, 2, baseOf("a")))
	appendTexts(t, openLog(t, diverged), "its own")
	require.ErrorIs(t, store.Copy(ctx, from, diverged, 4, baseOf("a")), store.ErrOccupied)
	assert.Equal(t, []string{"a", "b", "its own"}, texts(t, diverged))
}

func testInterruptedCopy(t *testing.T, files store.FileStore) {
	from, to := store.Sub(files, "from"), &spy{FileStore: store.Sub(files, "to")}
	appendTexts(t, newLog(t, from), "a", "b", "c")
	to.create = func(ctx context.Context, key string, data []byte) error {
		if strings.Contains(key, "0001-") {
			return errors.New("outage")
		}
		return to.FileStore.Create(context.WithoutCancel(ctx), key, data)
	}
	require.ErrorContains(t, store.Copy(t.Context(), from, to, 3, baseOf("a")), "outage")
	_, err := store.ReadBase(t.Context(), to)
	require.ErrorIs(t, err, fs.ErrNotExist)

	to.create = nil
	require.NoError(t, store.Copy(t.Context(), from, to, 3, store.Base{ID: "a", Created: time.Now()}))
	assert.Equal(t, []string{"a", "b", "c"}, texts(t, to))
}
