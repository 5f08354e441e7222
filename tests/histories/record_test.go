//go:build histories

// Package histories records the workflow histories that package workflows replays. Run it with `make histories`.
package histories

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/client"

	"github.com/steadyhands/steadyhands/event"
	"github.com/steadyhands/steadyhands/internal/testenv"
	"github.com/steadyhands/steadyhands/llm/llmtest"
	"github.com/steadyhands/steadyhands/tests/rig"
)

// continueAfter is the history length at which the service suggests continue-as-new, so that it is soon reached.
const continueAfter = 60

var (
	done = llmtest.Finish("Done.")
	look = llmtest.Bash("ls")
)

// scenarios are named by their conversation's id, which is also its task.
var scenarios = map[string]struct {
	replies []llmtest.Reply
	steer   func(u *rig.User, id string)
}{
	"signals": {[]llmtest.Reply{llmtest.Say("Which?"), {Stall: true}}, func(u *rig.User, id string) {
		u.Await(id, event.AwaitingInput)
		u.Must("pause", id)
		u.Await(id, event.Paused)
		u.Workflow("signal", id, "--name", "confirm", "--input", `"nonsense"`)
		u.Must("send", id, "that one")
		u.Must("resume", id)
		u.AwaitStatus(id, "to ask the model", func(status event.Status) bool { return status.Doing != "" })
		u.Must("stop", id)
	}},
	"confirm": {[]llmtest.Reply{rig.Risky("a"), rig.Risky("b"), rig.Risky("c")}, func(u *rig.User, id string) {
		u.AwaitPending(id, "1")
		u.Must("confirm", id, "1")
		u.AwaitPending(id, "2")
		u.Workflow("signal", id, "--name", "reject", "--input", `{"action": 2, "reason": "no"}`)
		u.AwaitPending(id, "3")
		u.Must("reject", id)
		u.Expect(3, "wait", id)
	}},
	"delegate": {[]llmtest.Reply{llmtest.Use("delegate", llmtest.Args{"task": "push"}), done}, func(u *rig.User, id string) {
		u.AwaitPending(id, "1.1")
		u.Must("confirm", id, "1.1")
		u.Await(id, event.Finished)
	}},
	"timers": {[]llmtest.Reply{llmtest.Use("wait", llmtest.Args{"seconds": 1}), llmtest.Throttle(3 * time.Second)}, func(u *rig.User, id string) {
		u.AwaitStatus(id, "to be throttled twice", func(event.Status) bool { return retried(u, id) })
		u.Workflow("cancel", id)
		u.Await(id, event.Stopped)
	}},
	"rewind": {[]llmtest.Reply{llmtest.Bash("touch file"), llmtest.Fail(404, "No such model.")}, func(u *rig.User, id string) {
		u.Expect(1, "wait", id)
		u.Must("rewind", id, "1")
		u.Must("stop", id)
	}},
	"loop": {[]llmtest.Reply{look, look, look, look}, func(u *rig.User, id string) {
		u.Await(id, event.Paused)
		u.Must("recover", id, "stop")
		u.Await(id, event.Stopped)
	}},
}

func retried(u *rig.User, id string) bool {
	return strings.Count(u.Must("logs", id, "--json").Stdout, string(event.RateLimited)) > 1
}

func script(r llmtest.Request) llmtest.Reply {
	if scenario, ok := scenarios[r.Texts("user")[0]]; ok {
		return scenario.replies[min(r.Turn, len(scenario.replies)-1)]
	}
	return llmtest.Replies(rig.Risky("pushed"), done)(r)
}

func startTemporal(t *testing.T) (string, client.Client) {
	port := testenv.FreePort(t)
	rig.Launch(t, exec.Command(testenv.Program(t, "temporal"), "server", "start-dev", "--headless", "--ip", "127.0.0.1",
		"--port", strconv.Itoa(port), "--search-attribute", "SteadyState=Keyword", "--search-attribute", "SteadyParent=Keyword",
		"--dynamic-config-value", fmt.Sprintf("limit.historyCount.suggestContinueAsNew=%d", continueAfter)))
	address := fmt.Sprintf("127.0.0.1:%d", port)
	rig.Until(t, "the search attributes to be registered", func() bool {
		return exec.Command(testenv.Program(t, "temporal"), "workflow", "count", "--address", address, "--query", "SteadyParent = 'none'").Run() == nil
	})
	connection, err := client.Dial(client.Options{HostPort: address})
	require.NoError(t, err)
	t.Cleanup(connection.Close)
	return address, connection
}

func TestRecord(t *testing.T) {
	webhook := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	defer webhook.Close()
	address, connection := startTemporal(t)
	u := rig.New(t, script)
	u.GoOutside(address)
	u.StartWorker(map[string]string{"STEADY_NOTIFY_URL": webhook.URL, "STEADY_STUCK_REPEATS": "2"})

	for id, scenario := range scenarios {
		u.Must("run", "--detach", "--empty", "--headless=false", "--id", id, id)
		scenario.steer(u, id)
	}

	save(t, connection, u)
}
