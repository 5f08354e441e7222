//go:build histories

package histories

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	enumspb "go.temporal.io/api/enums/v1"
	historypb "go.temporal.io/api/history/v1"
	taskqueuepb "go.temporal.io/api/taskqueue/v1"
	"go.temporal.io/api/temporalproto"
	workflowpb "go.temporal.io/api/workflow/v1"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/steadyhands/steadyhands/internal/testenv"
	"github.com/steadyhands/steadyhands/tests/rig"
)

// dropped are the fields that tell of the recording machine, or are bulk that a replay does not read.
var dropped = []protoreflect.Name{
	"identity", "binary_checksum", "worker_version", "stack_trace", "task_queue", "request_id", "task_id", "principal",
	"namespace_id", "parent_workflow_namespace_id", "header", "retry_policy", "user_metadata", "metering_metadata",
	"prev_auto_reset_points", "schedule_to_close_timeout", "schedule_to_start_timeout", "start_to_close_timeout", "heartbeat_timeout",
}

// save replaces each conversation's recordings with one for each of its runs.
func save(t *testing.T, connection client.Client, u *rig.User) {
	recordings, counts := map[string][]byte{}, map[string]int{}
	for _, run := range closedRuns(t, connection) {
		id := run.Execution.WorkflowId
		counts[id]++
		var lines [][]byte
		events := connection.GetWorkflowHistory(t.Context(), id, run.Execution.RunId, false, enumspb.HISTORY_EVENT_FILTER_TYPE_ALL_EVENT)
		for events.HasNext() {
			e, err := events.Next()
			require.NoError(t, err)
			lines = append(lines, lineOf(t, e, u))
		}
		recordings[fmt.Sprintf("%s.%d.json", id, counts[id])] = fmt.Appendf(nil, "{\"events\":[\n%s\n]}\n", bytes.Join(lines, []byte(",\n")))
	}
	dir := filepath.Join(testenv.Root(), "workflows", "testdata")
	for id := range counts {
		outdated, _ := filepath.Glob(filepath.Join(dir, id+".*.json"))
		for _, path := range outdated {
			require.NoError(t, os.Remove(path))
		}
	}
	for name, data := range recordings {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), data, 0o644))
	}
}

// closedRuns waits for Temporal's list to catch up, and returns the runs in the order of their start.
func closedRuns(t *testing.T, connection client.Client) (runs []*workflowpb.WorkflowExecutionInfo) {
	rig.Until(t, "every run to be listed as closed", func() bool {
		list, err := connection.ListWorkflow(t.Context(), &workflowservice.ListWorkflowExecutionsRequest{Query: "WorkflowType = 'Conversation'"})
		require.NoError(t, err)
		runs = list.Executions
		return !slices.ContainsFunc(runs, func(run *workflowpb.WorkflowExecutionInfo) bool { return run.CloseTime == nil })
	})
	slices.SortFunc(runs, func(a, b *workflowpb.WorkflowExecutionInfo) int {
		return a.StartTime.AsTime().Compare(b.StartTime.AsTime())
	})
	return runs
}

func lineOf(t *testing.T, e *historypb.HistoryEvent, u *rig.User) []byte {
	if scheduled := e.GetActivityTaskScheduledEventAttributes(); scheduled != nil {
		scheduled.Input = nil
	}
	if child := e.GetStartChildWorkflowExecutionInitiatedEventAttributes(); child != nil {
		child.Input = nil
	}
	scrub(t, e.ProtoReflect(), strings.NewReplacer(u.Home, "/home/steady", u.Model.URL, "http://model.test/v1"))
	if started := e.GetWorkflowExecutionStartedEventAttributes(); started != nil {
		started.TaskQueue = &taskqueuepb.TaskQueue{Name: "steady"}
	}
	data, err := temporalproto.CustomJSONMarshalOptions{}.Marshal(e)
	require.NoError(t, err)
	var line bytes.Buffer
	require.NoError(t, json.Compact(&line, data))
	return line.Bytes()
}

func scrub(t *testing.T, message protoreflect.Message, replacer *strings.Replacer) {
	clean := func(text string) string {
		text = replacer.Replace(text)
		hostname, _ := os.Hostname()
		for _, private := range []string{"@" + hostname, testenv.Root() + "/", t.Name()} {
			require.NotContains(t, text, private)
		}
		return text
	}
	message.Range(func(field protoreflect.FieldDescriptor, value protoreflect.Value) bool {
		switch {
		case slices.Contains(dropped, field.Name()):
			message.Clear(field)
		case field.IsMap():
		case field.IsList():
			for i := 0; field.Message() != nil && i < value.List().Len(); i++ {
				scrub(t, value.List().Get(i).Message(), replacer)
			}
		case field.Message() != nil:
			scrub(t, value.Message(), replacer)
		case field.Kind() == protoreflect.StringKind:
			message.Set(field, protoreflect.ValueOfString(clean(value.String())))
		case field.Kind() == protoreflect.BytesKind:
			message.Set(field, protoreflect.ValueOfBytes([]byte(clean(string(value.Bytes())))))
		}
		return true
	})
}
