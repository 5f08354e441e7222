package cli

import (
	"context"
	"slices"
	"strings"

	"github.com/steadyhands/steadyhands/event"
	"github.com/steadyhands/steadyhands/internal/cli/display"
	"github.com/steadyhands/steadyhands/store"
)

// answerWithin is how near to the log's end the agent's last word is looked for.
const answerWithin = 16

// end concludes, and returns the command's outcome.
func (w *watch) end(ctx context.Context, status event.Status) error {
	if err := w.conclude(ctx, status); err != nil {
		return err
	}
	if status.State == event.Error && status.Total.Steps == 0 {
		w.stopIdleServer(ctx)
	}
	return exitFor(status.State)
}

// conclude prints the answer, the summary and the next steps of a conversation that has ended or is left parked.
func (w *watch) conclude(ctx context.Context, status event.Status) error {
	// Without the store, as beside an outside service that keeps its own, the status has to do.
	base, _ := store.ReadBase(ctx, w.client.Files(w.id))
	switch {
	case w.json:
		if err := w.printJSON(status); err != nil {
			return err
		}
	case status.State == event.Finished && len(base.Settings.OutputSchema) > 0:
		w.notef("%s", status.Answer)
		if err := w.printJSON(status.Outputs); err != nil {
			return err
		}
	case status.State == event.Finished, status.State == event.Rejected, status.State == event.AwaitingInput:
		w.printAnswer(w.wholeAnswer(ctx, status))
	}
	w.summarise(ctx, status, base)
	return nil
}

// wholeAnswer reads from the end of the log what the status holds only the start of.
func (w *watch) wholeAnswer(ctx context.Context, status event.Status) string {
	log, err := w.client.Log(ctx, w.id)
	if err != nil || status.Answer == "" {
		return status.Answer
	}
	events, _ := log.Read(ctx, max(log.Len()-answerWithin, 0), log.Len()) // the status has to do without them
	for _, e := range slices.Backward(events) {
		switch {
		case e.Result != nil && e.Result.Ending != nil:
			return e.Result.Ending.Message
		case e.Reply != nil && len(e.Reply.Actions) == 0 && e.Text != "":
			return e.Text
		case e.Reply != nil:
			return status.Answer
		}
	}
	return status.Answer
}

// printAnswer writes to stdout, unless that is the screen on which the text has just been shown.
func (w *watch) printAnswer(answer string) {
	shown := w.out.Terminal && w.err.Terminal && strings.TrimSpace(answer) == strings.TrimSpace(w.transcript.Said)
	if answer = strings.TrimRight(event.Plain(answer), "\n"); answer != "" && !shown {
		w.out.Println(answer)
		w.transcript.Said = answer
	}
}

func (w *watch) summarise(ctx context.Context, status event.Status, base store.Base) {
	if w.err.Terminal {
		w.err.Println("")
	}
	w.err.Println(w.err.Headline(status))
	if pending := w.describePending(ctx, w.err, status); pending != "" {
		w.err.Println(pending)
	}
	w.err.Usage(status)
	if len(base.Settings.OutputSchema) == 0 {
		w.err.Field("outputs", display.Line(string(status.Outputs)))
	}
	if n := w.transcript.Differences; n > 0 {
		w.err.Field("replay", display.Count(n, "result")+" differed from the recording")
	}
	if status.State.Ended() && status.Total.Steps > 0 && status.Parent == "" {
		w.err.Field("changes", w.commandLine("diff", w.id))
		if base.Copy {
			w.err.Field("take them", w.commandLine("apply", w.id))
		}
	}
	w.suggest(status)
}

// proposal reads the whole of a pending action.
func (s *session) proposal(ctx context.Context, screen *display.Screen, pending event.Pending) (string, error) {
	action, err := s.client.PendingAction(ctx, pending)
	if err != nil {
		return "", err
	}
	return screen.Proposal(pending, action), nil
}

// describePending is for showing, not for asking: it makes do with the summary of an action that cannot be read.
func (s *session) describePending(ctx context.Context, screen *display.Screen, status event.Status) string {
	if status.Pending == nil {
		return ""
	}
	proposal, err := s.proposal(ctx, screen, *status.Pending)
	if err != nil {
		return "  " + display.Line(status.Pending.Summary) + "\n  That is only a summary: " + display.Line(err.Error())
	}
	return strings.TrimSuffix(proposal, "\n")
}

// suggest writes the exact commands that move a conversation on.
func (s *session) suggest(status event.Status) {
	id := status.ID
	switch {
	case status.Parent != "":
		s.err.Field("parent", s.commandLine("status", status.Parent))
	case status.State == event.Paused && status.Loop != nil:
		s.err.Field("go back", s.commandLine("recover", id, "rewind"))
		s.err.Field("start over", s.commandLine("recover", id, "restart"))
		s.err.Field("give up", s.commandLine("recover", id, "stop"))
	case status.State == event.Paused, status.State == event.Stopped, status.State == event.Error && status.Events > 0:
		s.err.Field("go on", s.commandLine("resume", id))
	case status.Pending != nil:
		action := display.Line(string(status.Pending.Action))
		s.err.Field("run it", s.commandLine("confirm", id, action))
		s.err.Field("refuse it", s.commandLine("reject", id, action, `--reason "..."`))
	case status.State == event.AwaitingInput:
		s.err.Field("answer", s.commandLine("send", id, `"..."`))
	}
	if status.State.NeedsPerson() {
		s.err.Field("follow", s.commandLine("wait", id))
	}
}
