package cli

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/steadyhands/steadyhands/checkpoint"
	"github.com/steadyhands/steadyhands/internal/cli/display"
	"github.com/steadyhands/steadyhands/store"
)

func applyCommand(s *session) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "apply ID",
		Short: "Bring the work done on a copy into your checkout",
		Long: `Merge what a conversation changed on its copy into your files, which may have changed too.
Nothing is staged or committed. A conflict loses neither side: text gets conflict markers, and
otherwise the agent's version is put beside yours. With conflicts the exit code is 1.`,
		Example: `  steady apply --last
  steady apply nightly --to ~/src/app`,
	}
	to := cmd.Flags().String("to", "", "the `DIR` to change (default: the checkout that was cloned, or else the one you are in)")
	_ = cmd.MarkFlagDirname("to")
	return s.target(cmd, needsStore, func(ctx context.Context, id string, _ []string) error {
		done, err := s.apply(ctx, id, *to)
		if err == nil {
			err = s.print(done)
		}
		if err == nil && len(done.Conflicts)+len(done.Gaps) > 0 {
			return exitError
		}
		return err
	})
}

func (s *session) apply(ctx context.Context, id, dir string) (applied, error) {
	done := applied{ID: id}
	base, err := s.client.Base(ctx, id)
	if err != nil {
		return done, err
	}
	if done.Folder, err = destination(base, dir); err != nil {
		return done, err
	}
	if state := base.Status.State; !state.Ended() && !state.NeedsPerson() {
		s.notef("The conversation is still at work, so this is its latest checkpoint.")
	}
	done.Report, err = checkpoint.Apply(ctx, s.client.Files(id), done.Folder)
	return done, explainCheckpoints(err)
}

func destination(base store.Base, dir string) (string, error) {
	if dir == "" {
		if !base.Copy {
			return "", fmt.Errorf("%s works in place, so its changes are in %s already; --to applies them to another folder",
				base.ID, base.Settings.Workspace)
		}
		if base.Settings.Repo != "" {
			return checkoutOf(strings.TrimPrefix(base.Settings.Repo, "file://"))
		}
	}
	dir, err := filepath.Abs(dir)
	if err != nil {
		return "", err
	}
	return dir, checkFolder("the folder", dir)
}

// checkoutOf returns the repository itself if it is a checkout, or else the top of the one that holds the current folder.
func checkoutOf(repo string) (string, error) {
	isCheckout := func(dir string) bool {
		_, err := os.Stat(filepath.Join(dir, ".git"))
		return err == nil
	}
	if isCheckout(repo) {
		return repo, nil
	}
	dir, err := os.Getwd()
	for ; err == nil && !isCheckout(dir); dir = filepath.Dir(dir) {
		if dir == filepath.Dir(dir) {
			return "", fmt.Errorf("the current folder is in no checkout; go to your checkout of %s, or name a folder with --to", repo)
		}
	}
	return dir, err
}

type applied struct {
	ID     string `json:"id"`
	Folder string `json:"folder"`
	checkpoint.Report
}

func (r applied) text(s *session) {
	for _, path := range r.Changed {
		s.out.Println(s.out.Paint(display.Green, "changed   ") + display.Line(path))
	}
	for _, path := range r.Conflicts {
		s.out.Println(s.out.Paint(display.Red, "conflict  ") + display.Line(path))
	}
	for _, gap := range r.Gaps {
		s.out.Println(s.out.Paint(display.Yellow, "left out  ") + display.Line(gap.Path+": "+gap.Reason))
	}
	s.notef("%s changed in %s.", display.Count(len(r.Changed), "file"), r.Folder)
	if len(r.Conflicts) > 0 {
		s.notef("%s to settle: look for conflict markers, or for the agent's version as NAME%s.",
			display.Count(len(r.Conflicts), "conflict"), checkpoint.AsideSuffix)
	}
}
