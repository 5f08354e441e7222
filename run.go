package steadyhands

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"strings"

	"github.com/steadyhands/steadyhands/client"
	"github.com/steadyhands/steadyhands/event"
)

// ErrFailed marks a conversation that ended in ERROR. It goes on with Resume once the cause is mended.
var ErrFailed = errors.New("the conversation failed")

// Update is one piece of news. Exactly one field is set.
type Update struct {
	// Event is the log's next event, from event 0 on. None is left out or repeated.
	Event *Event
	Text  *Text
	// Status comes when the state changes, and last of all.
	Status *Status
}

// Text is the next piece of what the model says. The pieces of a reply add up to the Text of its event, which follows.
type Text struct {
	Delta string
	// Restart says to drop the reply's earlier pieces, as when a broken call is tried again.
	Restart bool
}

// Run waits until the conversation has ended or needs a person, and calls the callbacks meanwhile. The status says
// which it is; only ERROR is also an error. When ctx is done Run returns, and the conversation goes on.
func (c *Conversation) Run(ctx context.Context) (status Status, err error) {
	for update, err := range c.Stream(ctx) {
		if err != nil {
			return status, err
		}
		if update.Status != nil {
			status = *update.Status
		}
	}
	return status, nil
}

// Stream is Run as an iterator. It begins where the last Run or Stream left off.
func (c *Conversation) Stream(ctx context.Context) iter.Seq2[Update, error] {
	return func(yield func(Update, error) bool) {
		if !c.following.TryLock() {
			yield(Update{}, errors.New("another Run or Stream follows this conversation; wait for it to return"))
			return
		}
		defer c.following.Unlock()
		for {
			status, more := c.follow(ctx, yield)
			if !more {
				return
			}
			if status.State != event.AwaitingConfirmation || c.options.OnConfirm == nil {
				if err := failure(status); err != nil {
					yield(Update{}, err)
				}
				return
			}
			if err := c.decide(ctx, *status.Pending); err != nil {
				yield(Update{}, err)
				return
			}
		}
	}
}

// follow passes the news on until the conversation settles, and reports whether the caller wants more.
func (c *Conversation) follow(ctx context.Context, yield func(Update, error) bool) (status Status, more bool) {
	for news, err := range c.client.Follow(ctx, c.ID(), c.cursor.next, client.Settled) {
		if errors.Is(err, client.ErrNotFound) {
			err = fmt.Errorf("%w: %s has not begun; set Options.Task, or call SendMessage first", client.ErrNotFound, c.ID())
		}
		if err != nil {
			yield(Update{}, err)
			return status, false
		}
		if text := c.cursor.textOf(news); text != nil {
			if c.options.OnText != nil {
				c.options.OnText(*text)
			}
			if !yield(Update{Text: text}, nil) {
				return status, false
			}
		}
		switch {
		case news.Event != nil:
			c.cursor.pass(*news.Event)
			if c.options.OnEvent != nil {
				c.options.OnEvent(*news.Event)
			}
		case news.Status != nil:
			status = *news.Status
		default:
			continue
		}
		if !yield(Update{Event: news.Event, Status: news.Status}, nil) {
			return status, false
		}
	}
	return status, true
}

func (c *Conversation) decide(ctx context.Context, pending event.Pending) error {
	action, err := c.client.PendingAction(ctx, pending)
	if err != nil {
		return err
	}
	if decision := c.options.OnConfirm(ctx, action); decision.Approve {
		err = c.Confirm(ctx, pending.Action)
	} else {
		err = c.Reject(ctx, pending.Action, decision.Reason)
	}
	if errors.Is(err, client.ErrRefused) || errors.Is(err, client.ErrEnded) {
		// A deadline, a message or somebody else may have settled it meanwhile.
		if now, unknown := c.client.Status(ctx, c.ID()); unknown == nil && (now.Pending == nil || now.Pending.Action != pending.Action) {
			return nil
		}
	}
	return err
}

func failure(status Status) error {
	if status.State != event.Error {
		return nil
	}
	return fmt.Errorf("%w: %s", ErrFailed, status.Reason)
}

// cursor is how far a conversation's news has been passed on.
type cursor struct {
	next int
	// stepping is false while the conversation loads, when the live text is the sandbox's progress.
	stepping bool
	// said is what has been passed on of the reply in progress.
	said string
}

func (c *cursor) pass(e Event) {
	c.next = e.ID + 1
	if e.State != nil {
		c.stepping = e.State.To != event.Loading
	}
	if e.Kind == event.KindReply {
		c.said = ""
	}
}

// textOf returns what a piece of news adds to the reply in progress, if anything.
func (c *cursor) textOf(news client.Update) *Text {
	var whole string
	switch {
	case news.Live != nil && news.Live.Action == 0 && c.stepping:
		whole = news.Live.Text
	case news.Event != nil && news.Event.Kind == event.KindReply:
		whole = news.Event.Text
	default:
		return nil
	}
	// The live text is cleared just before its reply is stored, which is no reason to start again.
	if whole == c.said || whole == "" && news.Live != nil {
		return nil
	}
	delta, continues := strings.CutPrefix(whole, c.said)
	c.said = whole
	return &Text{Delta: delta, Restart: !continues}
}
