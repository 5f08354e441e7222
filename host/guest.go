package host

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"github.com/gofrs/flock"

	"github.com/steadyhands/steadyhands/config"
	"github.com/steadyhands/steadyhands/event"
	"github.com/steadyhands/steadyhands/sandbox"
)

// ErrOccupied means that a program is using a Guest.
var ErrOccupied = errors.New("another program has it open")

// Guest is the folder of a worker inside somebody's program, most often for one conversation. It is a home of its own.
type Guest struct {
	Dir string
}

// GuestOf returns a conversation's folder in a home, whether or not it exists.
func GuestOf(home, id string) Guest { return Guest{filepath.Join(home, "sdk", event.SafeName(id))} }

// Guests lists the folders that a home has.
func Guests(home string) (guests []Guest) {
	entries, _ := os.ReadDir(filepath.Join(home, "sdk")) // it is missing until its first use
	for _, entry := range entries {
		if entry.IsDir() {
			guests = append(guests, Guest{filepath.Join(home, "sdk", entry.Name())})
		}
	}
	return guests
}

// Name is the safe name of the conversation.
func (g Guest) Name() string { return filepath.Base(g.Dir) }

// Store is where a conversation with an embedded server is stored by default.
func (g Guest) Store() string { return filepath.Join(g.Dir, "store") }

// HostID is the id under which its worker appears in logs, or "" if it has had none.
func (g Guest) HostID() string {
	id, _ := os.ReadFile(filepath.Join(g.Dir, idFile))
	return strings.TrimSpace(string(id))
}

// Held is the folder's size in bytes.
func (g Guest) Held() int64 { return sizeOf(g.Dir) }

// Occupy makes the folder, and keeps others out until leave is called or the process ends.
func (g Guest) Occupy() (leave func() error, err error) {
	if err := os.MkdirAll(g.Dir, 0o700); err != nil {
		return nil, err
	}
	lock := flock.New(filepath.Join(g.Dir, "program.lock"))
	if locked, err := lock.TryLock(); !locked {
		return nil, cmp.Or(err, ErrOccupied)
	}
	return lock.Close, nil
}

// Remove deletes the folder and the container of conversation id, unless a program has it open.
func (g Guest) Remove(ctx context.Context, cfg *config.Config, id string) error {
	leave, err := g.Occupy()
	if err != nil {
		return err
	}
	own := *cfg
	own.Home = g.Dir
	h, err := New(ctx, &own)
	if err == nil {
		defer h.Close()
		err = h.Remove(ctx, id)
	}
	if err == nil {
		err = sandbox.RemoveAll(g.Dir)
	}
	return errors.Join(err, leave())
}
