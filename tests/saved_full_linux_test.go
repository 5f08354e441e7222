package tests

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/steadyhands/steadyhands/llm/llmtest"
	"github.com/steadyhands/steadyhands/tests/rig"
)

func TestAFullDiskIsNamedAndOutlasted(t *testing.T) {
	const size = 1 << 20
	disk := t.TempDir()
	if err := syscall.Mount("tmpfs", disk, "tmpfs", 0, "size=1m"); err != nil {
		t.Skipf("this account cannot mount a small disk: %v", err)
	}
	t.Cleanup(func() { require.NoError(t, syscall.Unmount(disk, syscall.MNT_DETACH)) })
	hold := make(chan struct{})
	write := llmtest.Bash("echo once >> tally")
	write.Hold = hold
	u := rig.New(t, llmtest.Replies(write, llmtest.Finish("Done.")))
	u.Env["STEADY_STORE_URL"] = filepath.Join(disk, "store")
	run := u.Start("run", "--id", "squeezed", "count")
	rig.Until(t, "the model to be asked", func() bool { return u.Model.Count() == 1 })
	filler := filepath.Join(disk, "filler")
	require.ErrorIs(t, os.WriteFile(filler, make([]byte, size), 0o600), syscall.ENOSPC)
	close(hold)

	rig.Until(t, "the cause to be shown", func() bool { return strings.Contains(run.Output(), "the disk is full") })
	require.Contains(t, u.Status("squeezed").Reason, filepath.Join(disk, "store", "conversations", "squeezed"))
	late := u.For(t, llmtest.Replies(llmtest.Finish("Begun."))).Start("run", "--id", "late", "count")
	rig.Until(t, "a new conversation to name its file", func() bool {
		return strings.Contains(late.Output(), filepath.Join(disk, "store", "conversations", "late"))
	})
	require.NoError(t, os.Remove(filler))

	require.Equal(t, "Done.\n", run.Wait().Stdout)
	require.Equal(t, "Begun.\n", late.Wait().Stdout)
	require.Equal(t, "once\n", u.Read("tally"))
	require.Equal(t, 2, u.Model.Count())
}
