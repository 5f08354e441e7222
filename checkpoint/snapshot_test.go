package checkpoint_test

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steadyhands/steadyhands/checkpoint"
	"github.com/steadyhands/steadyhands/store"
)

func noise(size int) string {
	data := make([]byte, size)
	_, _ = rand.Read(data)
	return string(data)
}

func TestNoSnapshots(t *testing.T) {
	w := newWorkspace(t)
	assert.ErrorIs(t, w.tracker.Restore(ctx, 1), checkpoint.ErrNone)
	assert.ErrorIs(t, checkpoint.Diff(ctx, w.conv, checkpoint.First, checkpoint.Latest, io.Discard), checkpoint.ErrNone)
	_, err := checkpoint.Apply(ctx, w.conv, w.dir)
	assert.ErrorIs(t, err, checkpoint.ErrNone)
	marks, err := checkpoint.Marks(ctx, w.conv)
	require.NoError(t, err)
	assert.Empty(t, marks)
}

func TestAWorkspaceThatHoldsTheStoreIsRefused(t *testing.T) {
	dir := t.TempDir()
	_, err := checkpoint.Track(ctx, store.Conversation(store.NewLocal(dir+"/home/store"), "a"), dir)
	assert.ErrorIs(t, err, checkpoint.ErrHoldsStore)
}

func TestAStepStoresOnlyWhatChanged(t *testing.T) {
	w := newWorkspace(t)
	for i := range 1000 {
		w.write(fmt.Sprint("flat/", i), noise(100))
	}
	w.write("large", noise(9<<20), "text", strings.Repeat("compress me\n", 1<<18))
	w.snapshot(1)
	files, first := w.stored()
	assert.Len(t, files, 2)
	assert.Less(t, first, int64(10<<20))

	w.reopen()
	assert.False(t, w.snapshot(1))
	w.write("flat/7", "edited")
	require.NoError(t, os.Rename(w.path("large"), w.path("moved")))
	assert.True(t, w.snapshot(2))
	files, second := w.stored()
	assert.Len(t, files, 3)
	assert.Less(t, second-first, int64(1000))
	assert.True(t, assert.ObjectsAreEqual(w.state(), w.copyAt(2, t.TempDir()).state()))
}

func TestWritesThatKeepSizeAndTimeAreSeen(t *testing.T) {
	w := newWorkspace(t)
	w.write("file", "00")
	info, err := os.Stat(w.path("file"))
	require.NoError(t, err)
	for mark := range 40 {
		w.write("file", fmt.Sprintf("%02d", mark))
		require.NoError(t, os.Chtimes(w.path("file"), info.ModTime(), info.ModTime()))
		if mark%2 == 0 {
			w.reopen()
		}
		require.True(t, w.snapshot(mark))
	}
}

func TestWritesThroughAHardLinkAreSeen(t *testing.T) {
	w := newWorkspace(t)
	w.write("a/file", "one")
	w.snapshot(1)
	require.NoError(t, os.Link(w.path("a/file"), w.path("alias")))
	for mark := 2; mark <= 3; mark++ {
		w.write("alias", fmt.Sprint(mark))
		w.snapshot(mark)
		assert.Equal(t, fmt.Sprint(mark), w.copyAt(mark, t.TempDir()).read("a/file"))
	}
}

func TestAFloodOfEventsLosesNothing(t *testing.T) {
	w, neighbour := newWorkspace(t), newWorkspace(t)
	w.write("a", "", "b", "")
	w.snapshot(1)
	neighbour.snapshot(1)
	for range 10_000 {
		w.chmod("a", 0o644)
		w.chmod("b", 0o644)
	}
	neighbour.write("late", "after the queue filled")
	assert.False(t, w.snapshot(2))
	assert.True(t, neighbour.snapshot(2))
}

func TestManyTrackersAtOnce(t *testing.T) {
	var trackers sync.WaitGroup
	for i := range 200 {
		w := newWorkspace(t)
		trackers.Go(func() {
			w.snapshot(1)
			w.write("file", fmt.Sprint(i))
			assert.True(t, w.snapshot(2))
			assert.Contains(t, w.diff(1, 2), fmt.Sprintf("+%d\n", i))
		})
	}
	trackers.Wait()
}

func TestTheWorkspaceItselfIsReplaced(t *testing.T) {
	w := newWorkspace(t)
	w.write("old", "")
	w.snapshot(1)
	w.remove(".")
	w.write("new", "")
	assert.True(t, w.snapshot(2))
	w.remove(".")
	assert.False(t, w.snapshot(3))
	w.restore(checkpoint.Latest)
	assert.FileExists(t, w.path("new"))
	assert.NoFileExists(t, w.path("old"))
}

func TestFilesThatComeAndGoDuringASnapshot(t *testing.T) {
	w := newWorkspace(t)
	done := make(chan struct{})
	go func() {
		defer close(done)
		for range 300 {
			w.write("busy/deep/file", "content")
			w.remove("busy")
			w.link("busy", "nowhere")
			w.remove("busy")
		}
		w.write("busy/last", "content")
	}()
	for running := true; running; {
		select {
		case <-done:
			running = false
		default:
		}
		w.snapshot(1)
	}
	assert.Equal(t, w.state(), w.copyAt(checkpoint.Latest, t.TempDir()).state())
}

func TestTheSameMarkTwice(t *testing.T) {
	for _, reopen := range []bool{false, true} {
		w := newWorkspace(t)
		w.write("file", "agent")
		w.snapshot(1)
		assert.False(t, w.snapshot(5))
		if reopen {
			w.reopen()
		}
		w.write("file", "user")
		assert.True(t, w.snapshot(5))
		for mark, want := range map[int]string{0: "agent", 4: "agent", 5: "agent", 6: "user", checkpoint.Latest: "user"} {
			assert.Equal(t, want, w.copyAt(mark, t.TempDir()).read("file"), "mark %d", mark)
		}
		marks, err := checkpoint.Marks(ctx, w.conv)
		require.NoError(t, err)
		assert.Equal(t, []int{1, 5}, marks)
	}
}

func TestClosingDoesNotReviveARemovedConversation(t *testing.T) {
	w := newWorkspace(t)
	w.snapshot(1)
	w.snapshot(2)
	require.NoError(t, w.conv.Delete(ctx, ""))
	w.close()
	files, _ := w.stored()
	assert.Empty(t, files)
}

func TestWhatCannotBeKeptIsReportedAndLeftAlone(t *testing.T) {
	w := newWorkspace(t)
	w.write("grows", "small")
	w.snapshot(1)
	require.NoError(t, syscall.Mkfifo(w.path("fifo"), 0o600))
	require.NoError(t, syscall.Mkfifo(w.path(".gitignore"), 0o600))
	require.NoError(t, os.Truncate(w.path("grows"), checkpoint.MaxFileSize+1))
	want := []checkpoint.Gap{{Path: "grows", Reason: "larger than 64 MiB"}}
	if os.Getuid() != 0 {
		w.write("locked", "secret")
		w.chmod("locked", 0)
		want = append(want, checkpoint.Gap{Path: "locked", Reason: "unreadable"})
	}
	assert.True(t, w.snapshot(2))
	gaps, err := checkpoint.Gaps(ctx, w.conv, 1, 2, checkpoint.Latest)
	require.NoError(t, err)
	assert.Equal(t, want, gaps)
	assert.Contains(t, w.diff(1, 2), "Not shown: grows is larger than 64 MiB\n")
	assert.NotContains(t, w.diff(1, 2), "deleted")

	w.restore(1)
	info, err := os.Stat(w.path("grows"))
	require.NoError(t, err)
	assert.EqualValues(t, checkpoint.MaxFileSize+1, info.Size())
	assert.FileExists(t, w.path("fifo"))
}

// failing is a store whose next Create reports an outage, before or after it has written.
type failing struct {
	store.FileStore
	armed, writes bool
}

func (f *failing) Create(ctx context.Context, key string, data []byte) (err error) {
	if !f.armed || f.writes {
		err = f.FileStore.Create(ctx, key, data)
	}
	if f.armed {
		f.armed, err = false, errors.New("outage")
	}
	return err
}

func TestAFailedSnapshotCanBeRepeated(t *testing.T) {
	for _, writes := range []bool{false, true} {
		conv := &failing{FileStore: store.NewLocal(t.TempDir()), writes: writes}
		w := track(t, conv, t.TempDir())
		w.snapshot(1)
		w.write("file", "content")
		conv.armed = true
		_, err := w.tracker.Snapshot(ctx, 2)
		require.ErrorContains(t, err, "outage")
		w.snapshot(2)
		assert.Equal(t, w.state(), w.copyAt(2, t.TempDir()).state())
		w.close()
	}
}

func TestAHostThatReturnsCannotBuryLaterWork(t *testing.T) {
	on := func(host string, conv store.FileStore, dir string) *workspace {
		tracker, err := checkpoint.TrackAs(ctx, checkpoint.Writer{Host: host, Conversation: "moved"}, conv, dir)
		require.NoError(t, err)
		w := &workspace{folder{t, dir}, conv, tracker}
		t.Cleanup(w.close)
		return w
	}
	for _, landsFirst := range []bool{false, true} {
		old := on("a", store.NewLocal(t.TempDir()), t.TempDir())
		old.write("file", "saved")
		old.snapshot(1)
		successor := on("b", old.conv, t.TempDir())
		successor.restore(checkpoint.Latest)
		if landsFirst {
			old.write("file", "late")
			old.snapshot(3)
		}
		assert.Equal(t, landsFirst, successor.snapshot(9))

		old.write("file", "too late")
		restarted := on("a", old.conv, old.dir)
		for _, returned := range []*workspace{old, old, restarted} {
			_, err := returned.tracker.Snapshot(ctx, 5)
			require.ErrorIs(t, err, checkpoint.ErrSuperseded)
		}
		assert.Equal(t, "saved", old.copyAt(checkpoint.Latest, t.TempDir()).read("file"))

		// The new host may date a snapshot back, and the old one may get the conversation again.
		successor.write("file", "new host")
		successor.snapshot(4)
		restarted.restore(checkpoint.Latest)
		assert.Equal(t, "new host", restarted.read("file"))
		assert.False(t, restarted.snapshot(12))
	}
}

func TestDamageNamesTheFile(t *testing.T) {
	const key = "checkpoints/snapshots/00000000"
	w := newWorkspace(t)
	w.write("file", noise(100))
	w.snapshot(1)
	w.write("other", "")
	w.snapshot(2)
	whole, err := w.conv.Read(ctx, key)
	require.NoError(t, err)
	last := len(whole) - 1
	w.remove("file")
	for _, content := range []string{"", string(whole[:last]), string(whole[:last]) + "\x02", "12345678" + string(whole[8:])} {
		require.NoError(t, w.conv.Replace(ctx, key, []byte(content)))
		var damage *store.DamageError
		require.ErrorAs(t, w.tracker.Restore(ctx, 2), &damage)
		assert.Equal(t, store.Locate(w.conv, key), damage.File)
	}
	require.NoError(t, w.conv.Replace(ctx, key, whole))
	w.restore(2)
	assert.FileExists(t, w.path("file"))
}

func TestFork(t *testing.T) {
	w := newWorkspace(t)
	large := noise(9 << 20)
	w.write("large", large)
	for mark := 1; mark <= 9; mark += 2 {
		w.write("file", fmt.Sprint(mark))
		w.snapshot(mark)
	}
	fork := newWorkspace(t)
	for range 2 {
		require.NoError(t, checkpoint.Fork(ctx, w.conv, fork.conv, 6))
	}
	require.NoError(t, w.conv.Delete(ctx, ""))
	fork.restore(checkpoint.Latest)
	assert.Equal(t, "5", fork.read("file"))
	assert.True(t, large == fork.read("large"))
	fork.write("file", "forked")
	fork.snapshot(7)
	marks, err := checkpoint.Marks(ctx, fork.conv)
	require.NoError(t, err)
	assert.Equal(t, []int{1, 3, 5, 7}, marks)
}
