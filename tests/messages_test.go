package tests

import (
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	enumspb "go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/client"

	"github.com/steadyhands/steadyhands/event"
	"github.com/steadyhands/steadyhands/llm/llmtest"
	"github.com/steadyhands/steadyhands/tests/rig"
	"github.com/steadyhands/steadyhands/workflows"
)

// Messages come while the conversation loads, continues as new, finishes and loads again.
func TestMessagesArriveOnceAndInOrder(t *testing.T) {
	var steps atomic.Int64
	var finishing atomic.Bool
	var heard atomic.Pointer[[]string]
	u := rig.New(t, func(r llmtest.Request) llmtest.Reply {
		heard.Store(new(r.Texts("user")[1:]))
		if finishing.Load() {
			return llmtest.Finish("Done.")
		}
		return llmtest.Bash("echo " + strings.Repeat("m", int(steps.Add(1)%20)+1))
	}, llmtest.Forget())
	connection := u.Connect()
	options := client.StartWorkflowOptions{ID: "inbox", TaskQueue: "steady"}
	var sent []string
	send := func() {
		sent = append(sent, fmt.Sprintf("message %d", len(sent)))
		_, err := connection.SignalWithStartWorkflow(t.Context(), "inbox", "message", sent[len(sent)-1], options, "Conversation")
		require.NoError(t, err)
	}
	run, err := connection.ExecuteWorkflow(t.Context(), options, "Conversation", workflows.Input{
		Task: "the task", Settings: event.Settings{MaxIterations: 100_000},
	})
	require.NoError(t, err)

	rig.Until(t, "the conversation to continue as new", func() bool {
		send()
		first, err := connection.DescribeWorkflowExecution(t.Context(), "inbox", run.GetRunID())
		require.NoError(t, err)
		return first.WorkflowExecutionInfo.Status == enumspb.WORKFLOW_EXECUTION_STATUS_CONTINUED_AS_NEW
	})
	finishing.Store(true)
	for i := range 50 {
		send()
		time.Sleep(time.Duration(i%5) * 25 * time.Millisecond) // 20 a second, at changing points of a step
		if i%10 == 9 {
			u.Await("inbox", event.Finished)
		}
	}

	u.Must("wait", "inbox")
	require.Equal(t, sent, *heard.Load())
}
