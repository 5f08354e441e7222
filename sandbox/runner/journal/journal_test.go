package journal

import (
	"os"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestStartsOutliveTheRunner(t *testing.T) {
	dir, begun := t.TempDir(), 0
	for _, more := range []int{3, blockSize/len(digest{}) - 3, 2, 0} {
		j, err := Open(dir)
		require.NoError(t, err)
		for i := range begun {
			require.True(t, j.Begun(strconv.Itoa(i)), i)
		}
		for range more {
			require.False(t, j.Begun(strconv.Itoa(begun)))
			require.NoError(t, j.Begin(strconv.Itoa(begun)))
			begun++
		}
		require.NoError(t, j.starts.Close())
	}
}

func TestAFailedStartIsNotRemembered(t *testing.T) {
	j, err := Open(t.TempDir())
	require.NoError(t, err)
	require.NoError(t, j.starts.Close())
	require.Error(t, j.Begin("key"))
	assert.False(t, j.Begun("key"))
}

func TestATornRecordIsMissing(t *testing.T) {
	j, err := Open(t.TempDir())
	require.NoError(t, err)
	require.NoError(t, j.Put(Result, "../key", 12345))
	var got int
	require.True(t, j.Get(Result, "../key", &got))
	assert.Equal(t, 12345, got)
	require.NoError(t, os.Truncate(j.path(Result, "../key"), 12))
	assert.False(t, j.Get(Result, "../key", &got))
}
