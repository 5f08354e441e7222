package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"

	"github.com/steadyhands/steadyhands/activities"
	"github.com/steadyhands/steadyhands/agents/trajectory"
	"github.com/steadyhands/steadyhands/event"
	"github.com/steadyhands/steadyhands/store"
	"github.com/steadyhands/steadyhands/workflows"
)

// Import opens a saved conversation, ours or one of the OpenHands SDK, and returns its id. An empty id keeps the
// saved one. The conversation then waits for Send or Resume. An id is taken, unless its conversation has ended and
// the saved one has gone on from there.
//
// Whoever saved it may not be trusted, so it brings along nothing that reaches beyond the sandbox: the workspace,
// the kind of sandbox, mounts, secrets and the confirmation policy come from settings alone. Without a workspace
// there, the files are restored from the saved checkpoints.
func (c *Client) Import(ctx context.Context, id string, saved store.FileStore, settings event.Settings) (string, error) {
	base, err := store.ReadBase(ctx, saved)
	switch {
	case errors.Is(err, store.ErrForeign):
		return c.importForeign(ctx, cmp.Or(id, NewID()), saved, settings)
	case errors.Is(err, fs.ErrNotExist):
		return "", explain(fs.ErrNotExist, "%s is missing; name the folder of one conversation, such as conversations/ID in a store",
			store.Locate(saved, "base_state.json"))
	case err != nil:
		return "", err
	}
	id = cmp.Or(id, base.ID)
	log, err := store.OpenLog(ctx, saved)
	if err != nil {
		return "", err
	}
	if log.Len() < 2 {
		return "", refused(fmt.Errorf("the conversation at %s never got as far as its task; start it anew", store.Locate(saved, "")))
	}
	base.Settings = harmless(base.Settings, settings.Sandbox)
	overlay(&base, settings)
	base.Endpoint, base.Commit, base.Status.Model = "", "", ""
	return id, c.transplant(ctx, source{files: saved, length: log.Len(), mark: log.Len()}, id, base)
}

func (c *Client) importForeign(ctx context.Context, id string, saved store.FileStore, settings event.Settings) (string, error) {
	events, err := trajectory.Import(ctx, saved)
	if err != nil {
		return "", fmt.Errorf("the OpenHands conversation at %s: %w", store.Locate(saved, ""), err)
	}
	return id, c.begin(ctx, id, workflows.Input{Settings: settings, Seed: activities.SeedImport}, events)
}

// harmless returns the saved settings that cannot reach beyond a container.
func harmless(was event.Settings, sandbox string) event.Settings {
	kept := event.Settings{
		Agent: was.Agent, Headless: was.Headless, MaxIterations: was.MaxIterations, MaxBudget: was.MaxBudget,
		OutputSchema: was.OutputSchema, Inputs: was.Inputs, UserID: was.UserID,
	}
	if sandbox == event.SandboxLocal {
		return kept
	}
	kept.Image, kept.Setup, kept.Env, kept.Until = was.Image, was.Setup, was.Env, was.Until
	if was.Network == "none" {
		kept.Network = was.Network
	}
	if kept.Until != "" || len(kept.Env) > 0 {
		kept.Sandbox = event.SandboxDocker // the worker's own default may be the host
	}
	return kept
}
