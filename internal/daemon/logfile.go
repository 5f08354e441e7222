package daemon

import (
	"os"
	"sync"
)

const maxLogSize = 8 << 20

// A logFile moves to PATH.1 when it is full, so that the two never hold much more than twice its limit.
type logFile struct {
	path  string
	limit int64
	mu    sync.Mutex
}

// Write never fails: a full disk must not break the pipe of the server that logs.
func (l *logFile) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if stat, err := os.Stat(l.path); err == nil && stat.Size()+int64(len(p)) > l.limit {
		_ = os.Rename(l.path, l.path+".1")
	}
	if file, err := os.OpenFile(l.path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600); err == nil {
		_, _ = file.Write(p)
		_ = file.Close()
	}
	return len(p), nil
}
