// Package activities adapts the agents, tools, sandboxes and store to Temporal. It adds heartbeats, sorts faults
// into those that a retry can mend and those that it cannot, and makes every write safe to repeat.
package activities

import (
	"context"
	"log/slog"
	"runtime"
	"sync"

	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/worker"

	"github.com/steadyhands/steadyhands/config"
	"github.com/steadyhands/steadyhands/host"
	"github.com/steadyhands/steadyhands/store"
	"github.com/steadyhands/steadyhands/tools"
	"github.com/steadyhands/steadyhands/tools/mcp"
)

// Service is what the activities ask of Temporal. Its client fits.
type Service interface {
	CountWorkflow(context.Context, *workflowservice.CountWorkflowExecutionsRequest) (*workflowservice.CountWorkflowExecutionsResponse, error)
	DescribeWorkflowExecution(ctx context.Context, id, run string) (*workflowservice.DescribeWorkflowExecutionResponse, error)
	RecordActivityHeartbeat(ctx context.Context, token []byte, details ...any) error
}

// Options is what the activities work with.
type Options struct {
	Config   *config.Config
	Temporal Service
	Store    store.FileStore
	Host     *host.Host
	Logger   *slog.Logger
	// Tools are offered to every agent, beside its own.
	Tools []tools.Tool
	// Trusted says that only this machine's user can start workflows, so their input may name any folder,
	// mount or secret, and the local sandbox.
	Trusted bool
	// ConfigOf, if set, gives each conversation a configuration. It reports whether the conversation's caller
	// handed that over, or it is the default.
	ConfigOf func(conversation string) (cfg *config.Config, own bool, err error)
}

// Activities holds what a worker keeps between activities. All of it can be rebuilt from the store.
type Activities struct {
	Options
	mcp        *mcp.Pool
	searchable searchability
	// lanes is nil unless this worker shares its processors with Temporal.
	lanes *lanes
	// hasCallers is set where configurations come from callers, and not from whoever runs the worker.
	hasCallers bool

	mu       sync.Mutex
	sessions map[string]*session
}

// New returns the activities of one worker.
func New(options Options) *Activities {
	hasCallers := options.ConfigOf != nil
	if !hasCallers {
		options.ConfigOf = func(string) (*config.Config, bool, error) { return options.Config, false, nil }
	}
	a := &Activities{Options: options, mcp: mcp.NewPool(), hasCallers: hasCallers, sessions: map[string]*session{}}
	if options.Trusted {
		a.lanes = newLanes(lanesPerProcessor*runtime.GOMAXPROCS(0), laneTime)
	}
	return a
}

// Register adds the activities to a worker.
func (a *Activities) Register(registry worker.ActivityRegistry) {
	for name, function := range map[string]any{
		OpenName: a.open, PrepareName: a.prepare, StepName: a.step, RunToolName: a.runTool,
		RecordName: a.record, RewindName: a.rewind, ReleaseName: a.release, NotifyName: a.notify,
	} {
		registry.RegisterActivityWithOptions(function, activity.RegisterOptions{Name: name})
	}
}

// QueueOf names the task queue on which a host takes the work that needs its sandboxes.
func QueueOf(hostID string) string { return "steady-host-" + hostID }

// Close ends the MCP servers. Commands go on in their sandboxes.
func (a *Activities) Close() { a.mcp.Close() }

func (a *Activities) isOpen(ctx context.Context, id string) (bool, error) {
	return IsOpen(ctx, a.Temporal, id)
}

// IsOpen reports whether a conversation's workflow is still running.
func IsOpen(ctx context.Context, temporal Service, id string) (bool, error) {
	described, err := temporal.DescribeWorkflowExecution(ctx, id, "")
	if isNotFound(err) {
		return false, nil
	}
	return err == nil && described.WorkflowExecutionInfo.CloseTime == nil, err
}
