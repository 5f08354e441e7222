package activities

import (
	"context"
	"sync"
	"time"
)

const (
	lanesPerProcessor = 6
	// laneTime is longer than a step with a quick command takes. A step that waits for anything then gives up its lane.
	laneTime = 100 * time.Millisecond
	// lanePatience ends the wait, during which there are no heartbeats, well before their timeout.
	lanePatience = HeartbeatTimeout / 3
)

// lanes let only a few conversations at a time go from a stored reply to their next request. A crowd that shared the
// processors evenly would all finish late and together, and come back from the model as a larger crowd.
type lanes struct {
	taken chan struct{}
	lease time.Duration
	// leaving holds, by conversation, the function that frees its lane.
	leaving sync.Map
}

func newLanes(count int, lease time.Duration) *lanes {
	return &lanes{taken: make(chan struct{}, count), lease: lease}
}

// enter waits for a lane, first come first served. Nil lanes have room for all.
func (l *lanes) enter(ctx context.Context, id string) {
	if l == nil {
		return
	}
	select {
	case l.taken <- struct{}{}:
	case <-ctx.Done():
		return
	case <-time.After(lanePatience):
		return
	}
	free := new(sync.OnceFunc(func() { <-l.taken }))
	l.leaving.Store(id, free)
	time.AfterFunc(l.lease, func() {
		(*free)()
		l.leaving.CompareAndDelete(id, free)
	})
}

// leave frees the conversation's lane, if it has one.
func (l *lanes) leave(id string) {
	if l == nil {
		return
	}
	if free, ok := l.leaving.LoadAndDelete(id); ok {
		(*free.(*func()))()
	}
}
