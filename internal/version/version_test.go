package version

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestOnlyALaterOtherBuildSupersedes(t *testing.T) {
	build := func(content string, written int64) Build {
		path := filepath.Join(t.TempDir(), "program")
		require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
		require.NoError(t, os.Chtimes(path, time.Time{}, time.Unix(written, 0)))
		b, err := Of(path)
		require.NoError(t, err)
		return b
	}
	old, copied, next := build("a", 1), build("a", 3), build("b", 2)
	require.True(t, next.Supersedes(old))
	require.False(t, old.Supersedes(next))
	require.False(t, copied.Supersedes(old))
}
