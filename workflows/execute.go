package workflows

import (
	"errors"
	"fmt"
	"time"

	enumspb "go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/steadyhands/steadyhands/activities"
)

const (
	// longestActivity is no limit that anything should meet: heartbeats are what find a dead worker.
	longestActivity = 30 * 24 * time.Hour
	// quietAttempts and quietWait are how long a fault may last before the status names it.
	quietAttempts = 4
	quietWait     = 5 * time.Second
)

// job is an activity and the rules that it runs under.
type job struct {
	activity string
	// summary is the line that Temporal's UI shows, as Markdown.
	summary string
	// onHost sends it to the host that has the sandbox.
	onHost bool
	// interruptible lets a stop or a rewind abandon it.
	interruptible bool
	// dispensable gives up where others wait for a fault to pass.
	dispensable bool
	// parking returns a missing key as an error, where others pause for it.
	parking bool
}

// errHostLost says that the sandbox's host stayed away for longer than the conversation waits.
var errHostLost = errors.New("the host that has the sandbox stayed away too long")

// call runs an activity that works on the log. It hands over the inbox, and takes note of the progress.
func (c *conversation) call(ctx workflow.Context, j job, in activities.Caller, out activities.Reporter) error {
	for {
		sent := c.fill(ctx, in.Common())
		err := c.execute(ctx, j, in, out)
		switch {
		case err == nil:
			c.advance(*out.Report(), sent)
			return nil
		case activities.FaultOf(err) == activities.NoKey && !j.parking && !c.Status.State.Ended():
			c.Paused = explain(err)
			err = c.holdWhilePaused(ctx)
		case errors.Is(err, errHostLost) && c.Parent == nil:
			c.Queue = ""
			err = c.prepare(ctx, true)
		}
		if err != nil {
			return err
		}
	}
}

// execute runs an activity until it succeeds or meets a fault that waiting cannot mend. It first tries briefly,
// so that it can say in the status what it waits for.
func (c *conversation) execute(ctx workflow.Context, j job, in, out any) error {
	defer c.setDelay(ctx, "")
	for patient := false; ; {
		err := c.attempt(workflow.WithActivityOptions(ctx, c.optionsFor(j, patient)), j, in, out)
		_, failed := errors.AsType[*temporal.ActivityError](err)
		switch fault := activities.FaultOf(err); {
		case !failed:
			return err
		case fault == activities.WrongHost:
			c.Queue, patient = activities.DetailsOf(err).Queue, false
			continue
		case j.dispensable:
			return err
		case fault == activities.Full:
			c.setDelay(ctx, explain(err))
		case fault != "":
			return err
		case unclaimed(err) && patient:
			return errHostLost
		case unclaimed(err):
			c.setDelay(ctx, fmt.Sprintf("waiting for the host that has the sandbox (task queue %s)", c.Queue))
		default:
			c.setDelay(ctx, "trying again: "+explain(err))
		}
		patient = true
	}
}

func (c *conversation) attempt(ctx workflow.Context, j job, in, out any) error {
	interrupted := func() bool { return j.interruptible && c.interruption() != nil }
	if interrupted() {
		return c.interruption()
	}
	cancellable, cancel := workflow.WithCancel(ctx)
	defer cancel()
	future := workflow.ExecuteActivity(cancellable, j.activity, in)
	if err := workflow.Await(ctx, func() bool { return future.IsReady() || interrupted() }); err != nil {
		return err
	}
	if !future.IsReady() {
		return c.interruption()
	}
	c.drain(ctx)
	return future.Get(ctx, out)
}

func (c *conversation) optionsFor(j job, patient bool) workflow.ActivityOptions {
	options := workflow.ActivityOptions{
		Summary:             j.summary,
		StartToCloseTimeout: longestActivity,
		HeartbeatTimeout:    activities.HeartbeatTimeout,
		RetryPolicy:         &temporal.RetryPolicy{InitialInterval: 100 * time.Millisecond, MaximumInterval: 5 * time.Second},
		// Eager dispatch would hand the job straight back to a worker that has just failed it.
		DisableEagerExecution: patient,
	}
	if !patient {
		options.RetryPolicy.MaximumAttempts = quietAttempts
		options.RetryPolicy.NonRetryableErrorTypes = []string{string(activities.Full)}
	}
	if j.onHost && c.Queue != "" {
		options.TaskQueue = c.Queue
		if !patient {
			options.ScheduleToStartTimeout = quietWait
		} else if c.Terms.Movable {
			options.ScheduleToStartTimeout = c.Terms.HostTimeout
		}
	}
	return options
}

// unclaimed reports whether no worker took the activity in time.
func unclaimed(err error) bool {
	timeout, ok := errors.AsType[*temporal.TimeoutError](err)
	return ok && timeout.TimeoutType() == enumspb.TIMEOUT_TYPE_SCHEDULE_TO_START
}
