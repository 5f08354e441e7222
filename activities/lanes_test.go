package activities

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestALaneIsFreedByLeavingOrByTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l, began := newLanes(1, 2*time.Second), time.Now()
		l.enter(t.Context(), "quick")
		time.AfterFunc(time.Second, func() { l.leave("quick") })
		l.enter(t.Context(), "slow")
		assert.Equal(t, time.Second, time.Since(began))

		stopped, stop := context.WithCancel(t.Context())
		stop()
		l.enter(stopped, "stopped")
		l.leave("stopped")

		l.enter(t.Context(), "next")
		assert.Equal(t, 3*time.Second, time.Since(began), "only the lease frees the lane of one that does not leave")
		l.leave("slow")
		assert.Len(t, l.taken, 1, "a lane is freed once")
	})
}

func TestNobodyWaitsForALaneUntilTheHeartbeatTimesOut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l, began := newLanes(1, time.Hour), time.Now()
		l.enter(t.Context(), "first")
		l.enter(t.Context(), "second")
		assert.Less(t, time.Since(began), HeartbeatTimeout-2*HeartbeatInterval)
	})
}
