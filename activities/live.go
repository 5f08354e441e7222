package activities

import (
	"bytes"
	"context"
	"io"
	"strings"
	"sync"
	"time"

	"github.com/steadyhands/steadyhands/sandbox/runner/mask"
	"github.com/steadyhands/steadyhands/store"
)

const (
	// liveInterval is how often text in progress is published. A step that ends sooner publishes nothing.
	liveInterval = 80 * time.Millisecond
	// liveBytes is how much of the text's end is published.
	liveBytes = 64 << 10
)

// liveText publishes a reply or an output while it grows. That is a courtesy to whoever watches, so failures pass
// in silence: the log gets the whole text in the end.
type liveText struct {
	publish func(text string)
	clear   func()
	masker  *mask.Masker

	// writing keeps stop from clearing before a write in progress has landed.
	writing sync.Mutex
	mu      sync.Mutex
	// masking leads to text, and holds back what may turn out to be a secret.
	masking   io.Writer
	text      bytes.Buffer
	timer     *time.Timer
	published bool
	stopped   bool
}

func (a *Activities) liveText(ctx context.Context, s *session, action int) *liveText {
	id, after := s.ref.ID, s.memory.Len()
	briefly := func(write func(context.Context) error) {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
		defer cancel()
		_ = write(ctx)
	}
	return &liveText{
		masker: s.masker,
		publish: func(text string) {
			live := store.Live{After: after, Action: action, Text: text}
			briefly(func(ctx context.Context) error { return store.WriteLive(ctx, a.Store, id, live) })
		},
		clear: func() { briefly(func(ctx context.Context) error { return store.ClearLive(ctx, a.Store, id) }) },
	}
}

func (l *liveText) add(delta string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.masking == nil {
		l.masking = l.masker.Writer(&l.text)
	}
	_, _ = io.WriteString(l.masking, delta) // a buffer takes everything
	if l.text.Len() > 2*liveBytes {
		l.text.Next(l.text.Len() - liveBytes)
	}
	if l.timer == nil && !l.stopped {
		l.timer = time.AfterFunc(liveInterval, l.flush)
	}
}

func (l *liveText) set(text string) {
	l.mu.Lock()
	l.text.Reset()
	l.masking = nil
	l.mu.Unlock()
	l.add(text)
}

func (l *liveText) flush() {
	l.writing.Lock()
	defer l.writing.Unlock()
	l.mu.Lock()
	text, stopped := strings.ToValidUTF8(l.text.String(), ""), l.stopped
	l.timer = nil
	l.mu.Unlock()
	if !stopped {
		l.published = true
		l.publish(text)
	}
}

func (l *liveText) stop() {
	l.mu.Lock()
	l.stopped = true
	if l.timer != nil {
		l.timer.Stop()
	}
	l.mu.Unlock()
	l.writing.Lock()
	defer l.writing.Unlock()
	if l.published {
		l.clear()
	}
}
