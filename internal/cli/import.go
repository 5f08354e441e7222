package cli

import (
	"context"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/steadyhands/steadyhands/checkpoint"
	"github.com/steadyhands/steadyhands/client"
	"github.com/steadyhands/steadyhands/event"
	"github.com/steadyhands/steadyhands/store"
	"github.com/steadyhands/steadyhands/workflows"
)

func importCommand(s *session) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "import DIR [MESSAGE]",
		Short: "Open a saved conversation, ours or the OpenHands SDK's",
		Long: `Open the conversation saved in DIR, a folder or s3://BUCKET/PREFIX, and print its id. It then
waits for send or resume. With a MESSAGE or --resume it goes on at once, and is followed as by run.

It works in the current folder, unless it comes from another and has checkpoints: then its files
are restored into a copy. Mounts, secrets, the kind of sandbox and the confirmation policy come
from the flags alone, never from what was saved.`,
		Example: `  steady import ./saved
  steady import ./saved --workspace ~/src/app "carry on, but keep the old API"
  steady import s3://team/steady/conversations/nightly --id nightly-2 --resume`,
		Args: takes("DIR", "[MESSAGE]"),
	}
	resume := resumeFlag(cmd)
	flags := s.addStartFlags(cmd)
	s.jsonFlag(cmd)
	cmd.RunE = s.does(func(ctx context.Context, args []string) error {
		next, err := s.sequelOf(args[1:], *resume)
		if err != nil {
			return err
		}
		return s.importSaved(ctx, flags, args[0], next)
	})
	return cmd
}

func (s *session) importSaved(ctx context.Context, flags *startFlags, location string, next sequel) error {
	settings, err := flags.resolve(s)
	if err != nil {
		return err
	}
	saved, err := s.openSaved(ctx, location)
	if err != nil {
		return err
	}
	// What a saved conversation may bring along depends on where its commands run.
	if settings.Sandbox == "" && s.cfg.Sandbox.Kind == event.SandboxLocal {
		settings.Sandbox = event.SandboxLocal
	}
	if !restoresElsewhere(ctx, saved) {
		if err := flags.orHere(&settings); err != nil {
			return err
		}
	}
	if err := s.preflight(ctx, settings, true); err != nil {
		return err
	}
	var id string
	err = s.launch(ctx, settings, func() (err error) {
		id, err = s.client.Import(ctx, flags.id, saved, settings)
		return err
	})
	if err != nil {
		return err
	}
	return s.carryOn(ctx, flags, settings, id, next)
}

func (s *session) openSaved(ctx context.Context, location string) (store.FileStore, error) {
	if !strings.Contains(location, "://") {
		return store.NewLocal(location), checkFolder("the saved conversation", location)
	}
	cfg := *s.cfg
	cfg.Store.URL = location
	return store.Open(ctx, &cfg)
}

// restoresElsewhere reports whether a saved conversation brings files of its own that are not those of this folder.
func restoresElsewhere(ctx context.Context, saved store.FileStore) bool {
	base, err := store.ReadBase(ctx, saved)
	here, _ := os.Getwd()
	if err != nil || base.Settings.Workspace == here {
		return false
	}
	marks, _ := checkpoint.Marks(ctx, saved) // the import reports those that cannot be read
	return len(marks) > 0
}

// sequel is how an imported or forked conversation goes on: with a message, by itself, or not yet.
type sequel struct {
	message string
	resume  bool
}

func resumeFlag(cmd *cobra.Command) *bool {
	return cmd.Flags().Bool("resume", false, "go on at once, without a message")
}

func (s *session) sequelOf(args []string, resume bool) (next sequel, err error) {
	if next.resume = resume; len(args) > 0 {
		next.message, err = s.readText("message", args[0])
	}
	return next, err
}

// carryOn takes a conversation that has been opened from a copy to its next step.
func (s *session) carryOn(ctx context.Context, flags *startFlags, settings event.Settings, id string, next sequel) (err error) {
	w := s.watch(id, statusOnly)
	if next == (sequel{}) && flags.detach {
		return s.accompany(ctx, flags, settings, w)
	}
	if next == (sequel{}) {
		status, err := w.follow(ctx, client.Settled)
		if err != nil {
			return err
		}
		if status.State.Ended() {
			return w.end(ctx, status)
		}
		return s.print(started{ID: id, idle: true})
	}
	w.next = s.logLength(ctx, id)
	if next.message != "" {
		err = s.client.Send(ctx, id, next.message)
	} else {
		err = s.client.Resume(ctx, id, workflows.Resumption{})
	}
	if err != nil {
		return err
	}
	return s.accompany(ctx, flags, settings, w)
}
