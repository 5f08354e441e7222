package embedded

import (
	"fmt"
	"sync"
	"sync/atomic"
)

// A walSync takes commits to disk in groups. SQLite would sync each while it holds the database, so that a hundred
// conversations queue for a hundred syncs. Here the next transaction runs meanwhile, and one sync serves all that wait.
type walSync struct {
	flush   func() error
	written atomic.Int64

	mu      sync.Mutex
	synced  int64
	running chan struct{}
}

// await returns once the first count commits are on disk.
func (w *walSync) await(count int64) {
	for {
		w.mu.Lock()
		if w.synced >= count {
			w.mu.Unlock()
			return
		}
		running, leads := w.running, w.running == nil
		if leads {
			w.running = make(chan struct{})
		}
		w.mu.Unlock()
		if leads {
			w.lead()
		} else {
			<-running
		}
	}
}

func (w *walSync) lead() {
	covered := w.written.Load()
	if err := w.flush(); err != nil {
		// The kernel may have dropped the pages, so only a restart from the disk is safe. Temporal would recover from a
		// panic in this goroutine.
		go panic(fmt.Errorf("the embedded database could not be synced; check the disk: %w", err))
		select {}
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.synced = covered
	close(w.running)
	w.running = nil
}
