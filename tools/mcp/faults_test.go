package mcp

import (
	"bufio"
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steadyhands/steadyhands/event"
	"github.com/steadyhands/steadyhands/tools"
)

func logArgs(t *testing.T) (path, args string) {
	path = filepath.Join(t.TempDir(), "log")
	return path, fmt.Sprintf(`{"log": %q}`, path)
}

func TestPagesHintsAndResults(t *testing.T) {
	offered := open(t, ownServer(t, "server"))
	assert.Len(t, offered, 8)
	traits := func(name string) tools.Traits {
		spec := named(offered, name).Spec()
		assert.True(t, spec.External)
		return tools.Traits{ReadOnly: spec.ReadOnly, Repeatable: spec.Repeatable, Destructive: spec.Destructive}
	}
	assert.Equal(t, tools.Traits{Destructive: true}, traits("s__die"))
	assert.Equal(t, tools.Traits{Repeatable: true}, traits("s__die_safely"))
	assert.Equal(t, tools.Traits{ReadOnly: true, Repeatable: true}, traits("s__pid"))

	pid := call(t, offered, "s__pid", "", event.OutcomeOK).Text
	echo := call(t, offered, "s__finish", `{"id": 9007199254740993, "security_risk": "low"}`, event.OutcomeOK)
	assert.Equal(t, `{"id":9007199254740993}`, echo.Text)
	assert.Equal(t, `{"rows":3}`, call(t, offered, "s__structured", "", event.OutcomeOK).Text)
	assert.Contains(t, call(t, offered, "s__refuse", "", event.OutcomeError).Text, "no such row")
	flood := call(t, offered, "s__flood", `{"bytes": 1000000}`, event.OutcomeOK).Text
	assert.Less(t, len(flood), 31_000)
	assert.Contains(t, flood, "bytes left out")
	assert.NotContains(t, flood, "hunt")
	assert.Equal(t, pid, call(t, offered, "s__pid", "", event.OutcomeOK).Text, "an error answer keeps the server")

	call(t, offered, "s__flood", fmt.Sprintf(`{"bytes": %d}`, maxMessageBytes+1000), event.OutcomeUnknown)
	call(t, offered, "s__pid", "", event.OutcomeOK)
}

func TestACallCutOffIsRepeatedOnlyIfThatIsSafe(t *testing.T) {
	offered := open(t, ownServer(t, "server"))
	for name, want := range map[string]struct {
		outcome    event.Outcome
		text, runs string
	}{"s__die": {event.OutcomeUnknown, "out of memory", "x"}, "s__die_safely": {event.OutcomeOK, "survived", "xx"}} {
		log, args := logArgs(t)
		assert.Contains(t, call(t, offered, name, args, want.outcome).Text, want.text)
		call(t, offered, "s__pid", "", event.OutcomeOK)
		runs, err := os.ReadFile(log)
		require.NoError(t, err)
		assert.Equal(t, want.runs, string(runs))
	}
}

func TestAHungServerIsReplaced(t *testing.T) {
	offered := open(t, ownServer(t, "server"))
	pid := call(t, offered, "s__pid", "", event.OutcomeOK).Text
	server := named(offered, "s__hang").(*tool).server
	require.NoError(t, exec.Command("/bin/sh", "-c", "kill -s STOP "+pid).Run())
	server.timeout = 300 * time.Millisecond
	moreThanAPipeHolds := fmt.Sprintf(`{"text": %q}`, strings.Repeat("x", 1<<20))
	assert.Contains(t, call(t, offered, "s__hang", moreThanAPipeHolds, event.OutcomeUnknown).Text, "mcp.timeout")
	requireEnds(t, pid)
	server.timeout = time.Minute
	assert.NotEqual(t, pid, call(t, offered, "s__pid", "", event.OutcomeOK).Text)
}

// interrupt calls hang, and runs cut once the server has the call.
func interrupt(ctx context.Context, t *testing.T, offered []tools.Tool, cut func()) {
	log, args := logArgs(t)
	go func() {
		defer cut()
		assert.Eventually(t, func() bool { _, err := os.Stat(log); return err == nil }, 30*time.Second, 10*time.Millisecond)
	}()
	out, err := run(ctx, offered, "s__hang", args)
	require.NoError(t, err)
	assert.Equal(t, event.OutcomeUnknown, out.Result.Outcome, out.Text)
}

func TestACancelledCallIsUnknown(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	interrupt(ctx, t, open(t, ownServer(t, "server")), cancel)
}

func TestConversationsHaveTheirOwnServersUntilReleased(t *testing.T) {
	cfg, pool := ownServer(t, "server"), NewPool()
	defer pool.Close()
	pidOf := func(conversation string) string {
		offered, err := pool.Tools(t.Context(), cfg, conversation)
		require.NoError(t, err)
		return call(t, offered, "s__pid", "", event.OutcomeOK).Text
	}
	a, b := pidOf("a"), pidOf("b")
	assert.NotEqual(t, a, b)
	pool.Release("a")
	requireEnds(t, a)
	assert.Equal(t, b, pidOf("b"))
	assert.NotEqual(t, a, pidOf("a"))
}

func TestAServerDoesNotOutliveAKilledWorker(t *testing.T) {
	worker := exec.CommandContext(t.Context(), os.Args[0])
	worker.Env = []string{"ROLE=worker", "FILE=" + ownServer(t, "stubborn").MCP.File}
	stdout, err := worker.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, worker.Start())
	pid, err := bufio.NewReader(stdout).ReadString('\n')
	require.NoError(t, err)
	require.NoError(t, worker.Process.Kill())
	require.Error(t, worker.Wait())
	requireEnds(t, strings.TrimSpace(pid))
}

func TestABrokenServerIsNamedAndCanBeMended(t *testing.T) {
	self, err := os.Executable()
	require.NoError(t, err)
	good := fmt.Sprintf(`{"command": %q, "env": {"ROLE": "server"}, "disabledTools": ["die"]}`, self)
	cfg := configWith(t, `{"mcpServers": {"good": `+good+`, "typo": {"command": "no-such-program"},
		"lost": {"command": "sh", "cwd": "nowhere"},
		"leaky": {"command": "sh", "args": ["-c", "echo bad token $API_TOKEN >&2"], "env": {"API_TOKEN": "tok-12345678"}}}}`)
	pool := NewPool()
	defer pool.Close()
	offered, err := pool.Tools(t.Context(), cfg, "c")
	assert.Len(t, offered, 7)
	for _, want := range []string{`"typo"`, "no-such-program", "nowhere", "bad token <secret-hidden>"} {
		assert.ErrorContains(t, err, want)
	}
	require.NoError(t, os.WriteFile(cfg.MCP.File, []byte(`{"mcpServers": {"good": `+good+`, "typo": `+good+`}}`), 0o600))
	offered, err = pool.Tools(t.Context(), cfg, "c")
	require.NoError(t, err)
	assert.Len(t, offered, 14)
}

func TestAServerThatNeverAnswersTimesOut(t *testing.T) {
	cfg := oneServer(t, `{"command": "sleep", "args": [600]}`)
	cfg.MCP.Timeout = 200 * time.Millisecond
	_, err := NewPool().Tools(t.Context(), cfg, "c")
	assert.ErrorContains(t, err, "no answer within 200ms")
}

func TestHTTPThroughARestartAndACutConnection(t *testing.T) {
	var handler atomic.Pointer[sdk.StreamableHTTPHandler]
	restart := func() {
		server := awkwardServer()
		handler.Store(sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return server }, nil))
	}
	restart()
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		assert.Equal(t, "Bearer tok-12345678", r.Header.Get("Authorization"))
		handler.Load().ServeHTTP(w, r)
	}))
	t.Cleanup(func() { site.CloseClientConnections(); _ = site.Listener.Close() })
	cfg := oneServer(t, `{"url": %q, "headers": {"Authorization": "Bearer ${TOKEN}"}}`, site.URL)
	cfg.Env["TOKEN"] = "tok-12345678"
	offered := open(t, cfg)
	assert.Contains(t, call(t, offered, "s__refuse", "", event.OutcomeError).Text, "no such row")
	restart()
	call(t, offered, "s__finish", "", event.OutcomeOK)
	interrupt(t.Context(), t, offered, site.CloseClientConnections)
	call(t, offered, "s__finish", "", event.OutcomeOK)
}

func TestHeadersDoNotFollowARedirect(t *testing.T) {
	elsewhere := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the redirect was followed") }))
	defer elsewhere.Close()
	site := httptest.NewServer(http.RedirectHandler(elsewhere.URL, http.StatusTemporaryRedirect))
	defer site.Close()
	_, err := NewPool().Tools(t.Context(), oneServer(t, `{"url": %q, "headers": {"X-Key": "k"}}`, site.URL), "c")
	assert.ErrorContains(t, err, "another origin")
}
