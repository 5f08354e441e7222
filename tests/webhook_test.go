package tests

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steadyhands/steadyhands/config"
	"github.com/steadyhands/steadyhands/event"
	"github.com/steadyhands/steadyhands/internal/daemon"
	"github.com/steadyhands/steadyhands/llm/llmtest"
	"github.com/steadyhands/steadyhands/tests/rig"
)

const (
	webhookKey  = "a key that only two know"
	webhookPath = "/services/private-path-5678"
)

type webhookCall struct {
	Text string
	Data event.Status
	raw  string
}

// webhookReceiver checks each signature, and keeps the calls that it accepts, dropping repeats as a receiver should.
type webhookReceiver struct {
	user     *rig.User
	down     atomic.Bool
	attempts atomic.Int32

	mu    sync.Mutex
	ids   map[string]bool
	calls map[string]webhookCall
}

func receiveWebhooks(u *rig.User) *webhookReceiver {
	r := &webhookReceiver{user: u, ids: map[string]bool{}, calls: map[string]webhookCall{}}
	server := httptest.NewServer(r)
	u.T.Cleanup(server.Close)
	u.Env["STEADY_NOTIFY_URL"] = server.URL + webhookPath
	u.Env["STEADY_NOTIFY_SECRET"] = "whsec_" + base64.StdEncoding.EncodeToString([]byte(webhookKey))
	return r
}

func (r *webhookReceiver) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	body, err := io.ReadAll(request.Body)
	if err != nil {
		return // the sender was killed
	}
	id, call := request.Header.Get("webhook-id"), webhookCall{raw: string(body)}
	mac := hmac.New(sha256.New, []byte(webhookKey))
	mac.Write([]byte(id + "." + request.Header.Get("webhook-timestamp") + "." + call.raw))
	assert.Equal(r.user.T, "v1,"+base64.StdEncoding.EncodeToString(mac.Sum(nil)), request.Header.Get("webhook-signature"))
	assert.NoError(r.user.T, json.Unmarshal(body, &call))

	r.mu.Lock()
	defer r.mu.Unlock()
	r.ids[id] = true
	if r.down.Load() {
		w.WriteHeader(http.StatusServiceUnavailable)
	} else {
		r.calls[id] = call
	}
	r.attempts.Add(1)
}

// expect waits for a call in each state, and fails if any other was tried. It returns the calls by state.
func (r *webhookReceiver) expect(states ...event.State) map[event.State]webhookCall {
	rig.Until(r.user.T, "the webhook's calls", func() bool {
		r.mu.Lock()
		defer r.mu.Unlock()
		return len(r.calls) >= len(states)
	})
	r.mu.Lock()
	defer r.mu.Unlock()
	var got []event.State
	byState := map[event.State]webhookCall{}
	for _, call := range r.calls {
		got, byState[call.Data.State] = append(got, call.Data.State), call
	}
	require.ElementsMatch(r.user.T, states, got)
	require.Len(r.user.T, r.ids, len(states))
	return byState
}

func TestBeingCalled(t *testing.T) {
	user := rig.New(t, rig.Obey)
	user.Must("server", "start")

	t.Run("once for each wait and end, and not by a delegate", func(t *testing.T) {
		u := user.For(t, rig.Obey)
		receiver := receiveWebhooks(u)
		u.Expect(4, "run", "--id", "calls", "--headless=false", "--confirm", "risky", rig.Orders("> $ git push --force", "? Which one?"))
		u.Must("confirm", "calls", "1.1")
		u.Await("calls", event.AwaitingInput)
		u.Order("calls", 0, "$ true")

		calls := receiver.expect(event.AwaitingConfirmation, event.AwaitingInput, event.Finished)
		require.Contains(t, calls[event.AwaitingConfirmation].Text, "steady confirm calls 1.1")
		require.Contains(t, calls[event.AwaitingInput].Text, "Which one?")
		require.Equal(t, "Done.", calls[event.Finished].Data.Answer)
	})

	t.Run("when the start fails", func(t *testing.T) {
		u := user.For(t, rig.Obey)
		receiver := receiveWebhooks(u)
		u.Expect(1, "run", "--repo", u.Workspace, "$ true")
		require.Contains(t, receiver.expect(event.Error)[event.Error].Text, "clone")
	})

	t.Run("without secrets", func(t *testing.T) {
		const secret = "deploy-token-97531"
		u := user.For(t, llmtest.Replies(
			llmtest.Use(event.ToolPlan, llmtest.Args{"command": "plan", "task_list": []llmtest.Args{{"title": secret, "status": "todo"}}}),
			llmtest.Bash("touch file"),
			llmtest.Use(event.ToolFinish, llmtest.Args{"message": "It is " + secret, "outputs": llmtest.Args{"token": secret}}),
		))
		receiver := receiveWebhooks(u)
		u.Env["DEPLOY"] = secret
		u.Expect(4, "run", "--id", "masked", "--secret", "DEPLOY", "--confirm", "always", "use "+secret)
		u.Must("confirm", "masked", "2")
		for _, call := range receiver.expect(event.AwaitingConfirmation, event.Finished) {
			require.NotContains(t, call.raw, secret)
			require.Len(t, call.Data.Plan, 1)
		}
	})

	t.Run("through failures, a crash and a restart that loses the URL", func(t *testing.T) {
		u := user.For(t, rig.Obey)
		receiver := receiveWebhooks(u)
		receiver.down.Store(true)
		u.Must("run", "--id", "retried", "$ true")
		rig.Until(t, "an attempt", func() bool { return receiver.attempts.Load() > 0 })
		u.KillServer()
		before := receiver.attempts.Load()
		rig.Until(t, "another attempt", func() bool { return receiver.attempts.Load() > before })

		u.Must("server", "stop")
		user.For(t, nil).Must("server", "start")
		rig.Until(t, "an attempt without the URL", func() bool {
			log, err := os.ReadFile(daemon.LogFile(&config.Config{Home: u.Home}))
			require.NoError(t, err)
			return strings.Contains(string(log), "The webhook waits for its URL.")
		})
		receiver.down.Store(false)
		u.Must("server", "start")
		receiver.expect(event.Finished)
		for path, content := range u.At(u.Home).Tree() {
			require.False(t, strings.Contains(content, webhookPath), path)
		}
	})
}

func TestAConfirmationHasADeadline(t *testing.T) {
	u := rig.New(t, rig.Obey)
	u.Must("run", "--detach", "--id", "late", "--confirm", "always", "--confirm-timeout", "1s", "$ touch file")
	u.Await("late", event.Finished)
	require.Empty(t, u.Tree())
	require.Contains(t, u.Model.Requests()[1].Last().Text, "nobody confirmed it before the deadline of 1s")

	u.Expect(4, "run", "--id", "prompt", "--confirm", "always", "--confirm-timeout", "1h", "$ touch file")
	require.NotZero(t, u.Status("prompt").Pending.Deadline)
	u.Must("confirm", "prompt", "1")
	u.Await("prompt", event.Finished)
	require.Contains(t, u.Tree(), "file")
}
