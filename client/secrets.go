package client

import (
	"context"
	"encoding/json"

	"github.com/steadyhands/steadyhands/activities"
	"github.com/steadyhands/steadyhands/event"
	"github.com/steadyhands/steadyhands/store"
)

// maskedStart hides the caller's keys and secrets in a task and its inputs, since Temporal keeps what it is sent.
func (c *Client) maskedStart(task string, settings event.Settings) (string, event.Settings) {
	if c.Config == nil {
		return task, settings
	}
	masker, inputs := activities.Masker(c.Config, settings.Secrets), map[string]json.RawMessage{}
	for name, value := range settings.Inputs {
		inputs[name] = activities.MaskJSON(masker, value)
	}
	settings.Inputs = inputs
	return masker.String(task), settings
}

// masked hides them in a text for a conversation that has started.
func (c *Client) masked(ctx context.Context, id, text string) string {
	if c.Config == nil {
		return text
	}
	base, _ := store.ReadBase(ctx, c.Files(id)) // without it, the configured secrets are still known
	return activities.Masker(c.Config, base.Settings.Secrets).String(text)
}
