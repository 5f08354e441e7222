package steadyhands

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"strconv"

	enumspb "go.temporal.io/api/enums/v1"
	temporal "go.temporal.io/sdk/client"
	sdk "go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"github.com/steadyhands/steadyhands/config"
	"github.com/steadyhands/steadyhands/event"
	"github.com/steadyhands/steadyhands/host"
	"github.com/steadyhands/steadyhands/worker"
	"github.com/steadyhands/steadyhands/workflows"
)

// WorkerOptions is what a worker brings to its conversations. The fields are those of [Options].
type WorkerOptions struct {
	LLM   LLM
	Tools []Tool
	// Config also says, in its section Worker, which folders, mounts and secrets a conversation may ask for.
	Config *config.Config
}

// Register adds the workflows and activities to a Temporal worker of yours, before you start it. Call stop after you
// have stopped it. All workers of its task queue need the same tools, agents and store.
func Register(ctx context.Context, connection temporal.Client, registry sdk.Registry, options WorkerOptions) (stop func() error, err error) {
	r := &runtime{}
	if r.config, err = configure(options.Config, options.LLM); err != nil {
		return nil, err
	}
	dir, err := r.lockFreeHost()
	if err == nil {
		err = r.addWorker(ctx, connection, worker.Options{Tools: options.Tools, HostHome: dir})
	}
	if err == nil {
		r.worker.Register(registry)
		err = r.worker.Start()
	}
	if err != nil {
		return nil, errors.Join(err, r.release())
	}
	return r.release, nil
}

// lockFreeHost takes the first of this program's host folders that no other run of it holds. So a restart finds the
// sandboxes that the run before it left.
func (r *runtime) lockFreeHost() (string, error) {
	for number := 1; ; number++ {
		dir := filepath.Join(r.config.Home, "sdk-workers", event.SafeName(filepath.Base(os.Args[0])), strconv.Itoa(number))
		if err := r.lock(host.Guest{Dir: dir}); !errors.Is(err, host.ErrOccupied) {
			return dir, err
		}
	}
}

// Child is a conversation that a workflow has started. SignalChildWorkflow sends it the usual signals.
type Child struct{ workflow.ChildWorkflowFuture }

// StartChild runs a conversation as a child workflow, under the child options in ctx. Unless those say otherwise, it
// stops in good order when its parent closes.
func StartChild(ctx workflow.Context, task string, settings Settings) Child {
	options := workflow.GetChildWorkflowOptions(ctx)
	options.ParentClosePolicy = cmp.Or(options.ParentClosePolicy, enumspb.PARENT_CLOSE_POLICY_REQUEST_CANCEL)
	return Child{workflow.ExecuteChildWorkflow(workflow.WithChildOptions(ctx, options), workflows.Name, workflows.Input{Task: task, Settings: settings})}
}

// Result waits for the conversation's end. As with Run, only ERROR is also an error.
func (c Child) Result(ctx workflow.Context) (status Status, err error) {
	err = c.Get(ctx, &status)
	if last, failed := workflows.LastStatus(err); failed {
		return last, failure(last)
	}
	return status, err
}
