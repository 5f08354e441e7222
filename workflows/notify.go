package workflows

import (
	"fmt"
	"time"

	enumspb "go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/steadyhands/steadyhands/activities"
	"github.com/steadyhands/steadyhands/event"
)

// NotifyName is the workflow type that delivers one webhook.
const NotifyName = "SteadyNotification"

// notify hands the status to a workflow of its own, whose retries neither hold up the conversation nor end with it.
func (c *conversation) notify(ctx workflow.Context) {
	if !c.Terms.Notify || c.Parent != nil {
		return
	}
	ctx = workflow.WithChildOptions(ctx, workflow.ChildWorkflowOptions{
		WorkflowID:        fmt.Sprintf("steady-notify-%s-%d", workflow.GetInfo(ctx).OriginalRunID, c.entries),
		ParentClosePolicy: enumspb.PARENT_CLOSE_POLICY_ABANDON,
	})
	if err := workflow.ExecuteChildWorkflow(ctx, NotifyName, c.status()).GetChildWorkflowExecution().Get(ctx, nil); err != nil {
		workflow.GetLogger(ctx).Warn("The webhook was not queued.", "error", err)
	}
}

// Notification calls the webhook, and tries again for up to three days.
func Notification(ctx workflow.Context, status event.Status) error {
	ctx = workflow.WithActivityOptions(ctx, workflow.ActivityOptions{
		StartToCloseTimeout:    time.Minute,
		ScheduleToCloseTimeout: 72 * time.Hour,
		RetryPolicy:            &temporal.RetryPolicy{InitialInterval: time.Second, MaximumInterval: 10 * time.Minute},
	})
	return workflow.ExecuteActivity(ctx, activities.NotifyName, status).Get(ctx, nil)
}
