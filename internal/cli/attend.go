package cli

import (
	"context"
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/steadyhands/steadyhands/client"
	"github.com/steadyhands/steadyhands/event"
	"github.com/steadyhands/steadyhands/internal/cli/display"
	"github.com/steadyhands/steadyhands/workflows"
)

// attend follows a conversation, and on a terminal answers it, until it has ended or is left parked.
func (w *watch) attend(ctx context.Context) error {
	status, err := w.converse(ctx)
	if ctx.Err() == nil && !errors.Is(err, exitDetached) {
		return err
	}
	if !status.State.Ended() {
		w.notef("Detached; the conversation goes on.")
		w.err.Field("reattach", w.commandLine("wait", w.id))
		w.err.Field("stop it", w.commandLine("stop", w.id))
	}
	return exitDetached
}

func (w *watch) converse(ctx context.Context) (event.Status, error) {
	for {
		status, err := w.follow(ctx, client.Settled)
		if err != nil {
			return status, err
		}
		if w.keyboard() == nil || status.State == event.Error || status.State.Ended() && !w.followUps {
			return status, w.end(ctx, status)
		}
		if status.State.Ended() {
			if err := w.conclude(ctx, status); err != nil {
				return status, err
			}
		}
		switch err := w.consult(ctx, status); {
		case errors.Is(err, io.EOF):
			if !status.State.Ended() {
				w.suggest(status)
			}
			return status, exitFor(status.State)
		case errors.Is(err, errOvertaken), errors.Is(err, client.ErrRefused), errors.Is(err, client.ErrEnded):
			w.err.Println(w.err.Paint(display.Yellow, "· "+display.Line(err.Error())))
		case err != nil:
			return status, err
		}
	}
}

// consult asks the user what the conversation waits for, and passes the answer on. It gives io.EOF if the user leaves.
func (w *watch) consult(ctx context.Context, status event.Status) error {
	switch {
	case status.State == event.Paused:
		return w.askToGoOn(ctx, status)
	case status.Pending != nil:
		return w.askToConfirm(ctx, status)
	case status.State == event.AwaitingInput:
		w.printAnswer(w.wholeAnswer(ctx, status))
		return w.askForMessage(ctx, status, "Your answer? Enter alone leaves it waiting.")
	}
	return w.askForMessage(ctx, status, "Anything else? Enter alone quits.")
}

func (w *watch) askToConfirm(ctx context.Context, status event.Status) error {
	pending := *status.Pending
	proposal, err := w.proposal(ctx, w.err, pending)
	if err != nil {
		return err
	}
	q := question{lead: "\n" + proposal, prompt: "Run it? [y]es, [n]o and stop, or say what to do instead › ", fresh: true}
	for ; ; q.lead = "" {
		answer, err := w.askWhile(ctx, status, q)
		switch {
		case err != nil:
			return err
		case isOneOf(answer, "y", "yes"):
			return w.client.Confirm(ctx, w.id, pending.Action)
		case isOneOf(answer, "n", "no"):
			return w.client.Reject(ctx, w.id, workflows.Rejection{Action: pending.Action})
		case answer != "":
			return w.client.Reject(ctx, w.id, workflows.Rejection{Action: pending.Action, Reason: answer})
		}
	}
}

func (w *watch) askToGoOn(ctx context.Context, status event.Status) error {
	q := question{lead: "\n" + w.err.Headline(status) + "\n", prompt: "resume, stop, or a message to go on with › ", fresh: true}
	if status.Loop != nil {
		q.lead += "  rewind takes the agent back to before the loop, and restart to your last message.\n"
		q.prompt = "rewind, restart, " + q.prompt
	}
	for ; ; q.lead = "" {
		answer, err := w.askWhile(ctx, status, q)
		switch {
		case err != nil:
			return err
		case answer == "":
			continue
		case isOneOf(answer, workflows.RecoverRewind, workflows.RecoverRestart, workflows.RecoverStop):
			return w.client.Recover(ctx, w.id, answer)
		case !isOneOf(answer, workflows.SignalResume):
			if err := w.say(ctx, answer); err != nil {
				return err
			}
		}
		return w.client.Resume(ctx, w.id, workflows.Resumption{})
	}
}

func (w *watch) askForMessage(ctx context.Context, status event.Status, lead string) error {
	answer, err := w.askWhile(ctx, status, question{lead: "\n" + w.err.Paint(display.Dim, lead) + "\n", prompt: "› "})
	switch {
	case err != nil:
		return err
	case answer == "":
		return io.EOF
	}
	return w.say(ctx, answer)
}

func (w *watch) say(ctx context.Context, text string) error {
	w.transcript.Typed = text
	return w.client.Send(ctx, w.id, text)
}

func isOneOf(answer string, words ...string) bool {
	return slices.Contains(words, strings.ToLower(answer))
}

var errOvertaken = errors.New("the conversation was moved on from elsewhere")

// askWhile asks for as long as the conversation stays as it is.
func (w *watch) askWhile(ctx context.Context, status event.Status, q question) (string, error) {
	asking, withdraw := context.WithCancelCause(ctx)
	defer withdraw(nil)
	w.background.Go(func() { withdraw(w.keepServer(asking, w.id)) })
	w.background.Go(func() {
		for update, err := range w.client.Follow(asking, w.id, statusOnly, client.Forever) {
			if err == nil && movedOn(status, *update.Status) {
				err = errOvertaken
			}
			if err != nil {
				withdraw(err)
				return
			}
		}
	})
	answer, err := w.ask(asking, q)
	if errors.Is(err, context.Canceled) {
		err = context.Cause(asking)
	}
	return answer, err
}

func movedOn(before, now event.Status) bool {
	if before.Pending != nil && now.Pending != nil {
		return before.State != now.State || before.Pending.Action != now.Pending.Action
	}
	return before.State != now.State || before.Local.Steps != now.Local.Steps
}
