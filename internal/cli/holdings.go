package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/dustin/go-humanize"

	"github.com/steadyhands/steadyhands/activities"
	"github.com/steadyhands/steadyhands/checkpoint"
	"github.com/steadyhands/steadyhands/event"
	"github.com/steadyhands/steadyhands/host"
	"github.com/steadyhands/steadyhands/internal/cli/display"
	"github.com/steadyhands/steadyhands/internal/daemon"
	"github.com/steadyhands/steadyhands/store"
)

// holding is all that one conversation and its delegates take up, in the store and on this machine.
type holding struct {
	ID    string      `json:"id"`
	State event.State `json:"state,omitempty"`
	Bytes int64       `json:"bytes"`
	// Kept says why it is not removed.
	Kept    string `json:"kept,omitempty"`
	Removed bool   `json:"removed"`

	// family is the delegates, deepest first, and then the conversation itself.
	family []string
	onHost bool
	// guest is its folder, if a program of the SDK ran it. Without a family, all of it is there.
	guest *host.Guest
}

const keptUnapplied = "has work that is not applied"

// housekeeper measures and removes conversations.
type housekeeper struct {
	*session
	host *host.Host
	// hosted are the safe names that have state on this machine, and children the delegates by parent.
	hosted   []string
	children map[string][]string
}

func (s *session) housekeeper(ctx context.Context) (*housekeeper, error) {
	here, err := host.New(ctx, s.cfg)
	if err != nil {
		return nil, err
	}
	return &housekeeper{session: s, host: here, hosted: here.IDs(), children: map[string][]string{}}, nil
}

// learn notes whose delegate a conversation is.
func (h *housekeeper) learn(status event.Status) {
	if status.Parent != "" {
		h.children[status.Parent] = append(h.children[status.Parent], status.ID)
	}
}

func (h *housekeeper) family(id string) (ids []string) {
	for _, child := range h.children[id] {
		ids = append(ids, h.family(child)...)
	}
	return append(ids, id)
}

func (h *housekeeper) measure(ctx context.Context, id string, state event.State) (holding, error) {
	held := holding{ID: id, State: state, family: h.family(id), onHost: slices.Contains(h.hosted, event.SafeName(id))}
	if guest := host.GuestOf(h.cfg.Home, id); h.ranIn(ctx, id, guest) {
		held.guest, held.Bytes = &guest, guest.Held()
	}
	if held.onHost {
		held.Bytes += h.host.Held(id)
	}
	for _, member := range held.family {
		entries, err := h.client.Files(member).List(ctx, "")
		if err != nil {
			return held, err
		}
		for _, entry := range entries {
			held.Bytes += entry.Size
		}
	}
	return held, nil
}

// ranIn tells a conversation's own folder from that of a namesake in another store.
func (h *housekeeper) ranIn(ctx context.Context, id string, guest host.Guest) bool {
	owner := guest.HostID()
	if owner == "" {
		return false
	}
	events, _ := h.client.Events(ctx, id) // in doubt the folder stays
	return slices.ContainsFunc(events, func(e event.Event) bool { return e.Placement != nil && e.Placement.Host == owner })
}

// hasUnappliedWork reports whether removing a conversation would destroy changes that exist nowhere else. In doubt it would.
func (h *housekeeper) hasUnappliedWork(ctx context.Context, id string) bool {
	return unappliedWork(ctx, h.client.Files(id), h.host.Workspace(id))
}

func unappliedWork(ctx context.Context, files store.FileStore, workspace string) bool {
	if base, err := store.ReadBase(ctx, files); err == nil && (!base.Copy || base.Status.State == event.Error && base.Status.Events == 0) {
		return false
	}
	unapplied, err := checkpoint.Unapplied(ctx, files)
	if errors.Is(err, checkpoint.ErrNone) {
		entries, _ := os.ReadDir(workspace)
		return len(entries) > 0
	}
	return unapplied || err != nil
}

// remove deletes the store's part last, so that after a failure the conversation can still be found and removed.
func (h *housekeeper) remove(ctx context.Context, held holding) error {
	if held.guest != nil && held.family == nil {
		return held.guest.Remove(ctx, h.cfg, held.ID)
	}
	// It may have been resumed while others were being measured.
	open, err := activities.IsOpen(ctx, h.client.Temporal, held.ID)
	if open {
		err = errors.New("it is going on again")
	}
	if err == nil && held.guest != nil {
		err = held.guest.Remove(ctx, h.cfg, held.ID)
	}
	if err == nil && held.onHost {
		err = h.host.Remove(ctx, held.ID)
	}
	if err == nil && h.embedded {
		err = daemon.Forget(ctx, h.cfg, held.ID)
	}
	for _, id := range held.family {
		if err == nil {
			err = h.forget(ctx, id)
		}
	}
	return err
}

// holdings is the result of rm and gc.
type holdings struct {
	Conversations []holding `json:"conversations"`
	// Freed is in bytes. In a dry run it is what would be freed.
	Freed  int64 `json:"freed"`
	DryRun bool  `json:"dry_run"`
}

// settle removes a holding unless something keeps it, and adds it to the result.
func (h *housekeeper) settle(ctx context.Context, held holding, to *holdings) error {
	if held.Kept == "" {
		if !to.DryRun {
			if err := h.remove(ctx, held); err != nil {
				return fmt.Errorf("removing %s: %w", held.ID, err)
			}
			held.Removed = true
		}
		to.Freed += held.Bytes
	}
	to.Conversations = append(to.Conversations, held)
	return nil
}

func (r holdings) text(s *session) {
	rows := [][]string{s.out.Heading("ID", "STATE", "SIZE", "")}
	var kept int64
	for _, held := range r.Conversations {
		fate := "removed"
		if held.Kept != "" {
			fate, kept = s.out.Paint(display.Dim, "kept: "+held.Kept), kept+held.Bytes
		} else if r.DryRun {
			fate = "would be removed"
		}
		rows = append(rows, []string{display.Line(held.ID), s.out.State(held.State), humanize.Bytes(uint64(held.Bytes)), fate})
	}
	if len(r.Conversations) > 0 {
		s.out.Table(rows)
	}
	summary := "Freed " + humanize.Bytes(uint64(r.Freed))
	if r.DryRun {
		summary = "Would free " + humanize.Bytes(uint64(r.Freed))
	}
	if kept > 0 {
		summary += ", keeping " + humanize.Bytes(uint64(kept))
	}
	s.notef("%s.", summary)
}
