package client

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"

	"go.temporal.io/api/serviceerror"
	temporal "go.temporal.io/sdk/client"

	"github.com/steadyhands/steadyhands/activities"
	"github.com/steadyhands/steadyhands/agents/trajectory"
	"github.com/steadyhands/steadyhands/event"
	"github.com/steadyhands/steadyhands/store"
	"github.com/steadyhands/steadyhands/workflows"
)

// Start begins a new conversation under an id that nothing has used.
func (c *Client) Start(ctx context.Context, id, task string, settings event.Settings) error {
	if err := workflows.CheckText("task", task); err != nil {
		return refused(err)
	}
	task, settings = c.maskedStart(task, settings)
	return c.begin(ctx, id, workflows.Input{Task: task, Settings: settings}, nil)
}

// Replay begins a conversation that runs a recorded script. With live, the model takes over at the script's end.
func (c *Client) Replay(ctx context.Context, id string, script *trajectory.Script, live bool, settings event.Settings) error {
	task, settings := c.maskedStart(script.Task, settings)
	in := workflows.Input{Task: event.Line("Replay: "+task, activities.TaskLine), Settings: settings, Seed: activities.SeedReplay}
	return c.begin(ctx, id, in, activities.Recording{Script: *script, Live: live})
}

// begin stores the seed, if there is one, and starts the workflow.
func (c *Client) begin(ctx context.Context, id string, in workflows.Input, seed any) error {
	if err := in.Validate(); err != nil {
		return refused(err)
	}
	if err := c.checkFree(ctx, id); err != nil {
		return err
	}
	if seed != nil {
		data, err := json.Marshal(seed)
		if err != nil {
			return err
		}
		if err := c.Files(id).Replace(ctx, in.Seed.Key(), data); err != nil {
			return err
		}
	}
	if err := c.introduce(ctx, id, in.Secrets); err != nil {
		return err
	}
	options := c.startOptions(id, in.Task)
	options.WorkflowExecutionErrorWhenAlreadyStarted = true
	_, err := c.Temporal.ExecuteWorkflow(ctx, options, workflows.Name, in)
	if _, running := errors.AsType[*serviceerror.WorkflowExecutionAlreadyStarted](err); running {
		return taken(id)
	}
	if err != nil {
		return fmt.Errorf("starting the conversation: %w", err)
	}
	return nil
}

func (c *Client) startOptions(id, task string) temporal.StartWorkflowOptions {
	options := temporal.StartWorkflowOptions{ID: id, TaskQueue: c.TaskQueue}
	if task != "" {
		options.StaticSummary = event.CodeSpan(event.Line(task, 150))
	}
	return options
}

func (c *Client) introduce(ctx context.Context, id string, secrets []string) error {
	if c.Introduce == nil {
		return nil
	}
	return c.Introduce(ctx, id, secrets)
}

// checkFree refuses an id under which anything has happened, or a conversation is loading.
func (c *Client) checkFree(ctx context.Context, id string) error {
	if id == "" {
		return refused(errors.New("the conversation's id is empty"))
	}
	log, err := store.OpenLog(ctx, c.Files(id))
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err != nil:
		return err
	case log.Len() > 0:
		return taken(id)
	}
	if open, err := activities.IsOpen(ctx, c.Temporal, id); !open {
		return err
	}
	return taken(id)
}

func taken(id string) error {
	return explain(ErrTaken, "%s", activities.TakenMessage(id))
}
