package activities

import (
	"context"
	"errors"

	"go.temporal.io/sdk/activity"

	"github.com/steadyhands/steadyhands/event"
	"github.com/steadyhands/steadyhands/notify"
)

func (a *Activities) notify(ctx context.Context, status event.Status) error {
	cfg, _, err := a.ConfigOf(status.ID)
	if err == nil && cfg.Notify.URL == "" {
		// The conversation began with a URL. Like a key, one from a shell is lost with a reboot.
		a.Logger.Warn("The webhook waits for its URL.", "conversation", status.ID)
		err = errors.New("notify.url is not set any more; set it in the settings file, or in a shell that runs `steady server start`")
	}
	if err == nil {
		err = notify.Send(ctx, cfg.Notify, activity.GetInfo(ctx).WorkflowExecution.ID, status)
	}
	if err != nil && notify.Permanent(err) {
		a.Logger.Warn("The webhook was refused.", "conversation", status.ID, "error", err)
		err = fatal(err)
	}
	return forHistory(err, event.Plain)
}
