package daemon

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"sync"
	"time"

	"github.com/steadyhands/steadyhands/config"
)

// gracePeriod is how long a server has to end by itself.
const gracePeriod = 10 * time.Second

// Child is what the server has of its supervisor.
type Child interface {
	// Ready releases the commands that wait for the server. PID and Build are filled in.
	Ready(info Info)
	// Env returns the environment that was handed over for a conversation, and true; or else the default one, which
	// at first is that of whoever started the server. The caller must not change it.
	Env(conversation string) (env map[string]string, own bool)
}

type child struct {
	link    *os.File
	initial map[string]string
	mu      sync.RWMutex
	envs    handover
}

// Serve runs the server in a process that a supervisor started. The context of run ends when the supervisor does.
func Serve(ctx context.Context, cfg *config.Config, run func(context.Context, Child) error) (err error) {
	c := &child{link: parentLink(), initial: cfg.Env, envs: handover{}}
	defer func() {
		if err != nil {
			tell(c.link, reportOf(err))
		}
	}()
	changes := json.NewDecoder(c.link)
	if err := changes.Decode(&c.envs); err != nil {
		return fmt.Errorf("hear from the supervisor: %w", err)
	}
	ctx, orphaned := context.WithCancel(ctx)
	defer orphaned()
	go func() {
		c.follow(changes)
		orphaned()
		time.Sleep(gracePeriod)
		os.Exit(1)
	}()
	// The server of a killed supervisor may still be on its way out.
	lock, err := acquire(ctx, cfg, childLock)
	if err != nil {
		return err
	}
	defer lock.Close()
	return run(ctx, c)
}

// follow takes handovers until the supervisor is gone.
func (c *child) follow(changes *json.Decoder) {
	for {
		var change handover
		if changes.Decode(&change) != nil {
			return
		}
		c.mu.Lock()
		c.envs.merge(change)
		c.mu.Unlock()
		tell(c.link, report{})
	}
}

func (c *child) Ready(info Info) { tell(c.link, report{Ready: (*server)(&info)}) }

func (c *child) Env(conversation string) (map[string]string, bool) {
	c.mu.RLock()
	defer c.mu.RUnlock()
	if env, ok := c.envs[conversation]; ok && conversation != "" {
		return env, true
	}
	if env, ok := c.envs[""]; ok {
		return env, false
	}
	return c.initial, false
}
