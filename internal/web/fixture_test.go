package web

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"log/slog"
	"net/http"
	"net/url"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/steadyhands/steadyhands/client"
	"github.com/steadyhands/steadyhands/config"
	"github.com/steadyhands/steadyhands/embedded"
	"github.com/steadyhands/steadyhands/event"
	"github.com/steadyhands/steadyhands/llm/llmtest"
	"github.com/steadyhands/steadyhands/store"
	"github.com/steadyhands/steadyhands/worker"
)

const (
	patience = time.Minute
	poll     = 25 * time.Millisecond
)

// site is the page's server, with real Temporal, a worker and a scripted model behind it.
type site struct {
	testing.TB
	options   Options
	workspace string
	// login is the link with the token, and address its HOST:PORT.
	login, address, token string
	shutDown              func()
}

func newSite(t testing.TB, script llmtest.Script) *site {
	t.Helper()
	env := llmtest.New(t, script).Env()
	env["STEADY_HOME"], env["STEADY_SANDBOX_KIND"] = t.TempDir(), event.SandboxLocal
	env["STEADY_LLM_INPUT_PRICE"], env["STEADY_LLM_OUTPUT_PRICE"] = "3", "15"
	for _, name := range []string{"PATH", "HOME"} {
		env[name] = config.Environ()[name]
	}
	cfg, err := config.Load(config.Source{Env: env})
	require.NoError(t, err)
	s := &site{TB: t, workspace: t.TempDir()}

	service, err := embedded.Start(t.Context(), embedded.Options{Dir: t.TempDir(), UI: true})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, service.Close()) })
	connection, err := service.Dial(t.Context())
	require.NoError(t, err)
	t.Cleanup(connection.Close)
	w, err := worker.New(t.Context(), connection, worker.Options{Config: cfg, Trusted: true, Logger: slog.New(slog.DiscardHandler)})
	require.NoError(t, err)
	w.Poll(cfg.Worker.TaskQueue)
	require.NoError(t, w.Start())
	t.Cleanup(w.Stop)

	files, err := store.Open(t.Context(), cfg)
	require.NoError(t, err)
	s.options = Options{
		Client: &client.Client{Temporal: connection, Store: files, TaskQueue: cfg.Worker.TaskQueue}, Config: cfg,
		Listen: loopback + ":0", TemporalUI: service.UI + "/?token=" + service.Token, Workspace: s.workspace,
	}
	t.Cleanup(s.stopAll)
	s.serve()
	return s
}

// serve starts the server, after the first time at the same address.
func (s *site) serve() {
	ctx, cancel := context.WithCancel(s.Context())
	ready, ended := make(chan string, 1), make(chan struct{})
	options := s.options
	options.Ready = func(url string) { ready <- url }
	var failure error
	go func() {
		defer close(ended)
		failure = Serve(ctx, options)
	}()
	s.shutDown = func() { cancel(); <-ended }
	s.Cleanup(s.shutDown)
	select {
	case s.login = <-ready:
	case <-ended:
		s.Fatal(failure)
	}
	link, err := url.Parse(s.login)
	require.NoError(s, err)
	s.address, s.token, s.options.Listen = link.Host, link.Query().Get("token"), link.Host
}

// stopAll ends the conversations that are open, and with them their sandboxes.
func (s *site) stopAll() {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	all, _ := s.options.Client.List(ctx)
	for _, status := range all {
		_ = s.options.Client.Stop(ctx, status.ID)
		_, _ = s.options.Client.Wait(ctx, status.ID, client.Ended)
	}
}

func (s *site) request(method, path, body string) *http.Request {
	r, err := http.NewRequestWithContext(s.Context(), method, "http://"+s.address+path, bytes.NewBufferString(body))
	require.NoError(s, err)
	r.Header.Set("Authorization", "Bearer "+s.token)
	return r
}

// reply is a response that has been read.
type reply struct {
	status int
	header http.Header
	body   string
}

func (s *site) do(r *http.Request) reply {
	s.Helper()
	response, err := http.DefaultTransport.RoundTrip(r)
	require.NoError(s, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	require.NoError(s, err)
	return reply{response.StatusCode, response.Header, string(body)}
}

func apiPath(id, rest string) string { return "/api/conversations/" + url.PathEscape(id) + rest }

func fetch[T any](s *site, path string) (value T) {
	s.Helper()
	got := s.do(s.request(http.MethodGet, path, ""))
	require.Equal(s, http.StatusOK, got.status, got.body)
	require.NoError(s, json.Unmarshal([]byte(got.body), &value))
	return value
}

func (s *site) command(id, name, body string) {
	s.Helper()
	got := s.do(s.request(http.MethodPost, apiPath(id, "/"+name), body))
	require.Less(s, got.status, http.StatusMultipleChoices, got.body)
}

func (s *site) start(id, task string, settings event.Settings) {
	s.Helper()
	body, err := json.Marshal(startRequest{ID: id, Task: task, Settings: settings})
	require.NoError(s, err)
	got := s.do(s.request(http.MethodPost, "/api/conversations", string(body)))
	require.Equal(s, http.StatusCreated, got.status, got.body)
}

func (s *site) await(id string, state event.State) description {
	s.Helper()
	for deadline := time.Now().Add(patience); ; time.Sleep(poll) {
		found := fetch[description](s, apiPath(id, ""))
		if found.Status.State == state {
			return found
		}
		require.True(s, time.Now().Before(deadline), "%s is not %s: %+v", id, state, found.Status)
	}
}

// stored makes a conversation that has ended and that Temporal does not know, and returns its log.
func (s *site) stored(id string, events ...event.Event) *store.Log {
	s.Helper()
	var ledger event.Ledger
	for _, e := range events {
		ledger.Apply(e)
	}
	files, now := s.options.Client.Files(id), time.Now()
	status := event.Status{ID: id, State: event.Finished, Task: "Task of " + id, Total: ledger.Total, Started: now}
	require.NoError(s, store.CreateBase(s.Context(), files, store.Base{ID: id, Created: now, Status: status.Tallied()}))
	log, err := store.OpenLog(s.Context(), files)
	require.NoError(s, err)
	s.append(log, event.Event{Kind: event.KindSystem, System: &event.System{Agent: "coder"}}, message(status.Task))
	s.append(log, events...)
	return log
}

func (s *site) append(log *store.Log, events ...event.Event) {
	s.Helper()
	for _, e := range events {
		_, err := log.Append(s.Context(), e)
		require.NoError(s, err)
	}
}

func message(text string) event.Event { return event.Event{Kind: event.KindMessage, Text: text} }

// steps returns a reply and its result for each step. A reply costs one cent.
func steps(count int) (events []event.Event) {
	output := string(bytes.Repeat([]byte("ok  \texample.com/app/pkg\t0.012s\n"), 30))
	for id := 1; id <= count; id++ {
		action := event.Action{ID: id, Tool: event.ToolBash, Args: []byte(`{"command":"go test ./..."}`), Summary: "go test ./..."}
		events = append(events, event.Event{
			Kind: event.KindReply, Text: "Running the tests **again**.", Reply: &event.Reply{Actions: []event.Action{action}},
			Spend: &event.Metrics{Steps: 1, Calls: 1, InputTokens: 900, OutputTokens: 100, Cost: 0.01},
		}, event.Event{
			Kind: event.KindResult, Text: output, Result: &event.Result{Action: id, Tool: event.ToolBash, Outcome: event.OutcomeOK},
		})
	}
	return events
}

var unused = llmtest.Replies()
