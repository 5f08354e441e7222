package embedded

import (
	"fmt"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/client"
)

func cpuTime(b *testing.B) time.Duration {
	var usage syscall.Rusage
	require.NoError(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// BenchmarkStep measures a step of two empty activities, with one workflow at a time and with twenty.
func BenchmarkStep(b *testing.B) {
	_, c := startServer(b, b.TempDir())
	startWorker(b, c)
	for _, width := range []int{1, 20} {
		b.Run(fmt.Sprint(width), func(b *testing.B) {
			b.ReportAllocs()
			before := cpuTime(b)
			const longest = 500
			for left := b.N; left > 0; {
				var runs []client.WorkflowRun
				for i := range width {
					steps := min(longest, left/(width-i))
					runs, left = append(runs, begin(b, c, "", stepping, steps)), left-steps
				}
				for _, run := range runs {
					require.NoError(b, run.Get(b.Context(), nil))
				}
			}
			b.ReportMetric(float64(cpuTime(b)-before)/float64(b.N), "cpu-ns/op")
		})
	}
}

// BenchmarkColdStart measures the time from an empty folder to the end of the first step.
func BenchmarkColdStart(b *testing.B) {
	for b.Loop() {
		server, c := startServer(b, b.TempDir())
		w := startWorker(b, c)
		require.NoError(b, begin(b, c, "", stepping, 1).Get(b.Context(), nil))
		b.StopTimer()
		w.Stop()
		require.NoError(b, server.Close())
		b.StartTimer()
	}
}
