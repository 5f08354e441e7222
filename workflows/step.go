package workflows

import (
	"cmp"
	"fmt"
	"math"
	"time"

	"go.temporal.io/sdk/workflow"

	"github.com/steadyhands/steadyhands/activities"
	"github.com/steadyhands/steadyhands/event"
	"github.com/steadyhands/steadyhands/llm"
)

// step asks the agent what to do next. The reply is empty when the step went on a condensation, or on waiting
// for the provider: the next turn then checks the limits and asks again.
func (c *conversation) step(ctx workflow.Context) (activities.StepOutput, error) {
	var reply activities.StepOutput
	if err := c.trimInbox(ctx); err != nil {
		return reply, err
	}
	c.Status.Doing = "thinking"
	in := activities.StepInput{Model: c.Status.Model, Budgeted: c.Status.MaxBudget > 0, Failures: c.Failures, Overflows: c.Overflows}
	summary := fmt.Sprintf("Step %d: ask the agent", c.Status.Local.Steps+1)
	err := c.call(ctx, job{activity: activities.StepName, summary: summary, interruptible: true}, &in, &reply)
	c.Status.Doing = ""
	if activities.FaultOf(err) == activities.Throttled {
		return reply, c.backOff(ctx, err)
	}
	if err != nil {
		return reply, err
	}
	c.Failures = 0
	if reply.Overflowed {
		c.Overflows++
	} else if reply.Event > 0 {
		c.Overflows = 0
	}
	if reply.Mark != nil {
		c.Detector.Observe(*reply.Mark)
	}
	c.Status.Answer, c.Status.AnsweredBy = cmp.Or(reply.Said, c.Status.Answer), cmp.Or(reply.Model, c.Status.AnsweredBy)
	c.Status.Updated = workflow.Now(ctx).UTC()
	if !c.enter(ctx, event.Running, "") {
		c.showDetails(ctx)
		if c.Status.Local.Steps%reportInterval == 0 {
			c.reportToParent(ctx)
		}
	}
	return reply, nil
}

// backOff waits on a durable timer for a provider that throttles or is down. A resume tries again at once.
func (c *conversation) backOff(ctx workflow.Context, cause error) error {
	c.Failures++
	// Conversations must not come back in step with each other, and a checksum is the same on replay.
	seed := fmt.Sprintf("%s/%d", c.Status.ID, workflow.Now(ctx).UnixNano())
	jitter := float64(checksum(seed)) / math.MaxUint32
	next := workflow.Now(ctx).UTC().Add(llm.Backoff(c.Failures, activities.DetailsOf(cause).RetryAfter, jitter))
	c.Status.NextTry = next
	defer func() { c.Status.NextTry = time.Time{} }()
	c.resumed = false
	reason := fmt.Sprintf("%s; next try at %s UTC", explain(cause), next.Format(time.TimeOnly))
	return c.wait(ctx, waiting{shown: showing(event.RateLimited, reason), until: next, over: func() bool { return c.resumed }})
}
