package mcp

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/steadyhands/steadyhands/config"
	"github.com/steadyhands/steadyhands/event"
	"github.com/steadyhands/steadyhands/sandbox/runner/mask"
	"github.com/steadyhands/steadyhands/tools"
)

const (
	maxMessageBytes = 32 << 20
	maxTools        = 500
)

// server is one conversation's use of one configured server, over any number of connections in turn.
type server struct {
	entry   entry
	env     map[string]string
	timeout time.Duration
	masker  *mask.Masker
	// life ends when the server is released.
	life    context.Context
	release context.CancelFunc
	offered atomic.Pointer[[]tools.Tool]

	mu      sync.Mutex
	current *connection
}

type connection struct {
	session *sdk.ClientSession
	process *process // nil over HTTP
	broken  atomic.Bool
}

func newServer(e entry, cfg *config.Config) *server {
	s := &server{entry: e, env: cfg.Env, timeout: cfg.MCP.Timeout, masker: mask.New(e.credentials)}
	s.life, s.release = context.WithCancel(context.Background())
	return s
}

// unlisted reports whether the server has yet to list its tools.
func (s *server) unlisted() bool { return s.offered.Load() == nil }

// limit ends ctx at the timeout, or when the server is released.
func (s *server) limit(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithTimeoutCause(ctx, s.timeout, fmt.Errorf("no answer within %s (the setting mcp.timeout)", s.timeout))
	stop := context.AfterFunc(s.life, cancel)
	return ctx, func() { stop(); cancel() }
}

// connect returns the connection in use or, if that broke, a new one.
func (s *server) connect(ctx context.Context) (*connection, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.life.Err() != nil {
		return nil, errors.New("it has been shut down")
	}
	if s.current != nil {
		if !s.current.broken.Load() {
			return s.current, nil
		}
		s.current.close()
	}
	var err error
	s.current, err = s.dial(ctx)
	return s.current, err
}

func (s *server) dial(ctx context.Context) (_ *connection, err error) {
	ctx, cancel := s.limit(ctx)
	defer cancel()
	c, transport := &connection{}, httpTransport(s.entry)
	if s.entry.command != "" {
		if c.process, err = startProcess(s.entry, s.env); err != nil {
			return nil, err
		}
		transport = c.process.transport
	}
	// With no capabilities, a server can neither ask for the workspace's roots nor spend the model's budget.
	client := sdk.NewClient(&sdk.Implementation{Name: "steadyhands", Version: "1"}, &sdk.ClientOptions{Capabilities: &sdk.ClientCapabilities{}})
	if c.session, err = client.Connect(ctx, transport, nil); err != nil {
		return nil, s.abandon(ctx, c, err)
	}
	go func() {
		_ = c.session.Wait() // a call that was under way reports the cause
		c.broken.Store(true)
	}()
	return c, nil
}

// abandon closes a connection that failed, and words the cause with the server's last words and no credentials.
func (s *server) abandon(ctx context.Context, c *connection, err error) error {
	const lastWords = 1000
	if ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	c.close()
	text := event.Line(s.masker.String(err.Error()), 500)
	if c.process != nil {
		if said := s.masker.String(c.process.stderr.String()); said != "" {
			text += "; it wrote: " + event.Plain(said[max(len(said)-lastWords, 0):])
		}
	}
	return errors.New(text)
}

func (c *connection) close() {
	c.broken.Store(true)
	if c.process != nil {
		c.process.stop()
	}
	if c.session != nil {
		go c.session.Close() // over HTTP this waits for the server, which may hang
	}
}

func (s *server) close() {
	s.release()
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.current != nil {
		s.current.close()
	}
}

// tools lists the server's tools once: a conversation's prompt does not change under it.
func (s *server) tools(ctx context.Context) ([]tools.Tool, error) {
	if known := s.offered.Load(); known != nil {
		return *known, nil
	}
	offered, err := s.list(ctx)
	if err != nil {
		return nil, fmt.Errorf(`the MCP server %q does not work; mend it or set "disabled": true: %w`, s.entry.name, err)
	}
	s.offered.Store(&offered)
	return offered, nil
}

func (s *server) list(ctx context.Context) ([]tools.Tool, error) {
	c, err := s.connect(ctx)
	if err != nil {
		return nil, err
	}
	if can := c.session.InitializeResult().Capabilities; can != nil && can.Tools == nil {
		return nil, nil
	}
	ctx, cancel := s.limit(ctx)
	defer cancel()
	var offered []tools.Tool
	count := 0
	for described, err := range c.session.Tools(ctx, nil) {
		if count++; err == nil && count > maxTools {
			err = fmt.Errorf("it lists more than %d tools", maxTools)
		}
		if err != nil {
			return nil, s.abandon(ctx, c, err)
		}
		if slices.Contains(s.entry.hiddenTools, described.Name) {
			continue
		}
		t, err := newTool(s, described)
		if err != nil {
			return nil, fmt.Errorf("its tool %q, which disabledTools can leave out: %w", described.Name, err)
		}
		offered = append(offered, t)
	}
	byName := func(a, b tools.Tool) int { return strings.Compare(a.Spec().Name, b.Spec().Name) }
	slices.SortStableFunc(offered, byName)
	return slices.CompactFunc(offered, func(a, b tools.Tool) bool { return byName(a, b) == 0 }), nil
}
