package store_test

import (
	"bytes"
	"fmt"
	"io"
	"io/fs"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/steadyhands/steadyhands/config"
	"github.com/steadyhands/steadyhands/store"
)

// suite is what every FileStore must pass. Each test gets an empty store.
var suite = map[string]func(*testing.T, store.FileStore){
	"read and write":      testReadAndWrite,
	"folders":             testFolders,
	"keys stay inside":    testKeysStayInside,
	"one winner":          testOneWinner,
	"past 1000 keys":      testManyKeys,
	"log":                 testLog,
	"racing logs":         testRacingLogs,
	"lost answer":         testLostAnswer,
	"damaged messages":    testDamagedMessages,
	"bases":               testBases,
	"late base":           testLateBase,
	"live":                testLive,
	"copy":                testCopy,
	"copy refuses others": testCopyRefusesOthers,
	"interrupted copy":    testInterruptedCopy,
}

// runSuite runs all tests at once, since SeaweedFS makes racing writers wait for seconds.
func runSuite(t *testing.T, files store.FileStore) {
	var tests sync.WaitGroup
	for name, test := range suite {
		tests.Go(func() { t.Run(name, func(t *testing.T) { test(t, store.Sub(files, name)) }) })
	}
	tests.Wait()
}

func testReadAndWrite(t *testing.T, files store.FileStore) {
	ctx := t.Context()
	_, err := files.Read(ctx, "a/b")
	require.ErrorIs(t, err, fs.ErrNotExist)
	_, err = files.ReadRange(ctx, "a/b", 0, 1)
	require.ErrorIs(t, err, fs.ErrNotExist)

	require.NoError(t, files.Create(ctx, "a/b", []byte("first")))
	require.ErrorIs(t, files.Create(ctx, "a/b", []byte("second")), fs.ErrExist)
	assert.Equal(t, "first", read(t, files, "a/b"))
	require.NoError(t, files.Replace(ctx, "a/b", []byte("0123456789")))
	part, err := files.ReadRange(ctx, "a/b", 2, 3)
	require.NoError(t, err)
	assert.Equal(t, "234", string(part))
	for _, offset := range []int64{8, 20} {
		_, err = files.ReadRange(ctx, "a/b", offset, 3)
		require.ErrorIs(t, err, io.ErrUnexpectedEOF)
	}

	require.NoError(t, files.Create(ctx, "empty é +%.txt", nil))
	assert.Empty(t, read(t, files, "empty é +%.txt"))

	multipart := bytes.Repeat([]byte("x"), 17<<20)
	require.NoError(t, files.Create(ctx, "large", multipart))
	require.ErrorIs(t, files.Create(ctx, "large", multipart[1:]), fs.ErrExist)
	assert.Equal(t, len(multipart), len(read(t, files, "large")))
}

func testFolders(t *testing.T, files store.FileStore) {
	ctx := t.Context()
	for _, key := range []string{"a/1", "a/deep/2", "ab/3", "top"} {
		require.NoError(t, files.Create(ctx, key, []byte(key)))
	}
	for _, prefix := range []string{"a", "a/"} {
		entries, err := files.List(ctx, prefix)
		require.NoError(t, err)
		assert.Equal(t, []store.Entry{{Key: "a/1", Size: 3}, {Key: "a/deep/2", Size: 8}}, entries)
	}
	names, err := files.Folders(ctx, "")
	require.NoError(t, err)
	assert.Equal(t, []string{"a", "ab"}, names)

	for _, prefix := range []string{"a", "top", "nothing"} {
		require.NoError(t, files.Delete(ctx, prefix))
	}
	entries, err := files.List(ctx, "")
	require.NoError(t, err)
	assert.Equal(t, []store.Entry{{Key: "ab/3", Size: 4}}, entries)
}

func testKeysStayInside(t *testing.T, files store.FileStore) {
	for _, key := range []string{"../x", "a/../../x", "/x", "a//b", ".."} {
		assert.ErrorIs(t, files.Create(t.Context(), key, nil), fs.ErrInvalid, key)
		assert.ErrorIs(t, files.Delete(t.Context(), key), fs.ErrInvalid, key)
	}
	require.NoError(t, store.CreateBase(t.Context(), store.Conversation(files, "../x"), store.Base{ID: "../x"}))
	bases, err := store.ListBases(t.Context(), files)
	require.NoError(t, err)
	require.Len(t, bases, 1)
	assert.Equal(t, "../x", bases[0].ID)
}

func testOneWinner(t *testing.T, files store.FileStore) {
	for round := range 3 {
		key := fmt.Sprintf("%d/prize", round)
		var wins, winner atomic.Int64
		var racers sync.WaitGroup
		for racer := range 4 {
			racers.Go(func() {
				if err := files.Create(t.Context(), key, []byte(strconv.Itoa(racer))); err != nil {
					assert.ErrorIs(t, err, fs.ErrExist)
					return
				}
				wins.Add(1)
				winner.Store(int64(racer))
			})
		}
		racers.Wait()
		require.EqualValues(t, 1, wins.Load())
		assert.Equal(t, fmt.Sprint(winner.Load()), read(t, files, key))
	}
}

func testManyKeys(t *testing.T, files store.FileStore) {
	const count = 1050
	var writers errgroup.Group
	writers.SetLimit(16)
	for i := range count {
		writers.Go(func() error { return files.Create(t.Context(), fmt.Sprintf("%04d/file", i), nil) })
	}
	require.NoError(t, writers.Wait())
	entries, err := files.List(t.Context(), "")
	require.NoError(t, err)
	require.Len(t, entries, count)
	assert.Equal(t, "1049/file", entries[count-1].Key)
	names, err := files.Folders(t.Context(), "")
	require.NoError(t, err)
	assert.Len(t, names, count)
	require.NoError(t, files.Delete(t.Context(), ""))
	entries, err = files.List(t.Context(), "")
	require.NoError(t, err)
	assert.Empty(t, entries)
}

func testLive(t *testing.T, files store.FileStore) {
	for _, text := range []string{"par", "partial"} {
		require.NoError(t, store.WriteLive(t.Context(), files, "a/b", store.Live{After: 3, Action: 2, Text: text}))
	}
	live, ok := store.ReadLive(t.Context(), files, "a/b")
	require.True(t, ok)
	assert.Equal(t, store.Live{After: 3, Action: 2, Text: "partial"}, live)
	require.NoError(t, store.ClearLive(t.Context(), files, "a/b"))
	_, ok = store.ReadLive(t.Context(), files, "a/b")
	assert.False(t, ok)
}

func TestOpenRefusesWhatIsNoStore(t *testing.T) {
	for _, url := range []string{"", "gs://bucket", "s3://", "s3://bucket/../x", "s3://bucket?region=x"} {
		_, err := store.OpenURL(t.Context(), config.Store{URL: url})
		assert.ErrorContains(t, err, "store.url", url)
	}
}

func read(t testing.TB, files store.FileStore, key string) string {
	t.Helper()
	data, err := files.Read(t.Context(), key)
	require.NoError(t, err)
	return string(data)
}
