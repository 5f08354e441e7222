package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/steadyhands/steadyhands/checkpoint"
	"github.com/steadyhands/steadyhands/event"
)

func diffCommand(s *session) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "diff ID",
		Short: "Show what a conversation changed, overall or by step",
		Long: `Show what changed in the workspace, as a patch that git apply takes. Checkpoints do not cover
ignored files, .git, the container outside the workspace, or effects elsewhere.`,
		Example: `  steady diff --last
  steady diff fix-login --step 3
  steady diff fix-login --from 14 > later.patch`,
	}
	flags := cmd.Flags()
	step := flags.Int("step", 0, "only what the agent's step `N` changed")
	at := flags.Int("event", 0, "only what this `EVENT` changed, as logs numbers them")
	from := flags.Int("from", 0, "start just after this `EVENT` (default: before the first step)")
	to := flags.Int("to", 0, "end just after this `EVENT` (default: the last)")
	cmd.MarkFlagsMutuallyExclusive("step", "event", "from")
	cmd.MarkFlagsMutuallyExclusive("step", "event", "to")
	cmd.Args = func(*cobra.Command, []string) error {
		for name, value := range map[string]int{"step": *step, "event": *at, "from": *from, "to": *to} {
			if flags.Changed(name) && value < 1 {
				return fmt.Errorf("--%s is %d; give a number from 1", name, value)
			}
		}
		return nil
	}
	return s.target(cmd, needsStore, func(ctx context.Context, id string, _ []string) error {
		span, err := s.chooseSpan(ctx, id, *step, *at, *from, *to)
		if err != nil {
			return err
		}
		var text strings.Builder
		if err := checkpoint.Diff(ctx, s.client.Files(id), span.from, span.to, &text); err != nil {
			return explainCheckpoints(err)
		}
		return s.print(patch{ID: id, Diff: text.String()})
	})
}

// marks are the two checkpoints to compare.
type marks struct{ from, to int }

// chooseSpan reads the flags of diff, of which those that were not given are 0.
func (s *session) chooseSpan(ctx context.Context, id string, step, at, from, to int) (marks, error) {
	span := marks{checkpoint.First, checkpoint.Latest}
	log, err := s.client.Log(ctx, id)
	if err != nil {
		return span, err
	}
	if n := max(at, from, to); n > 0 && n >= log.Len() {
		return span, fmt.Errorf("there is no event %d; the last is %d", n, log.Len()-1)
	}
	if from > 0 {
		span.from = from
	}
	if to > 0 {
		span.to = to
	}
	if step == 0 && at == 0 {
		return span, nil
	}
	events, err := log.Read(ctx, 0, log.Len())
	if err != nil {
		return span, err
	}
	return spanOf(events, step, at)
}

// spanOf finds a step, or else an event. A reply stands for its whole step, which lasts until the next reply or rewind.
func spanOf(events []event.Event, step, at int) (marks, error) {
	if step > 0 {
		replies := slices.DeleteFunc(slices.Clone(events), func(e event.Event) bool { return e.Reply == nil })
		if step > len(replies) {
			return marks{}, fmt.Errorf("there is no step %d; the agent has taken %d", step, len(replies))
		}
		at = replies[step-1].ID
	}
	if events[at].Reply == nil {
		return marks{at - 1, at}, nil
	}
	span := marks{at, at}
	for _, e := range events[at+1:] {
		if e.Reply != nil || e.Kind == event.KindRewind {
			break
		}
		if e.Result != nil {
			if span.to == at {
				span.from = e.ID - 1 // what the user edited while the step waited for confirmation is not its work
			}
			span.to = e.ID
		}
	}
	return span, nil
}

func explainCheckpoints(err error) error {
	if errors.Is(err, checkpoint.ErrNone) {
		return fmt.Errorf("%w; it has not begun, is a delegate (use its parent), or ran with run.checkpoints off", err)
	}
	return err
}

type patch struct {
	ID   string `json:"id"`
	Diff string `json:"diff"`
}

// text leaves the bytes alone unless they go to a terminal, so that the patch applies.
func (p patch) text(s *session) {
	switch {
	case p.Diff == "":
		s.notef("No changes.")
	case !s.out.Terminal:
		_, _ = s.out.Write([]byte(p.Diff))
	default:
		for line := range strings.Lines(p.Diff) {
			s.out.Println(s.out.DiffLine(strings.TrimSuffix(event.Plain(line), "\n")))
		}
	}
}
