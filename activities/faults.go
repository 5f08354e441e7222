package activities

import (
	"errors"
	"fmt"
	"time"

	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/temporal"

	"github.com/steadyhands/steadyhands/agents/memory"
	"github.com/steadyhands/steadyhands/checkpoint"
	"github.com/steadyhands/steadyhands/event"
	"github.com/steadyhands/steadyhands/host"
	"github.com/steadyhands/steadyhands/llm"
	"github.com/steadyhands/steadyhands/sandbox"
	"github.com/steadyhands/steadyhands/store"
)

// Fault is a failure that the workflow decides about. Temporal retries all others by itself.
type Fault string

// The faults.
const (
	Fatal     Fault = "Fatal"     // no retry can mend it
	Throttled Fault = "Throttled" // the provider throttles or is down
	NoKey     Fault = "NoKey"     // a key or a secret is missing
	WrongHost Fault = "WrongHost" // another host has the sandbox
	Full      Fault = "Full"      // this host is at its limit of sandboxes
)

// admissionRetry is how often a conversation asks again for room on a full host.
const admissionRetry = 2 * time.Second

// Details is what a fault tells the workflow.
type Details struct {
	RetryAfter time.Duration `json:"retry_after,omitempty"`
	Queue      string        `json:"queue,omitempty"`
}

// FaultOf returns the fault that an activity's error is, or "".
func FaultOf(err error) Fault {
	if failure, ok := errors.AsType[*temporal.ApplicationError](err); ok && (failure.NonRetryable() || failure.Type() == string(Full)) {
		return Fault(failure.Type())
	}
	return ""
}

// DetailsOf returns the details of a fault.
func DetailsOf(err error) (details Details) {
	if failure, ok := errors.AsType[*temporal.ApplicationError](err); ok {
		_ = failure.Details(&details) // most faults have none
	}
	return details
}

// faultError is a fault on its way out of an activity.
type faultError struct {
	fault   Fault
	details Details
	error
}

func (e faultError) Unwrap() error { return e.error }

func fatal(err error) error {
	if err == nil {
		return nil
	}
	return faultError{fault: Fatal, error: err}
}

func fatalf(format string, args ...any) error { return fatal(fmt.Errorf(format, args...)) }

func is[E error](err error) bool {
	_, ok := errors.AsType[E](err)
	return ok
}

func isNotFound(err error) bool { return is[*serviceerror.NotFound](err) }

// classify sorts an error into a fault, or leaves it for Temporal to retry.
func classify(err error) (Fault, Details) {
	if known, ok := errors.AsType[faultError](err); ok {
		return known.fault, known.details
	}
	if failure, ok := errors.AsType[*llm.Error](err); ok {
		switch failure.Class {
		case llm.Throttled, llm.Down, llm.Unreachable:
			return Throttled, Details{RetryAfter: failure.RetryAfter}
		case llm.NoKey:
			return NoKey, Details{}
		default:
			return Fatal, Details{}
		}
	}
	switch {
	case errors.Is(err, host.ErrFull):
		return Full, Details{}
	case is[*store.DamageError](err), is[*sandbox.SetupError](err), is[*host.RefusedError](err),
		errors.Is(err, memory.ErrCannotShrink), errors.Is(err, store.ErrTooLarge), errors.Is(err, checkpoint.ErrHoldsStore):
		return Fatal, Details{}
	}
	return "", Details{}
}

// forHistory words an error for Temporal's history: short, masked, and without a chain of causes that is neither.
func forHistory(err error, mask func(string) string) error {
	if err == nil {
		return nil
	}
	message := event.Line(mask(err.Error()), 2000)
	switch fault, details := classify(err); fault {
	case "":
		return temporal.NewApplicationError(message, "Passing")
	case Full: // Temporal's own retries add nothing to the history, however long the wait
		return temporal.NewApplicationErrorWithOptions(message, string(Full), temporal.ApplicationErrorOptions{NextRetryDelay: admissionRetry})
	default:
		return temporal.NewNonRetryableApplicationError(message, string(fault), nil, details)
	}
}
