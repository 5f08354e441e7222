// Package resident keeps a long-lived process down to the memory that it goes on using.
package resident

import (
	"runtime/debug"
	"time"
)

// startUp is longer than a short command runs, and than a server takes to start.
const startUp = 2 * time.Second

// TrimAfterStart gives back, once, what only the start needed. Setting up Temporal's packages touches most of the
// program's pages, even in a process that will only watch or supervise.
func TrimAfterStart() {
	time.AfterFunc(startUp, func() {
		debug.FreeOSMemory()
		unmapProgram()
	})
}
