package workflows

import (
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"
)

// Register adds the workflows to a worker or a replayer.
func Register(registry worker.WorkflowRegistry) {
	registry.RegisterWorkflowWithOptions(Conversation, workflow.RegisterOptions{Name: Name})
	registry.RegisterWorkflowWithOptions(Notification, workflow.RegisterOptions{Name: NotifyName})
}
