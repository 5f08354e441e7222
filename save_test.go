package steadyhands

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/steadyhands/steadyhands/checkpoint"
	"github.com/steadyhands/steadyhands/client"
	"github.com/steadyhands/steadyhands/config"
	"github.com/steadyhands/steadyhands/event"
	"github.com/steadyhands/steadyhands/store"
)

// countingStore counts the files that are read or listed.
type countingStore struct {
	store.FileStore
	touched atomic.Int64
}

func (s *countingStore) Read(ctx context.Context, key string) ([]byte, error) {
	s.touched.Add(1)
	return s.FileStore.Read(ctx, key)
}

func (s *countingStore) List(ctx context.Context, prefix string) ([]store.Entry, error) {
	entries, err := s.FileStore.List(ctx, prefix)
	s.touched.Add(int64(len(entries)))
	return entries, err
}

// storedConversation has a checkpoint for every tenth message. It needs no Temporal, and neither does Save.
type storedConversation struct {
	*Conversation
	t                   testing.TB
	files               *countingStore
	writer              *store.Log
	tracker             *checkpoint.Tracker
	workspace, location string
}

func savedAt(t testing.TB, messages int) *storedConversation {
	s := &storedConversation{t: t, files: &countingStore{FileStore: store.NewLocal(t.TempDir())}, workspace: t.TempDir(), location: t.TempDir()}
	s.Conversation = &Conversation{options: Options{ID: "long"}, runtime: &runtime{config: config.Default(), client: &client.Client{Store: s.files}}}
	files := s.client.Files("long")
	err := store.CreateBase(t.Context(), files, store.Base{ID: "long", Created: time.Now()})
	require.NoError(t, err)
	s.writer, err = store.OpenLog(t.Context(), files)
	require.NoError(t, err)
	s.tracker, err = checkpoint.Track(t.Context(), files, s.workspace)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, s.tracker.Close()) })
	for i := range messages {
		s.add(i%10 == 0)
	}
	require.NoError(t, s.Save(t.Context(), s.location))
	return s
}

func (s *storedConversation) add(withEdit bool) {
	e, err := s.writer.Append(s.t.Context(), Event{Kind: event.KindMessage, Text: "one more"})
	require.NoError(s.t, err)
	if withEdit {
		s.edit(e.ID)
	}
}

func (s *storedConversation) edit(mark int) {
	require.NoError(s.t, os.WriteFile(filepath.Join(s.workspace, "mark"), []byte(strconv.Itoa(mark)), 0o644))
	_, err := s.tracker.Snapshot(s.t.Context(), mark)
	require.NoError(s.t, err)
}

func TestSaveReadsNoMoreOfALongConversation(t *testing.T) {
	var touched []int64
	for _, messages := range []int{10, 200} {
		s := savedAt(t, messages)
		s.add(true)
		s.edit(messages + 5) // as if the agent had gone on while Save was at work
		s.files.touched.Store(0)

		require.NoError(t, s.Save(t.Context(), s.location))

		touched = append(touched, s.files.touched.Load())
		marks, err := checkpoint.Marks(t.Context(), store.NewLocal(s.location))
		require.NoError(t, err)
		require.Len(t, marks, messages/10+1)
		require.Equal(t, messages, marks[len(marks)-1])
	}
	require.Equal(t, touched[0], touched[1])
}

func BenchmarkSave(b *testing.B) {
	for _, messages := range []int{10, 10_000} {
		b.Run(fmt.Sprintf("one more after %d", messages), func(b *testing.B) {
			s := savedAt(b, messages)
			for b.Loop() {
				b.StopTimer()
				s.add(true)
				b.StartTimer()
				require.NoError(b, s.Save(b.Context(), s.location))
			}
		})
	}
}
