package tests

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"image"
	"image/png"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steadyhands/steadyhands/activities"
	"github.com/steadyhands/steadyhands/event"
	"github.com/steadyhands/steadyhands/llm/llmtest"
	"github.com/steadyhands/steadyhands/tests/rig"
)

func TestTheAgentFindsPatchesAndSees(t *testing.T) {
	patch := "*** Begin Patch\n*** Update File: src/a.txt\n@@\n-needle\n+thread\n*** Add File: src/b.txt\n+new\n*** End Patch"
	u := rig.New(t, llmtest.Replies(
		llmtest.Use("glob", llmtest.Args{"pattern": "*.txt"}).And("grep", llmtest.Args{"pattern": "need.e"}).
			And("str_replace_editor", llmtest.Args{"command": "view", "path": "/workspace/dot.png"}),
		llmtest.Use("apply_patch", llmtest.Args{"patch": patch}),
		llmtest.Finish("Patched."),
	))
	u.Env["STEADY_LLM_VISION"], u.Env["STEADY_LLM_PATCHES"] = "true", "true"
	var dot bytes.Buffer
	require.NoError(t, png.Encode(&dot, image.NewGray(image.Rect(0, 0, 2, 2))))
	for name, content := range map[string]string{"src/a.txt": "needle\n", "build/out.txt": "needle\n", ".gitignore": "build/\n", "dot.png": dot.String()} {
		u.Write(name, content)
	}

	u.Must("run", "--id", "find", "mend it")

	seen := u.Model.Requests()[1]
	for _, found := range seen.Texts("tool")[:2] {
		assert.Contains(t, found, "src/a.txt")
		assert.NotContains(t, found, "out.txt")
	}
	assert.Contains(t, string(seen.Body), base64.StdEncoding.EncodeToString(dot.Bytes()))
	assert.Equal(t, "thread\nnew\n", u.Read("src/a.txt")+u.Read("src/b.txt"))
	assert.Empty(t, u.Model.Refusals())
	var groups [][]int
	for _, e := range u.Runs("find")[0].Events {
		if scheduled := e.GetActivityTaskScheduledEventAttributes(); scheduled.GetActivityType().GetName() == activities.RunToolName {
			var in activities.ToolInput
			require.NoError(t, json.Unmarshal(scheduled.Input.Payloads[0].Data, &in))
			groups = append(groups, in.Actions)
		}
	}
	assert.Equal(t, [][]int{{1, 2, 3}, {4}, {5}}, groups, "the three reads run side by side, and the write alone")
}

func TestTheWaitToolSleepsThroughKill9(t *testing.T) {
	u := rig.New(t, llmtest.Replies(
		llmtest.Use("wait", llmtest.Args{"seconds": 1}), llmtest.Use("wait", llmtest.Args{"seconds": 3 * 24 * 3600}), llmtest.Finish("Awake."),
	))
	u.Must("run", "--detach", "--id", "nap", "wait for the release")
	var alarm time.Time
	rig.Until(t, "the long sleep", func() bool {
		alarm = u.Status("nap").NextTry
		return time.Until(alarm) > 48*time.Hour
	})

	u.KillServer()
	assert.Equal(t, alarm, u.Await("nap", event.Running).NextTry)
	assert.Equal(t, 2, u.Model.Count())
	u.Must("send", "nap", "it is out")

	assert.Equal(t, "Awake.\n", u.Must("wait", "nap").Stdout)
	woken := u.Model.Requests()[2]
	assert.Contains(t, woken.Texts("tool")[1], "A message from the user ended the wait.")
	assert.Equal(t, "it is out", woken.Last().Text)
}
