package workflows

import (
	"cmp"
	"fmt"

	"github.com/steadyhands/steadyhands/event"
)

// Resumption is the payload of resume. What it leaves out stays as it is, except that a limit which ended the
// conversation is raised by its first amount.
type Resumption struct {
	MaxIterations int     `json:"max_iterations,omitempty"`
	MaxBudget     float64 `json:"max_budget,omitempty"`
	Model         string  `json:"model,omitempty"`

	raise bool
}

// Validate refuses negative limits.
func (r Resumption) Validate() error {
	return event.Settings{MaxIterations: r.MaxIterations, MaxBudget: r.MaxBudget}.Validate()
}

// over keeps what an earlier resume asked for, if that has yet to be acted on.
func (r Resumption) over(earlier *Resumption) *Resumption {
	if earlier != nil {
		r.MaxIterations, r.MaxBudget = cmp.Or(r.MaxIterations, earlier.MaxIterations), cmp.Or(r.MaxBudget, earlier.MaxBudget)
		r.Model = cmp.Or(r.Model, earlier.Model)
	}
	return &r
}

// limit is a control flag: something that a conversation uses up.
type limit interface {
	// reached returns the reason to stop, or "".
	reached(used event.Metrics) string
	resume(used event.Metrics, r Resumption)
	// allot gives one of several delegates its part of what is left.
	allot(used event.Metrics, delegates int, to *event.Settings) bool
}

func (c *conversation) limits() []limit {
	return []limit{
		iterationLimit{max: &c.Status.MaxIterations, first: c.Terms.Iterations},
		budgetLimit{max: &c.Status.MaxBudget, first: c.Terms.Budget},
	}
}

// checkLimits comes before each model call.
func (c *conversation) checkLimits() error {
	for _, l := range c.limits() {
		if reason := l.reached(c.spent()); reason != "" {
			return stopped(reason)
		}
	}
	return nil
}

// applyResumption acts on the last resume, as soon as the stored limits are known.
func (c *conversation) applyResumption() {
	if c.resumption == nil || !c.opened {
		return
	}
	for _, l := range c.limits() {
		l.resume(c.spent(), *c.resumption)
	}
	if c.resumption.Model != "" {
		c.Status.Model = c.resumption.Model
	}
	c.resumption, c.Changed = nil, true
}

type iterationLimit struct {
	max   *int
	first int
}

func (l iterationLimit) reached(used event.Metrics) string {
	if used.Steps < *l.max {
		return ""
	}
	return fmt.Sprintf("reached the iteration limit of %d; resume raises it by %d", *l.max, l.first)
}

func (l iterationLimit) resume(used event.Metrics, r Resumption) {
	if r.MaxIterations > 0 {
		*l.max = r.MaxIterations
	} else if r.raise && l.reached(used) != "" {
		*l.max = max(*l.max, used.Steps) + l.first
	}
}

func (l iterationLimit) allot(used event.Metrics, delegates int, to *event.Settings) bool {
	to.MaxIterations = (*l.max - used.Steps) / delegates
	return to.MaxIterations > 0
}

// budgetLimit is in US dollars. Zero means no limit.
type budgetLimit struct {
	max   *float64
	first float64
}

func (l budgetLimit) reached(used event.Metrics) string {
	if *l.max == 0 || used.Cost < *l.max {
		return ""
	}
	return fmt.Sprintf("reached the budget of $%g, with %s spent; resume raises it", *l.max, used.Price())
}

func (l budgetLimit) resume(used event.Metrics, r Resumption) {
	switch {
	case r.MaxBudget > 0:
		*l.max = r.MaxBudget
	case r.raise && l.reached(used) != "" && l.first > 0:
		*l.max = used.Cost + l.first
	case r.raise && l.reached(used) != "":
		*l.max += used.Cost // it was first set by a resume
	}
}

func (l budgetLimit) allot(used event.Metrics, delegates int, to *event.Settings) bool {
	if *l.max > 0 {
		to.MaxBudget = (*l.max - used.Cost) / float64(delegates)
	}
	return l.reached(used) == ""
}
