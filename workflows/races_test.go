package workflows

import (
	"encoding/json"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/testsuite"

	"github.com/steadyhands/steadyhands/activities"
	"github.com/steadyhands/steadyhands/event"
)

// stage runs a conversation on stand-in activities, so that a signal can be timed to any one of them. The agent's
// every reply is one action, which finishes the task.
type stage struct {
	*testsuite.TestWorkflowEnvironment
	risk event.Risk
	// during is called inside each activity, with how often that one has run. Its error is the activity's.
	during func(name string, run int) error

	ran []string
	log []event.Event
}

func newStage() *stage {
	var suite testsuite.WorkflowTestSuite
	suite.SetLogger(silent)
	s := &stage{TestWorkflowEnvironment: suite.NewTestWorkflowEnvironment(), risk: event.RiskLow, log: make([]event.Event, 2)}
	s.SetTestTimeout(time.Minute)
	s.during = func(string, int) error { return nil }
	s.RegisterActivityWithOptions(func(activities.OpenInput) (activities.OpenOutput, error) {
		return activities.OpenOutput{
			Status: event.Status{State: event.Loading, MaxIterations: 10}, Terms: activities.Terms{Confirm: event.ConfirmRisky},
		}, s.during(activities.OpenName, 1)
	}, activity.RegisterOptions{Name: activities.OpenName})
	for _, name := range []string{
		activities.PrepareName, activities.StepName, activities.RunToolName, activities.RecordName, activities.RewindName, activities.ReleaseName,
	} {
		s.RegisterActivityWithOptions(func(call activities.Call) (activities.StepOutput, error) { return s.perform(name, call) },
			activity.RegisterOptions{Name: name})
	}
	return s
}

func (s *stage) perform(name string, call activities.Call) (out activities.StepOutput, err error) {
	s.ran = append(s.ran, name)
	if err := s.during(name, s.runs(name)); err != nil {
		return out, err
	}
	s.log = append(s.log, call.Entries...)
	switch out.Events = len(s.log); name {
	case activities.StepName:
		out.Event, out.Actions = len(s.log), []activities.Action{{ID: s.runs(name), Rating: event.Rating{Risk: s.risk}}}
	case activities.RunToolName:
		out.Ending = &event.Ending{State: event.Finished}
	}
	return out, nil
}

func (s *stage) runs(name string) int {
	return len(slices.DeleteFunc(slices.Clone(s.ran), func(ran string) bool { return ran != name }))
}

// signalWith makes a signal arrive in the same workflow task as the first result of an activity.
func (s *stage) signalWith(activity, signal string, payload any) {
	s.during = func(name string, run int) error {
		if name == activity && run == 1 {
			s.SignalWorkflowSkippingWorkflowTask(signal, payload)
		}
		return nil
	}
}

func (s *stage) play(t *testing.T) (status event.Status) {
	s.ExecuteWorkflow(Conversation, Input{Task: "the task"})
	require.NoError(t, s.GetWorkflowResult(&status))
	return status
}

func TestAMessageIsHeardWheneverItComes(t *testing.T) {
	for name, steps := range map[string]int{
		activities.OpenName: 1, activities.PrepareName: 1, activities.RunToolName: 2, activities.RecordName: 2, activities.ReleaseName: 2,
	} {
		t.Run(name, func(t *testing.T) {
			s := newStage()
			s.signalWith(name, SignalMessage, "one more thing")
			require.Equal(t, event.Finished, s.play(t).State)
			require.Equal(t, steps, s.runs(activities.StepName))
			require.Len(t, slices.DeleteFunc(s.log, func(e event.Event) bool { return !isMessage(e) }), 1)
		})
	}
}

func TestLateSignalsLeaveTheEndAsItIs(t *testing.T) {
	for _, signal := range []string{SignalPause, SignalStop} {
		s := newStage()
		s.signalWith(activities.ReleaseName, signal, nil)
		status := s.play(t)
		require.Equal(t, event.Finished, status.State, signal)
		require.Empty(t, status.Reason, signal)
	}
}

func TestARewindBeatsAFinish(t *testing.T) {
	s := newStage()
	s.signalWith(activities.RunToolName, SignalRewind, 1)
	s.RegisterDelayedCallback(func() { s.SignalWorkflow(SignalStop, nil) }, time.Hour)
	require.Equal(t, event.Stopped, s.play(t).State)
	require.Equal(t, 1, s.runs(activities.RewindName))
}

func TestARewindSparesAMessageThatFollowsIt(t *testing.T) {
	s, heardFirst := newStage(), false
	s.during = func(name string, run int) error {
		switch {
		case name == activities.RunToolName && run == 1:
			s.SignalWorkflowSkippingWorkflowTask(SignalRewind, 1)
		case name == activities.RecordName && run == 1:
			s.SignalWorkflowSkippingWorkflowTask(SignalMessage, "try another way")
		case name == activities.StepName && run == 2:
			heardFirst = slices.ContainsFunc(s.log, isMessage)
		}
		return nil
	}
	require.Equal(t, event.Finished, s.play(t).State)
	require.False(t, heardFirst, "it was stored before the rewind, which takes it back")
	require.Len(t, slices.DeleteFunc(s.log, func(e event.Event) bool { return !isMessage(e) }), 1)
}

func TestAModelChosenWhileLoadingIsKept(t *testing.T) {
	s := newStage()
	s.signalWith(activities.PrepareName, SignalResume, Resumption{Model: "big"})
	require.Equal(t, "big", s.play(t).Model)
}

func TestAConfirmationThatComesWithTheReplyIsTooEarly(t *testing.T) {
	s := newStage()
	s.risk = event.RiskHigh
	s.signalWith(activities.StepName, SignalConfirm, 1)
	s.RegisterDelayedCallback(func() { s.SignalWorkflow(SignalStop, nil) }, time.Hour)
	require.Equal(t, event.Stopped, s.play(t).State)
	require.Zero(t, s.runs(activities.RunToolName))
}

func TestWhatRefusesBeatsAConfirmationThatComesWithIt(t *testing.T) {
	for signal, payload := range map[string]any{SignalMessage: "no, wait", SignalReject: 1, SignalStop: nil} {
		s := newStage()
		s.risk = event.RiskHigh
		s.RegisterDelayedCallback(func() {
			s.SignalWorkflowSkippingWorkflowTask(SignalConfirm, 1)
			s.SignalWorkflow(signal, payload)
		}, time.Hour)
		s.RegisterDelayedCallback(func() { s.SignalWorkflow(SignalStop, nil) }, 2*time.Hour)
		require.Equal(t, event.Stopped, s.play(t).State, signal)
		require.Zero(t, s.runs(activities.RunToolName), signal)
	}
}

func TestABrokenConfigurationParksWithoutSpinning(t *testing.T) {
	s, mended := newStage(), false
	s.during = func(name string, _ int) error {
		if mended || name == activities.OpenName || name == activities.PrepareName {
			return nil
		}
		return temporal.NewNonRetryableApplicationError("the settings file is broken", string(activities.NoKey), nil)
	}
	s.RegisterDelayedCallback(func() {
		mended = true
		s.SignalWorkflow(SignalResume, nil)
	}, time.Hour)
	require.Equal(t, event.Finished, s.play(t).State)
	require.Less(t, len(s.ran), 10)
}

func TestAnOvertakenReportIsIgnored(t *testing.T) {
	c := &conversation{delegates: []*delegate{{Delegate: event.Delegate{ID: "child", Action: 7}}}}
	for _, r := range []report{
		{ID: "child", Number: 2, State: event.AwaitingConfirmation, Pending: &event.Pending{Action: "3"}},
		{ID: "child", Number: 1, State: event.Running},
	} {
		payload, err := json.Marshal(r)
		require.NoError(t, err)
		act, err := c.onReport(payload)
		require.NoError(t, err)
		act(nil)
	}
	require.NoError(t, c.checkPending("7.3"))
}
