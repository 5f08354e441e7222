package activities

import (
	"context"

	"go.temporal.io/sdk/activity"

	"github.com/steadyhands/steadyhands/event"
	"github.com/steadyhands/steadyhands/notify"
)

func (a *Activities) notify(ctx context.Context, status event.Status) error {
	cfg, _, err := a.ConfigOf(status.ID)
	if err == nil {
		err = notify.Send(ctx, cfg.Notify, activity.GetInfo(ctx).WorkflowExecution.ID, status)
	}
	if err != nil && notify.Permanent(err) {
		a.Logger.Warn("The webhook was refused.", "conversation", status.ID, "error", err)
		err = fatal(err)
	}
	return forHistory(err, event.Plain)
}
