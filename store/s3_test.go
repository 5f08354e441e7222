package store_test

import (
	"io/fs"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steadyhands/steadyhands/config"
	"github.com/steadyhands/steadyhands/event"
	"github.com/steadyhands/steadyhands/internal/testenv"
	"github.com/steadyhands/steadyhands/store"
)

func openS3(t testing.TB, server *testenv.S3Server, url string) store.FileStore {
	for name, value := range server.Env {
		t.Setenv(name, value)
	}
	location := server.Store
	location.URL = url
	files, err := store.Open(t.Context(), &config.Config{Store: location, Env: server.Env})
	require.NoError(t, err)
	return files
}

func TestS3(t *testing.T) {
	server := testenv.S3(t)
	files := openS3(t, server, server.Store.URL)
	runSuite(t, files)

	t.Run("a missing bucket is not a missing file", func(t *testing.T) {
		_, err := openS3(t, server, "s3://absent").Read(t.Context(), "key")
		require.ErrorContains(t, err, "bucket does not exist")
		assert.NotErrorIs(t, err, fs.ErrNotExist)
	})

	t.Run("an outage passes", func(t *testing.T) {
		conv := store.Conversation(files, "outage-301")
		log := newLog(t, conv)
		server.Stop()
		_, err := log.Refresh(t.Context())
		require.ErrorContains(t, err, "s3://steady/test/conversations/outage-301/messages/0000-")
		assert.NotErrorAs(t, err, new(*store.DamageError))

		server.Start()
		require.Eventually(t, func() bool {
			_, err := log.Append(t.Context(), event.Event{Text: "back"})
			return err == nil
		}, time.Minute, 100*time.Millisecond)
		events, err := log.Read(t.Context(), 0, log.Len())
		require.NoError(t, err)
		require.Len(t, events, 1)
		assert.Equal(t, "back", events[0].Text)
	})
}
