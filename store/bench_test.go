package store_test

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/steadyhands/steadyhands/internal/testenv"
	"github.com/steadyhands/steadyhands/store"
)

func BenchmarkAppend(b *testing.B) {
	log, text := newLog(b, store.NewLocal(b.TempDir())), strings.Repeat("word ", 200)
	for b.Loop() {
		appendTexts(b, log, text)
	}
}

func BenchmarkSaveOneMore(b *testing.B) {
	for _, count := range []int{10, 10_000} {
		b.Run(fmt.Sprintf("after %d", count), func(b *testing.B) {
			from, to := longConversation(b, count), store.NewLocal(b.TempDir())
			log := openLog(b, from)
			require.NoError(b, store.Copy(b.Context(), from, to, count, baseOf("a")))
			for b.Loop() {
				appendTexts(b, log, "one more")
				require.NoError(b, store.Copy(b.Context(), from, to, log.Len(), baseOf("a")))
			}
		})
	}
}

func BenchmarkLoad10000(b *testing.B) {
	conv := longConversation(b, 10_000)
	for b.Loop() {
		require.Len(b, texts(b, conv), 10_000)
	}
}

func BenchmarkLoad1000FromS3(b *testing.B) {
	server := testenv.S3(b)
	conv := openS3(b, server, server.Store.URL)
	require.NoError(b, store.Copy(b.Context(), longConversation(b, 1000), conv, 1000, baseOf("a")))
	for b.Loop() {
		require.Len(b, texts(b, conv), 1000)
	}
}

func BenchmarkListBases1000(b *testing.B) {
	files := store.NewLocal(b.TempDir())
	for i := range 1000 {
		id := strconv.Itoa(i)
		require.NoError(b, store.CreateBase(b.Context(), store.Conversation(files, id), baseOf(id)))
	}
	for b.Loop() {
		bases, err := store.ListBases(b.Context(), files)
		require.NoError(b, err)
		require.Len(b, bases, 1000)
	}
}
