package steadyhands

import (
	"cmp"
	"context"
	"errors"

	"github.com/steadyhands/steadyhands/client"
	"github.com/steadyhands/steadyhands/config"
	"github.com/steadyhands/steadyhands/store"
)

// Save brings a folder or s3://BUCKET/PREFIX up to date with the conversation's messages and checkpoints. It writes
// only what is new there, and may be called while the agent works. Durability does not depend on it.
func (c *Conversation) Save(ctx context.Context, location string) error {
	to, err := openSaved(ctx, c.config, location)
	if err != nil {
		return err
	}
	log, err := c.currentLog(ctx)
	if err != nil {
		return err
	}
	return c.client.Save(ctx, c.ID(), log.Len(), to)
}

// Load opens the conversation in a folder or at s3://BUCKET/PREFIX, which Save or the OpenHands SDK wrote. It then
// waits for SendMessage or Resume. Unless the settings name a workspace, the files are restored into a new one.
//
// Without an ID it keeps the saved one. If the conversation is already here, Load goes on from whichever of the two
// has got further; another ID goes on from the saved point.
func Load(ctx context.Context, location string, options Options) (*Conversation, error) {
	if options.Task != "" {
		return nil, errors.New("a saved conversation has its task; leave Task out, and call SendMessage after Load")
	}
	cfg, err := configure(options.Config, LLM{})
	if err != nil {
		return nil, err
	}
	saved, err := openSaved(ctx, cfg, location)
	if err != nil {
		return nil, err
	}
	base, _ := store.ReadBase(ctx, saved) // the import says why it cannot be read
	options.Config, options.ID = cfg, cmp.Or(options.ID, base.ID)
	imported := false
	c, err := open(ctx, options, func(c *Conversation) error {
		_, err := c.client.Import(ctx, c.ID(), saved, c.options.Settings)
		if imported = err == nil; errors.Is(err, client.ErrTaken) && c.client.Holds(ctx, c.ID(), saved) {
			return nil
		}
		return err
	})
	if !imported || err != nil {
		return c, err
	}
	status, err := c.client.Wait(ctx, c.ID(), client.Settled)
	if err = cmp.Or(err, failure(status)); err != nil {
		return nil, errors.Join(err, c.Close())
	}
	return c, nil
}

// openSaved reaches a location with the configured store's endpoint and credentials.
func openSaved(ctx context.Context, cfg *config.Config, location string) (store.FileStore, error) {
	if location == "" {
		return nil, errors.New("the location is empty; name a folder or s3://BUCKET/PREFIX")
	}
	elsewhere := *cfg
	elsewhere.Store.URL = location
	return store.Open(ctx, &elsewhere)
}
