package steadyhands

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/steadyhands/steadyhands/agents"
	"github.com/steadyhands/steadyhands/client"
	"github.com/steadyhands/steadyhands/event"
	"github.com/steadyhands/steadyhands/host"
	"github.com/steadyhands/steadyhands/llm"
	"github.com/steadyhands/steadyhands/store"
	"github.com/steadyhands/steadyhands/workflows"
)

// Conversation is an agent at work. It is safe for concurrent use, with one Run or Stream at a time.
type Conversation struct {
	options Options
	*runtime

	// following guards the cursor.
	following sync.Mutex
	cursor    cursor

	opening sync.Mutex
	log     *store.Log
}

// New makes a conversation, or opens the one that has its ID. The work goes on from now until Close.
func New(ctx context.Context, options Options) (*Conversation, error) {
	return open(ctx, options, func(c *Conversation) error {
		if options.Task == "" {
			return nil
		}
		if err := c.start(ctx, options.Task); !errors.Is(err, client.ErrTaken) {
			return err
		}
		return c.checkSameTask(ctx)
	})
}

func open(ctx context.Context, options Options, begin func(*Conversation) error) (*Conversation, error) {
	options.ID = cmp.Or(options.ID, client.NewID())
	c := &Conversation{options: options, runtime: &runtime{}}
	err := c.connect(ctx, &c.options)
	if err == nil {
		err = begin(c)
	}
	if err == nil {
		err = c.work()
	}
	if err != nil {
		return nil, errors.Join(err, c.Close())
	}
	return c, nil
}

func (c *Conversation) start(ctx context.Context, task string) error {
	if !c.options.Remote {
		if _, err := llm.Open(c.config, c.options.Settings.Model); err != nil {
			return err
		}
	}
	return c.client.Start(ctx, c.ID(), task, c.options.Settings)
}

// checkSameTask keeps a new task from being answered with the result of an old one.
func (c *Conversation) checkSameTask(ctx context.Context) error {
	log, err := c.currentLog(ctx)
	if errors.Is(err, client.ErrNotFound) || err == nil && log.Len() < 2 {
		return nil // the task is not stored yet
	} else if err != nil {
		return err
	}
	first, err := log.Read(ctx, 1, 2)
	if err == nil && first[0].Text != agents.TaskMessage(c.options.Task, c.options.Settings.Inputs) {
		return fmt.Errorf("%w: conversation %s has another task; choose another ID, or leave Task out and use SendMessage", client.ErrTaken, c.ID())
	}
	return err
}

// currentLog returns the log with all that is stored. After the first call its cost is that of the news alone.
func (c *Conversation) currentLog(ctx context.Context) (_ *store.Log, err error) {
	c.opening.Lock()
	defer c.opening.Unlock()
	if c.log == nil {
		c.log, err = c.client.Log(ctx, c.ID())
	} else {
		_, err = c.log.Refresh(ctx)
	}
	return c.log, err
}

// ID names the conversation and its workflow.
func (c *Conversation) ID() string { return c.options.ID }

// SendMessage gives the agent a message, which it takes up at once or at its next step. The first one is the task.
// A conversation that has ended goes on, and an action that waits for confirmation is refused.
func (c *Conversation) SendMessage(ctx context.Context, text string) error {
	if log, err := c.currentLog(ctx); err != nil || log.Len() == 0 {
		if err := c.start(ctx, text); !errors.Is(err, client.ErrTaken) {
			return err
		}
	}
	return c.client.Send(ctx, c.ID(), text)
}

// Pause holds the conversation at its next safe point, where Run returns.
func (c *Conversation) Pause(ctx context.Context) error { return c.client.Pause(ctx, c.ID()) }

// Resume lifts a pause, or makes a conversation go on that has ended or was loaded.
func (c *Conversation) Resume(ctx context.Context, changes Resumption) error {
	return c.client.Resume(ctx, c.ID(), changes)
}

// Stop interrupts the conversation and ends it. Run returns once its sandbox is down.
func (c *Conversation) Stop(ctx context.Context) error { return c.client.Stop(ctx, c.ID()) }

// Confirm lets an action run, if it is the one in Status.Pending.
func (c *Conversation) Confirm(ctx context.Context, action event.ActionRef) error {
	return c.client.Confirm(ctx, c.ID(), action)
}

// Reject refuses the pending action. With a reason the agent goes on; without one the conversation stops.
func (c *Conversation) Reject(ctx context.Context, action event.ActionRef, reason string) error {
	return c.client.Reject(ctx, c.ID(), workflows.Rejection{Action: action, Reason: reason})
}

// Client reaches what a Conversation has no method for, such as a rewind or a delegate's log.
func (c *Conversation) Client() *client.Client { return c.client }

// Close lets go of the conversation without ending it. Unless it is Remote, it waits until a program opens it again.
func (c *Conversation) Close() error { return c.release() }

// Remove closes a conversation that has ended, and deletes its folder in the home: its sandbox, its copy of the
// workspace, and an embedded server's database and store. A folder of yours is never touched.
func (c *Conversation) Remove(ctx context.Context) error {
	if c.options.Remote {
		return errors.New("a Remote conversation has no folder here; remove it with `steady rm`")
	}
	status, err := c.client.Status(ctx, c.ID())
	if err == nil && !status.State.Ended() {
		return fmt.Errorf("conversation %s is %s; call Stop and then Run, to end it first", c.ID(), status.State)
	} else if err != nil && !errors.Is(err, client.ErrNotFound) {
		return err
	}
	if err := c.Close(); err != nil {
		return err
	}
	return host.GuestOf(c.config.Home, c.ID()).Remove(ctx, c.config, c.ID())
}
