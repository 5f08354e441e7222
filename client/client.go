// Package client starts, watches and signals conversations. The command line, the web page and the SDK all go
// through it. It needs Temporal and the store, but no worker on its own machine.
package client

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"time"

	"go.temporal.io/api/serviceerror"
	temporal "go.temporal.io/sdk/client"

	"github.com/steadyhands/steadyhands/config"
	"github.com/steadyhands/steadyhands/event"
	"github.com/steadyhands/steadyhands/store"
)

// Client reaches the conversations of one Temporal namespace and one store.
type Client struct {
	Temporal  temporal.Client
	Store     store.FileStore
	TaskQueue string
	// Pace, if set, is the least time between two looks at the store by Follow. An end is heard of at once.
	Pace time.Duration
	// Config, if set, holds the keys and secrets that are masked in what the caller says.
	Config *config.Config
	// Embedded says that the worker is the home's own, so that its folders are this machine's.
	Embedded bool
	// Introduce, if set, is called before a conversation is started or moved on. It hands the caller's keys, and
	// the named secrets, to the embedded worker.
	Introduce func(ctx context.Context, id string, secrets []string) error
}

// Errors that callers act on.
var (
	ErrNotFound = errors.New("no such conversation")
	ErrTaken    = errors.New("the id is taken")
	ErrEnded    = errors.New("the conversation has ended")
	// ErrRefused marks a request that is wrong in itself, or wrong for the conversation's state.
	ErrRefused = errors.New("refused")
)

// explained is one of the errors above, in words that fit the case.
type explained struct {
	kind error
	text string
}

func (e explained) Error() string { return e.text }
func (e explained) Unwrap() error { return e.kind }

func explain(kind error, format string, args ...any) error {
	return explained{kind, fmt.Sprintf(format, args...)}
}

func refused(err error) error {
	if err == nil {
		return nil
	}
	return explained{ErrRefused, err.Error()}
}

func notFound(id string) error {
	return explain(ErrNotFound, "there is no conversation %q; `steady list` shows those there are", event.Line(id, 80))
}

func unknownToTemporal(err error) bool {
	_, ok := errors.AsType[*serviceerror.NotFound](err)
	return ok
}

// NewID makes up an id for a conversation.
func NewID() string { return strings.ToLower(rand.Text()[:10]) }

// Files returns the part of the store that holds a conversation.
func (c *Client) Files(id string) store.FileStore { return store.Conversation(c.Store, id) }

// Base reads a conversation's stored settings and status.
func (c *Client) Base(ctx context.Context, id string) (store.Base, error) {
	base, err := store.ReadBase(ctx, c.Files(id))
	if errors.Is(err, fs.ErrNotExist) {
		return base, c.missingFromStore(ctx, id)
	}
	return base, err
}

func (c *Client) missingFromStore(ctx context.Context, id string) error {
	if c.Temporal != nil {
		if _, err := c.Temporal.DescribeWorkflowExecution(ctx, id, ""); err == nil {
			return explain(ErrNotFound, "conversation %q is not in the store at %s; set store.url to the store that its worker uses",
				event.Line(id, 80), store.Locate(c.Store, ""))
		}
	}
	return notFound(id)
}

// Log opens a conversation's event log. It needs no Temporal.
func (c *Client) Log(ctx context.Context, id string) (*store.Log, error) {
	log, err := store.OpenLog(ctx, c.Files(id))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, c.missingFromStore(ctx, id)
	}
	return log, err
}

// Events reads a conversation's whole log. It needs no Temporal.
func (c *Client) Events(ctx context.Context, id string) ([]event.Event, error) {
	log, err := c.Log(ctx, id)
	if err != nil {
		return nil, err
	}
	return log.Read(ctx, 0, log.Len())
}

// PendingAction reads the whole of an action that waits for confirmation.
func (c *Client) PendingAction(ctx context.Context, pending event.Pending) (event.Action, error) {
	log, err := c.Log(ctx, pending.Conversation)
	if err != nil {
		return event.Action{}, err
	}
	events, err := log.Read(ctx, pending.Event, pending.Event+1)
	if err != nil {
		return event.Action{}, err
	}
	if reply := events[0].Reply; reply != nil {
		for _, action := range reply.Actions {
			if action.ID == pending.Local {
				return action, nil
			}
		}
	}
	return event.Action{}, fmt.Errorf("event %d of %s holds no action %d", pending.Event, pending.Conversation, pending.Local)
}
