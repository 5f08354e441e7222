package tests

import (
	"context"
	"fmt"
	"log/slog"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/testsuite"

	"github.com/steadyhands/steadyhands/activities"
	"github.com/steadyhands/steadyhands/config"
	"github.com/steadyhands/steadyhands/event"
	"github.com/steadyhands/steadyhands/host"
	"github.com/steadyhands/steadyhands/internal/testenv"
	"github.com/steadyhands/steadyhands/llm/llmtest"
	"github.com/steadyhands/steadyhands/store"
	"github.com/steadyhands/steadyhands/tests/rig"
	"github.com/steadyhands/steadyhands/workflows"
)

func TestAThrottledConversationWaits(t *testing.T) {
	home := rig.New(t, nil)

	t.Run("as long as it is told, and obeys meanwhile", func(t *testing.T) {
		u := home.For(t, llmtest.Sequence(llmtest.Throttle(time.Hour)))
		u.Must("run", "--detach", "--id", "told", "work")
		status := u.Await("told", event.RateLimited)
		assert.WithinRange(t, status.NextTry, u.Model.Requests()[0].Time.Add(time.Hour), time.Now().Add(time.Hour+time.Minute))
		assert.Contains(t, u.Must("status", "told").Stdout, "next try")
		u.Must("pause", "told")
		u.Await("told", event.Paused)
		u.Must("resume", "told")
		assert.Equal(t, status.NextTry, u.Await("told", event.RateLimited).NextTry)
		u.Must("stop", "told")
		u.Await("told", event.Stopped)
		assert.Equal(t, 1, u.Model.Count())
	})

	t.Run("and goes on", func(t *testing.T) {
		u := home.For(t, llmtest.Sequence(llmtest.Throttle(3*time.Second), llmtest.Finish("Served.")))
		result := u.Must("run", "work")
		assert.Contains(t, result.Stderr, "next try")
		requests := u.Model.Requests()
		require.Len(t, requests, 2)
		assert.False(t, requests[1].Time.Before(requests[0].Time.Add(3*time.Second)))
	})

	t.Run("together with the others on its key", func(t *testing.T) {
		const crowd = 8
		u := home.For(t, llmtest.Sequence(llmtest.Throttle(time.Hour)), llmtest.Key("one-key-for-them-all"))
		tries := map[time.Time]bool{}
		for i := range crowd {
			id := fmt.Sprint("crowd-", i)
			u.Must("run", "--detach", "--empty", "--id", id, "work")
			status := u.Await(id, event.RateLimited)
			assert.False(t, status.NextTry.Before(u.Model.Requests()[0].Time.Add(time.Hour)))
			tries[status.NextTry] = true
			u.Must("stop", id)
		}
		assert.Equal(t, 1, u.Model.Count())
		assert.Len(t, tries, crowd, "they would all come back at once")
	})

	t.Run("also as a delegate that starts in an outage", func(t *testing.T) {
		u := home.For(t, llmtest.Replies(llmtest.Use("delegate", llmtest.Args{"task": "look"})))
		u.AddProfile("small", map[string]string{"BASE_URL": fmt.Sprintf("http://127.0.0.1:%d/v1", testenv.FreePort(t))})
		u.Env["STEADY_LLM_CHEAP"] = "small"
		u.Must("run", "--detach", "--id", "boss", "work")
		rig.Until(t, "the delegate to wait", func() bool {
			status := u.Status("boss")
			require.False(t, status.State.Ended(), status.Reason)
			return len(status.Delegates) == 1 && status.Delegates[0].State == event.RateLimited
		})
		u.Must("stop", "boss")
		u.Await("boss", event.Stopped)
	})

	t.Run("until a fallback answers, past one that is misconfigured", func(t *testing.T) {
		u := home.For(t, llmtest.Sequence(llmtest.Bash("echo x >> n"), llmtest.Fail(503, "Down.")))
		spare := llmtest.New(t, llmtest.Replies(llmtest.Say("unused"), llmtest.Bash("echo y >> n"), llmtest.Finish("By the spare.")), llmtest.Speak(llmtest.Anthropic))
		u.AddProfile("broken", llmtest.New(t, llmtest.Sequence(llmtest.Fail(404, "No such model."))).Env())
		u.AddProfile("spare", spare.Env())
		u.Env["STEADY_LLM_FALLBACKS"] = "broken,spare"
		assert.Equal(t, "By the spare.\n", u.Must("run", "work").Stdout)
		assert.Equal(t, "x\ny\n", u.Read("n"))
		assert.True(t, u.Model.Requests()[u.Model.Count()-1].Time.Before(spare.Requests()[0].Time), "it has gone back to the model that is down")
	})
}

func TestAnHoursOutageLosesNoStep(t *testing.T) { assert.LessOrEqual(t, outlastAnHour(t), int64(40)) }

func BenchmarkAnHoursOutage(b *testing.B) {
	for b.Loop() {
		b.ReportMetric(float64(outlastAnHour(b)), "requests")
	}
}

// outlastAnHour runs the real workflow, activities and sandbox under Temporal's skipping clock, and returns how many
// requests met the outage.
func outlastAnHour(t testing.TB) int64 {
	var mended atomic.Bool
	var refused atomic.Int64
	work := llmtest.Replies(llmtest.Bash("echo x >> n"), llmtest.Bash("echo y >> n"), llmtest.Finish("Outlasted."))
	u := rig.New(t, func(r llmtest.Request) llmtest.Reply {
		if r.Turn == 1 && !mended.Load() {
			refused.Add(1)
			return llmtest.Fail(503, "Service unavailable.")
		}
		return work(r)
	})
	env := skippingEnvironment(t, u)
	env.RegisterDelayedCallback(func() { mended.Store(true) }, time.Hour+rig.Patience)

	env.ExecuteWorkflow(workflows.Name, workflows.Input{Task: "outlast it", Settings: event.Settings{Workspace: u.Workspace}})

	var status event.Status
	require.NoError(t, env.GetWorkflowResult(&status))
	assert.True(t, mended.Load())
	assert.Equal(t, "Outlasted.", status.Answer)
	assert.Equal(t, 3, status.Iteration)
	assert.Equal(t, "x\ny\n", u.Read("n"))
	return refused.Load()
}

// skippingService stands in for the service that the skipping clock lacks. It knows no search attribute, takes every
// attempt as current, and finds a workflow gone when its activity has been given up.
type skippingService struct{}

func (skippingService) CountWorkflow(context.Context, *workflowservice.CountWorkflowExecutionsRequest) (*workflowservice.CountWorkflowExecutionsResponse, error) {
	return nil, serviceerror.NewInvalidArgument("no such attribute")
}

func (skippingService) DescribeWorkflowExecution(context.Context, string, string) (*workflowservice.DescribeWorkflowExecutionResponse, error) {
	return nil, serviceerror.NewNotFound("no such workflow")
}

func (skippingService) RecordActivityHeartbeat(context.Context, []byte, ...any) error { return nil }

func skippingEnvironment(t testing.TB, u *rig.User) *testsuite.TestWorkflowEnvironment {
	cfg, err := config.Load(config.Source{Env: u.Env})
	require.NoError(t, err)
	files, err := store.Open(t.Context(), cfg)
	require.NoError(t, err)
	machine, err := host.New(t.Context(), cfg)
	require.NoError(t, err)
	t.Cleanup(machine.Close)
	quiet := slog.New(slog.DiscardHandler)
	var suite testsuite.WorkflowTestSuite
	suite.SetLogger(quiet)
	env := suite.NewTestWorkflowEnvironment().SetTestTimeout(rig.Patience)
	workflows.Register(env)
	activities.New(activities.Options{Config: cfg, Temporal: skippingService{}, Store: files, Host: machine, Logger: quiet, Trusted: true}).Register(env)
	return env
}
