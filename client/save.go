package client

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"reflect"

	"github.com/steadyhands/steadyhands/activities"
	"github.com/steadyhands/steadyhands/checkpoint"
	"github.com/steadyhands/steadyhands/store"
)

// Save brings a folder or prefix up to date with a conversation's first events and their checkpoints, which is all
// that Import needs. It costs as much as is new, and needs no Temporal.
func (c *Client) Save(ctx context.Context, id string, events int, to store.FileStore) error {
	base, err := c.Base(ctx, id)
	if err != nil {
		return err
	}
	switch held, err := store.ReadBase(ctx, to); {
	case errors.Is(err, store.ErrForeign), err == nil && (held.ID != id || !held.Created.Equal(base.Created)):
		return fmt.Errorf("saving to %s: %w", store.Locate(to, ""), store.ErrOccupied)
	case err != nil && !errors.Is(err, fs.ErrNotExist):
		return err
	}
	// The files go first, so that a save that is cut short never tells of work that it does not hold.
	if err := checkpoint.Mirror(ctx, c.Files(id), to, events); err != nil {
		return err
	}
	return store.Copy(ctx, c.Files(id), to, events, base)
}

// Holds reports whether the conversation id is the saved one, or has gone on from it.
func (c *Client) Holds(ctx context.Context, id string, saved store.FileStore) bool {
	lead, related := leadOver(ctx, c.Files(id), saved)
	return related && lead >= 0
}

// trails reports whether the conversation id has ended, and the saved one has gone on from there.
func (c *Client) trails(ctx context.Context, id string, saved store.FileStore) bool {
	if lead, related := leadOver(ctx, c.Files(id), saved); !related || lead >= 0 {
		return false
	}
	open, err := activities.IsOpen(ctx, c.Temporal, id)
	return err == nil && !open
}

// leadOver returns by how many events one log is longer than another, and whether the shorter is its beginning.
func leadOver(ctx context.Context, one, another store.FileStore) (lead int, related bool) {
	ours, err := store.OpenLog(ctx, one)
	if err != nil {
		return 0, false
	}
	theirs, err := store.OpenLog(ctx, another)
	if err != nil {
		return 0, false
	}
	shared := min(ours.Len(), theirs.Len())
	a, errOurs := ours.Read(ctx, shared-1, shared)
	b, errTheirs := theirs.Read(ctx, shared-1, shared)
	return ours.Len() - theirs.Len(), errOurs == nil && errTheirs == nil && reflect.DeepEqual(a, b)
}
