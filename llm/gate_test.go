package llm

import (
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steadyhands/steadyhands/config"
	"github.com/steadyhands/steadyhands/llm/llmtest"
)

func TestAnHoursOutageMakesAtMostFortyRequests(t *testing.T) {
	calls := 1
	for waited := time.Duration(0); waited < time.Hour; calls++ {
		waited += Backoff(calls, 0, 0)
	}
	assert.LessOrEqual(t, calls*(1+quickRetries), 40)
}

func TestBackoff(t *testing.T) {
	assert.Equal(t, 2*time.Second, Backoff(1, 0, 0))
	assert.Equal(t, 5*time.Second, Backoff(2, time.Second, 1))
	assert.Equal(t, time.Hour, Backoff(1, time.Hour, 0))
	assert.Equal(t, longestWait, Backoff(1000, 0, 0))
	assert.Equal(t, longestRetryAfter, Backoff(0, 1000*time.Hour, -1))
}

func TestAGateLetsOneProbeThrough(t *testing.T) {
	var g gate
	now, throttled := time.Now(), &Error{Class: Throttled}
	wait := func() time.Duration {
		_, wait := g.enter(now)
		return wait
	}
	first, _ := g.enter(now)
	second, _ := g.enter(now)
	lucky, _ := g.enter(now)
	first.leave(now, throttled)
	second.leave(now, throttled)
	lucky.accepted()
	lucky.leave(now, nil)
	assert.Equal(t, Backoff(1, 0, 0), wait(), "calls that were under way change nothing")

	for _, outcome := range []*Error{{Class: Down}, throttled} {
		now = now.Add(time.Minute)
		probe, _ := g.enter(now)
		require.NotNil(t, probe)
		assert.Equal(t, probeWait, wait())
		probe.leave(now, outcome)
	}
	assert.Equal(t, Backoff(2, 0, 0), wait())

	now = now.Add(time.Minute)
	probe, _ := g.enter(now)
	probe.accepted()
	assert.Zero(t, wait())
	assert.Zero(t, wait())
}

func TestAHundredCallersBackOffTogether(t *testing.T) {
	server := llmtest.New(t, llmtest.Sequence(llmtest.Throttle(time.Hour), llmtest.Say("ok")))
	request := Request{Messages: []*Message{{Role: User, Text: "Hello"}}}
	call := func(key string) error {
		m, err := Open(&config.Config{LLM: config.Model{BaseURL: server.URL, APIKey: key}}, "gated")
		if err == nil {
			_, err = m.Complete(t.Context(), request)
		}
		return err
	}
	require.Error(t, call("shared"))
	var callers sync.WaitGroup
	for range 100 {
		callers.Go(func() {
			fault := asError(call("shared"))
			assert.Equal(t, Throttled, fault.Class)
			assert.Positive(t, fault.RetryAfter)
		})
	}
	callers.Wait()
	assert.Equal(t, 1, server.Count())
	require.NoError(t, call("another"))
}
