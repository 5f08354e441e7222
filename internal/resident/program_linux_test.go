package resident

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func mappedKilobytes(t *testing.T) int {
	status, err := os.ReadFile("/proc/self/smaps_rollup")
	require.NoError(t, err)
	var resident, anonymous int
	for line := range strings.Lines(string(status)) {
		_, _ = fmt.Sscanf(line, "Rss: %d", &resident)
		_, _ = fmt.Sscanf(line, "Anonymous: %d", &anonymous)
	}
	return resident - anonymous
}

var written = []int{1}

func TestUnmappingFreesTheProgramAndKeepsItsData(t *testing.T) {
	written[0] = 2
	before := mappedKilobytes(t)
	unmapProgram()
	require.Less(t, mappedKilobytes(t), before)
	require.Equal(t, 2, written[0])
}
