package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/steadyhands/steadyhands/event"
	"github.com/steadyhands/steadyhands/host"
	"github.com/steadyhands/steadyhands/store"
)

func gcCommand(s *session) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "gc",
		Short: "Show what conversations hold, and free the old ones",
		Long: `Show what each conversation holds, and remove those that ended long ago, as rm would. An open
conversation is never removed, nor without --force one whose copy has work that is not applied.
The folders of the Go SDK's conversations, and sandboxes whose conversation is gone, go too.`,
		Example: `  steady gc --dry-run
  steady gc --older-than 7d`,
		Args: takes(),
	}
	olderThan := cmd.Flags().String("older-than", "30d", "remove what ended longer ago than this `AGE`, such as 7d, 12h or 0")
	force := cmd.Flags().BoolP("force", "f", false, "discard work that is not applied")
	dryRun := dryRunFlag(cmd)
	s.jsonFlag(cmd)
	cmd.RunE = s.does(func(ctx context.Context, _ []string) error {
		age, err := parseAge(*olderThan)
		if err != nil {
			return err
		}
		if err := s.connect(ctx); err != nil {
			return err
		}
		result := holdings{Conversations: []holding{}, DryRun: *dryRun}
		err = s.collect(ctx, gcPolicy{before: time.Now().Add(-age), force: *force}, &result)
		return errors.Join(err, s.print(result))
	})
	return cmd
}

func parseAge(text string) (time.Duration, error) {
	age, err := time.ParseDuration(text)
	if days, ok := strings.CutSuffix(text, "d"); ok {
		var n uint64
		n, err = strconv.ParseUint(days, 10, 16)
		age = time.Duration(n) * 24 * time.Hour
	}
	if err != nil || age < 0 {
		return 0, usagef("--older-than is %q; give an age such as 30d or 12h", text)
	}
	return age, nil
}

type gcPolicy struct {
	before time.Time
	force  bool
}

func (s *session) collect(ctx context.Context, policy gcPolicy, result *holdings) error {
	// The host is read before the store, so that a conversation which starts meanwhile is not taken for an orphan.
	h, err := s.housekeeper(ctx)
	if err != nil {
		return err
	}
	all, unread := s.client.List(ctx)
	if all == nil {
		return unread
	}
	for _, status := range all {
		h.learn(status)
	}
	errs := []error{unread}
	for _, status := range all {
		if status.Parent != "" {
			continue
		}
		held, err := h.measure(ctx, status.ID, status.State)
		if err == nil {
			held.Kept = policy.whyKeep(status, func() bool { return h.hasUnappliedWork(ctx, status.ID) })
			err = h.settle(ctx, held, result)
		}
		errs = append(errs, err)
	}
	if unread == nil {
		errs = append(errs, h.collectOrphans(ctx, all, policy, result))
	}
	return errors.Join(errs...)
}

func (policy gcPolicy) whyKeep(status event.Status, hasUnappliedWork func() bool) string {
	switch {
	case !status.State.Ended():
		return "open"
	case status.Updated.After(policy.before) || status.Started.After(policy.before):
		return "recent"
	case !policy.force && hasUnappliedWork():
		return keptUnapplied
	}
	return ""
}

// collectOrphans removes what this machine holds for conversations that are not in the store.
func (h *housekeeper) collectOrphans(ctx context.Context, all []event.Status, policy gcPolicy, result *holdings) error {
	known := make([]string, len(all))
	for i, status := range all {
		known[i] = event.SafeName(status.ID)
	}
	var errs []error
	for _, name := range h.hosted {
		// The host finds state by id, and a name that had to be made safe no longer tells its id.
		if slices.Contains(known, name) || event.SafeName(name) != name {
			continue
		}
		held := holding{ID: name, Bytes: h.host.Held(name), onHost: true}
		if !policy.force && h.hasUnappliedWork(ctx, name) {
			held.Kept = fmt.Sprintf("not in the store, but has files in %s", h.host.Workspace(name))
		}
		errs = append(errs, h.settle(ctx, held, result))
	}
	for _, guest := range host.Guests(h.cfg.Home) {
		if i := slices.Index(known, guest.Name()); i < 0 || !h.ranIn(ctx, all[i].ID, guest) {
			errs = append(errs, h.settle(ctx, judgeGuest(ctx, guest, policy), result))
		}
	}
	return errors.Join(errs...)
}

// judgeGuest measures the folder that a program of the SDK has left, and says what keeps it.
func judgeGuest(ctx context.Context, guest host.Guest, policy gcPolicy) holding {
	held := holding{ID: guest.Name(), Bytes: guest.Held(), guest: &guest}
	leave, err := guest.Occupy()
	if err != nil {
		held.Kept = err.Error()
		return held
	}
	_ = leave()
	files := store.NewLocal(guest.Store())
	bases, _ := store.ListBases(ctx, files) // a damaged one counts as missing
	if i := slices.IndexFunc(bases, func(base store.Base) bool { return base.Status.Parent == "" }); i >= 0 {
		status := bases[i].Status
		held.ID, held.State = status.ID, status.State
		held.Kept = policy.whyKeep(status, func() bool { return unappliedWork(ctx, store.Conversation(files, status.ID), status.Workspace) })
	} else if !policy.force {
		held.Kept = "a program may have it in another store; see " + guest.Dir
	}
	return held
}
