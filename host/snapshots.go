package host

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"sync"

	"github.com/steadyhands/steadyhands/checkpoint"
	"github.com/steadyhands/steadyhands/store"
)

// Moment is where a conversation's log stands.
type Moment struct {
	// Latest is the number of its latest event, and LastResult that of its latest result.
	Latest, LastResult int
}

// snapshots keeps a workspace's checkpoints in step with the writes to it. A snapshot overlaps the model's next
// call, and the next write waits for it.
type snapshots struct {
	enabled   bool
	files     store.FileStore
	workspace string
	writer    checkpoint.Writer
	// marker is a file that names the write in progress, from its start until its snapshot is stored. After a crash
	// it tells half-done work, which must not be snapshotted, from finished work and the user's own changes.
	marker string

	// turn is held from the moment that a background snapshot is asked for.
	turn    sync.Mutex
	tracker *checkpoint.Tracker
	warming sync.WaitGroup
}

func (s *snapshots) inBackground(work func(context.Context) error) {
	s.turn.Lock()
	go func() {
		defer s.turn.Unlock()
		_ = work(context.Background()) // the next write takes the snapshot again, and reports the failure
	}()
}

func (s *snapshots) close() {
	s.warming.Wait()
	s.turn.Lock()
	defer s.turn.Unlock()
	if s.tracker != nil {
		_ = s.tracker.Close() // all that counts was stored by the last snapshot
		s.tracker = nil
	}
}

func (s *snapshots) track(ctx context.Context) (err error) {
	if s.tracker == nil {
		s.tracker, err = checkpoint.TrackAs(ctx, s.writer, s.files, s.workspace)
	}
	return err
}

func (s *snapshots) take(ctx context.Context, mark int) error {
	if !s.enabled {
		return nil
	}
	if err := s.track(ctx); err != nil {
		return err
	}
	if _, err := s.tracker.Snapshot(ctx, mark); err != nil {
		return err
	}
	if err := os.Remove(s.marker); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// catchUp snapshots whatever is not yet in a checkpoint.
func (s *snapshots) catchUp(ctx context.Context, at Moment) error {
	if _, err := os.Stat(s.marker); err == nil {
		return s.take(ctx, at.LastResult)
	}
	return s.take(ctx, at.Latest)
}

func (s *snapshots) beforeWrite(ctx context.Context, write string, at Moment) error {
	if !s.enabled {
		return nil
	}
	s.turn.Lock()
	defer s.turn.Unlock()
	if begun, _ := os.ReadFile(s.marker); string(begun) == write {
		return nil
	}
	if err := s.catchUp(ctx, at); err != nil {
		return err
	}
	err := os.WriteFile(s.marker, []byte(write), 0o600)
	if errors.Is(err, fs.ErrNotExist) {
		err = errors.Join(os.MkdirAll(filepath.Dir(s.marker), 0o700), os.WriteFile(s.marker, []byte(write), 0o600))
	}
	return err
}

func (s *snapshots) restore(ctx context.Context, to int, at Moment) error {
	if !s.enabled {
		return refusef("the files cannot be taken back, because run.checkpoints is off")
	}
	if err := s.beforeWrite(ctx, "rewind "+strconv.Itoa(at.Latest), at); err != nil {
		return err
	}
	s.turn.Lock()
	defer s.turn.Unlock()
	if err := s.track(ctx); err != nil {
		return err
	}
	if err := s.tracker.Restore(ctx, to); err != nil {
		return err
	}
	return s.take(ctx, at.Latest+1)
}
