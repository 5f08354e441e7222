package store_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steadyhands/steadyhands/event"
	"github.com/steadyhands/steadyhands/store"
)

var created = time.Date(2026, 3, 1, 12, 0, 0, 0, time.FixedZone("", 3600))

func baseOf(id string) store.Base { return store.Base{ID: id, Created: created} }

func newLog(t testing.TB, conv store.FileStore) *store.Log {
	require.NoError(t, store.CreateBase(t.Context(), conv, baseOf("a")))
	return openLog(t, conv)
}

func openLog(t testing.TB, conv store.FileStore) *store.Log {
	t.Helper()
	log, err := store.OpenLog(t.Context(), conv)
	require.NoError(t, err)
	return log
}

func appendTexts(t testing.TB, log *store.Log, texts ...string) {
	t.Helper()
	for _, text := range texts {
		_, err := log.Append(t.Context(), event.Event{Kind: event.KindMessage, Text: text})
		require.NoError(t, err)
	}
}

func texts(t testing.TB, conv store.FileStore) (all []string) {
	t.Helper()
	log := openLog(t, conv)
	events, err := log.Read(t.Context(), 0, log.Len())
	require.NoError(t, err)
	for _, e := range events {
		all = append(all, e.Text)
	}
	return all
}

// longConversation lays out the files by itself, which is quick and pins the documented layout.
func longConversation(t testing.TB, count int) store.FileStore {
	dir := t.TempDir()
	require.NoError(t, os.Mkdir(filepath.Join(dir, "messages"), 0o700))
	for i := range count {
		before := created.Add(time.Duration(i) * time.Second).UTC()
		line, err := json.Marshal(event.Event{ID: i, Time: before.Add(time.Second), Text: strings.Repeat("word ", 200)})
		require.NoError(t, err)
		name := fmt.Sprintf("%04d-%s.jsonl", i, before.Format("20060102T150405"))
		require.NoError(t, os.WriteFile(filepath.Join(dir, "messages", name), append(line, '\n'), 0o600))
	}
	conv := store.NewLocal(dir)
	require.NoError(t, store.CreateBase(t.Context(), conv, baseOf("a")))
	return conv
}

// spy counts reads and listings, and lets a test replace Create.
type spy struct {
	store.FileStore
	reads, lists atomic.Int64
	create       func(ctx context.Context, key string, data []byte) error
}

func (s *spy) Read(ctx context.Context, key string) ([]byte, error) {
	s.reads.Add(1)
	return s.FileStore.Read(ctx, key)
}

func (s *spy) List(ctx context.Context, prefix string) ([]store.Entry, error) {
	s.lists.Add(1)
	return s.FileStore.List(ctx, prefix)
}

func (s *spy) Create(ctx context.Context, key string, data []byte) error {
	if s.create != nil {
		return s.create(ctx, key, data)
	}
	return s.FileStore.Create(ctx, key, data)
}

func testLog(t *testing.T, conv store.FileStore) {
	ctx := t.Context()
	_, err := store.OpenLog(ctx, conv)
	require.ErrorIs(t, err, fs.ErrNotExist)
	writer, watched := newLog(t, conv), &spy{FileStore: conv}
	follower := openLog(t, watched)

	first, err := writer.Append(ctx, event.Event{Text: "a\n<b>", Time: created.Add(time.Minute)})
	require.NoError(t, err)
	second, err := writer.Append(ctx, event.Event{Text: "c"})
	require.NoError(t, err)
	assert.Equal(t, `{"id":0,"time":"2026-03-01T11:01:00Z","kind":"","text":"a\n<b>"}`+"\n", read(t, conv, "messages/0000-20260301T110000.jsonl"))
	assert.Contains(t, read(t, conv, "messages/0001-20260301T110100.jsonl"), `"text":"c"`)

	_, err = follower.Append(ctx, event.Event{Text: "a\n<b>"})
	require.ErrorIs(t, err, store.ErrConflict)
	news, err := follower.Refresh(ctx)
	require.NoError(t, err)
	assert.Equal(t, []event.Event{first, second}, news)

	watched.reads.Store(0)
	news, err = follower.Refresh(ctx)
	require.NoError(t, err)
	assert.Empty(t, news)
	assert.EqualValues(t, 1, watched.reads.Load())
	_, err = follower.Read(ctx, 1, 3)
	assert.ErrorIs(t, err, fs.ErrInvalid)
}

func testRacingLogs(t *testing.T, conv store.FileStore) {
	newLog(t, conv)
	var want []string
	var writers sync.WaitGroup
	for writer := range 3 {
		own := strings.Fields(fmt.Sprintf("%[1]da %[1]db", writer))
		want = append(want, own...)
		writers.Go(func() {
			log, err := store.OpenLog(t.Context(), conv)
			for err == nil && len(own) > 0 {
				if _, err = log.Append(t.Context(), event.Event{Text: own[0]}); errors.Is(err, store.ErrConflict) {
					_, err = log.Refresh(t.Context())
				} else {
					own = own[1:]
				}
			}
			assert.NoError(t, err)
		})
	}
	writers.Wait()
	assert.ElementsMatch(t, want, texts(t, conv))
}

func testLostAnswer(t *testing.T, conv store.FileStore) {
	flaky := &spy{FileStore: conv}
	log := newLog(t, flaky)
	flaky.create = func(ctx context.Context, key string, data []byte) error {
		_ = conv.Create(ctx, key, data)
		return errors.New("connection reset")
	}
	for range 2 {
		_, err := log.Append(t.Context(), event.Event{Kind: event.KindMessage, Text: "once"})
		require.ErrorContains(t, err, "connection reset")
	}
	flaky.create = nil
	_, err := log.Append(t.Context(), event.Event{Text: "another"})
	require.ErrorIs(t, err, store.ErrConflict)
	appendTexts(t, log, "once", "next")
	assert.Equal(t, []string{"once", "next"}, texts(t, conv))
}

func testDamagedMessages(t *testing.T, conv store.FileStore) {
	ctx := t.Context()
	appendTexts(t, newLog(t, conv), "a", "b", "c")
	base := baseOf("a")
	base.Status.Events = 3
	require.NoError(t, store.StartBase(ctx, conv, &base))
	messages, err := conv.List(ctx, "messages")
	require.NoError(t, err)
	require.NoError(t, conv.Create(ctx, "messages/.DS_Store", nil))
	for _, message := range messages {
		whole := []byte(read(t, conv, message.Key))
		for _, content := range [][]byte{nil, {}, whole[:len(whole)/2], []byte(`{"id":7}`)} {
			if content == nil {
				require.NoError(t, conv.Delete(ctx, message.Key))
			} else {
				require.NoError(t, conv.Replace(ctx, message.Key, content))
			}
			log, err := store.OpenLog(ctx, conv)
			if err == nil {
				_, err = log.Read(ctx, 0, log.Len())
			}
			var damage *store.DamageError
			require.ErrorAs(t, err, &damage)
			assert.Equal(t, store.Locate(conv, message.Key), damage.File)
			assert.NotErrorIs(t, err, fs.ErrNotExist)
		}
		require.NoError(t, conv.Replace(ctx, message.Key, whole))
		assert.Equal(t, []string{"a", "b", "c"}, texts(t, conv))
	}

	require.NoError(t, conv.Create(ctx, "messages/0001-20000101T000000.jsonl", nil))
	_, err = store.OpenLog(ctx, conv)
	assert.ErrorContains(t, err, "has the same number as")
}

func testBases(t *testing.T, files store.FileStore) {
	ctx := t.Context()
	require.NoError(t, store.CreateBase(ctx, store.Conversation(files, "a"), baseOf("a")))
	require.ErrorIs(t, store.CreateBase(ctx, store.Conversation(files, "a"), baseOf("a")), fs.ErrExist)
	for id, content := range map[string]string{"cut": `{"format":1,"i`, "newer": `{"format":2,"id":7}`, "foreign": `{}`} {
		require.NoError(t, store.Conversation(files, id).Create(ctx, "base_state.json", []byte(content)))
	}
	require.NoError(t, store.Conversation(files, "unborn").Create(ctx, "messages/x", nil))

	bases, err := store.ListBases(ctx, files)
	require.Len(t, bases, 1)
	assert.Equal(t, "a", bases[0].ID)
	require.ErrorAs(t, err, new(*store.DamageError))
	assert.ErrorContains(t, err, "cut/base_state.json is damaged")
	assert.ErrorContains(t, err, "newer/base_state.json has format version 2")
	assert.ErrorContains(t, err, "foreign/base_state.json has no format version")
	assert.NotContains(t, err.Error(), "unborn")
}

func TestNumbersPast9999(t *testing.T) {
	conv := longConversation(t, 9999)
	appendTexts(t, openLog(t, conv), "9999", "10000", "10001")
	assert.Equal(t, []string{"9999", "10000", "10001"}, texts(t, conv)[9999:])
}

func TestEventSizeLimit(t *testing.T) {
	log := newLog(t, store.NewLocal(t.TempDir()))
	_, err := log.Append(t.Context(), event.Event{Text: strings.Repeat("x", store.MaxEventSize)})
	require.ErrorIs(t, err, store.ErrTooLarge)
	assert.Zero(t, log.Len())
}
