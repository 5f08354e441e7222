package cli

import (
	"context"
	"fmt"
	"slices"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/steadyhands/steadyhands/checkpoint"
	"github.com/steadyhands/steadyhands/event"
)

func rewindCommand(s *session) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "rewind ID EVENT",
		Short: "Take the files and the conversation back to just after an event",
		Long: `Take the files and the conversation back to just after an event, as logs numbers them. The
conversation then waits for a message. Later changes, yours too, are saved first, so a rewind can
be undone. Ignored files, .git, the container outside the workspace and effects elsewhere stay.`,
		Example: `  steady rewind fix-login 14
  steady rewind --last 1    # as it was when the task was given`,
	}
	var to int
	cmd.Args = func(_ *cobra.Command, args []string) (err error) {
		if to, err = strconv.Atoi(args[0]); err != nil || to < 1 {
			return fmt.Errorf("EVENT is %q; give the number of an event, from 1, as logs shows them", args[0])
		}
		return nil
	}
	return s.target(cmd, needsTemporal, func(ctx context.Context, id string, _ []string) error {
		done, err := s.rewind(ctx, id, to)
		if err != nil {
			return err
		}
		return s.print(done)
	})
}

func (s *session) rewind(ctx context.Context, id string, to int) (rewound, error) {
	log, err := s.client.Log(ctx, id)
	if err != nil {
		return rewound{}, err
	}
	defer s.expectWorker()()
	if err := s.client.Rewind(ctx, id, to); err != nil {
		return rewound{}, err
	}
	fresh, err := log.Refresh(ctx)
	for _, e := range slices.Backward(fresh) {
		if e.Kind == event.KindRewind {
			gaps, err := checkpoint.Gaps(ctx, s.client.Files(id), to, e.ID-1)
			return rewound{ID: id, To: to, Undo: e.ID - 1, Gaps: gaps}, err
		}
	}
	if err == nil {
		err = fmt.Errorf("the rewind is not in the log; see %s", s.commandLine("status", id))
	}
	return rewound{}, err
}

type rewound struct {
	ID string `json:"id"`
	To int    `json:"to"`
	// Undo is the event to rewind to for all to be as before.
	Undo int `json:"undo"`
	// Gaps are the files that no checkpoint could keep.
	Gaps []checkpoint.Gap `json:"gaps,omitempty"`
}

func (r rewound) text(s *session) {
	s.out.Linef("The files and the conversation are as just after event %d.", r.To)
	for _, gap := range r.Gaps {
		s.out.Field("left out", gap.Path+": "+gap.Reason)
	}
	s.out.Field("go on", s.commandLine("send", r.ID, `"..."`))
	s.out.Field("undo", s.commandLine("rewind", r.ID, strconv.Itoa(r.Undo)))
}
