package activities

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"runtime/debug"
	"time"
)

const (
	// tidyInterval is also how long the sandbox of a terminated workflow may go on.
	tidyInterval = 3 * time.Second
	// sessionLife is how long an unused conversation stays in memory.
	sessionLife = 20 * time.Second
)

// Tidy frees what waiting conversations hold, and stops the sandboxes of those that are gone, until ctx is done.
func (a *Activities) Tidy(ctx context.Context) {
	for {
		if a.dropSessions() {
			debug.FreeOSMemory() // an idle process would keep its garbage for minutes
		}
		if err := a.Host.Tidy(ctx, a.wantsSandbox, a.mcp.Release); err != nil && ctx.Err() == nil {
			a.Logger.Debug("The sandboxes were not swept.", "error", err)
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(tidyInterval):
		}
	}
}

// dropSessions forgets the conversations that have long been unused, and reports whether the last has just gone.
func (a *Activities) dropSessions() bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	before := len(a.sessions)
	maps.DeleteFunc(a.sessions, func(_ string, s *session) bool { return s.users == 0 && time.Since(s.used) > sessionLife })
	return before > 0 && len(a.sessions) == 0
}

// wantsSandbox reports whether a conversation is open, and has not moved to another host.
func (a *Activities) wantsSandbox(ctx context.Context, id string) (bool, error) {
	a.mu.Lock()
	s := a.sessions[id]
	atWork := s != nil && (s.users > 0 || time.Since(s.used) < tidyInterval)
	a.mu.Unlock()
	if atWork {
		return true, nil
	}
	if open, err := a.isOpen(ctx, id); !open {
		return false, err
	}
	owner, err := a.ownerOf(ctx, id)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return owner == "" || owner == a.Host.ID(), err
}
