package store_test

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steadyhands/steadyhands/config"
	"github.com/steadyhands/steadyhands/event"
	"github.com/steadyhands/steadyhands/store"
)

func TestLocal(t *testing.T) { runSuite(t, store.NewLocal(t.TempDir())) }

func TestOnlyTheOwnerCanRead(t *testing.T) {
	home := t.TempDir()
	files, err := store.Open(t.Context(), &config.Config{Home: home})
	require.NoError(t, err)
	appendTexts(t, newLog(t, store.Conversation(files, "a")), "one")
	require.NoError(t, store.WriteLive(t.Context(), files, "a", store.Live{}))
	require.NoError(t, filepath.Walk(filepath.Join(home, "store"), func(path string, info fs.FileInfo, err error) error {
		require.NoError(t, err)
		assert.Zero(t, info.Mode().Perm()&0o077, path)
		return nil
	}))
}

func TestFullDisk(t *testing.T) {
	dir := t.TempDir()
	if output, err := exec.Command("mount", "-t", "tmpfs", "-o", "size=256k", "tmpfs", dir).CombinedOutput(); err != nil {
		t.Skipf("needs the right to mount a small file system: %s", output)
	}
	t.Cleanup(func() { assert.NoError(t, exec.Command("umount", dir).Run()) })
	conv := store.NewLocal(dir)
	log := newLog(t, conv)
	require.NoError(t, os.WriteFile(filepath.Join(dir, "ballast"), make([]byte, 200<<10), 0o600))
	large := strings.Repeat("x", 100<<10)

	_, err := log.Append(t.Context(), event.Event{Text: large})
	require.ErrorIs(t, err, store.ErrFull)
	assert.ErrorContains(t, err, filepath.Join(dir, "messages", "0000-"))
	require.ErrorIs(t, store.StartBase(t.Context(), conv, &store.Base{Origin: large}), store.ErrFull)
	left, err := filepath.Glob(filepath.Join(dir, "*", "*"))
	require.NoError(t, err)
	assert.Empty(t, left)

	require.NoError(t, os.Remove(filepath.Join(dir, "ballast")))
	appendTexts(t, log, large)
	assert.Equal(t, []string{large}, texts(t, conv))
}

func TestKillLeavesNothingHalfWritten(t *testing.T) {
	const size = 1 << 20
	if dir := os.Getenv("STEADY_TEST_WRITE_INTO"); dir != "" {
		for i := 0; ; i++ {
			require.NoError(t, store.NewLocal(dir).Create(t.Context(), strconv.Itoa(i), make([]byte, size)))
		}
	}
	dir := t.TempDir()
	writer := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	writer.Env = append(os.Environ(), "STEADY_TEST_WRITE_INTO="+dir)
	require.NoError(t, writer.Start())
	assert.Eventually(t, func() bool {
		_, err := os.Stat(filepath.Join(dir, "3"))
		return err == nil
	}, time.Minute, time.Millisecond)
	require.NoError(t, writer.Process.Kill())
	require.Error(t, writer.Wait())

	entries, err := store.NewLocal(dir).List(t.Context(), "")
	require.NoError(t, err)
	for _, entry := range entries {
		assert.EqualValues(t, size, entry.Size, entry.Key)
	}
	if runtime.GOOS == "linux" {
		onDisk, err := os.ReadDir(dir)
		require.NoError(t, err)
		assert.Len(t, onDisk, len(entries))
	}
}
