package client

import (
	"context"
	"errors"
	"fmt"
	"io/fs"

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
	if err := checkpoint.Mirror(ctx, c.Files(id), to, events-1); err != nil {
		return err
	}
	return store.Copy(ctx, c.Files(id), to, events, base)
}

// Holds reports whether the conversation id is the saved one, or has gone on from it.
func (c *Client) Holds(ctx context.Context, id string, saved store.FileStore) bool {
	theirs, err := store.OpenLog(ctx, saved)
	if err != nil {
		return false
	}
	ours, err := c.Log(ctx, id)
	if err != nil {
		return false
	}
	length := theirs.Len()
	want, errTheirs := theirs.Read(ctx, length-1, length)
	got, errOurs := ours.Read(ctx, length-1, length)
	return errTheirs == nil && errOurs == nil && want[0].Time.Equal(got[0].Time) && want[0].Text == got[0].Text
}
