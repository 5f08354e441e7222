package tests

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steadyhands/steadyhands/event"
	"github.com/steadyhands/steadyhands/internal/testenv"
	"github.com/steadyhands/steadyhands/llm/llmtest"
	"github.com/steadyhands/steadyhands/tests/rig"
)

// fleetSlowLink leads to S3, but keeps the writes that match until they are delivered by hand.
type fleetSlowLink struct {
	*httputil.ReverseProxy
	matches func(path string, body []byte) bool

	mu   sync.Mutex
	kept []*http.Request
}

func (l *fleetSlowLink) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body) // S3 refuses what is cut short
	onward := r.Clone(context.Background())
	onward.Body = io.NopCloser(bytes.NewReader(body))
	if r.Method != http.MethodPut || !l.matches(r.URL.Path, body) {
		l.ReverseProxy.ServeHTTP(w, onward)
		return
	}
	l.mu.Lock()
	l.kept = append(l.kept, onward)
	l.mu.Unlock()
	<-r.Context().Done()
}

func (l *fleetSlowLink) await(t *testing.T) (kept *http.Request) {
	rig.Until(t, "a write to set out", func() bool {
		l.mu.Lock()
		defer l.mu.Unlock()
		if len(l.kept) > 0 {
			kept = l.kept[0]
		}
		return kept != nil
	})
	return kept
}

func TestALostHostsLastWriteCannotLand(t *testing.T) {
	team, s3 := fleetUser(t, nil), testenv.S3(t)
	for _, pair := range s3.Environ() {
		name, value, _ := strings.Cut(pair, "=")
		team.Env[name] = value
	}
	team.Env["STEADY_WORKER_HOST_TIMEOUT"] = "2s"
	endpoint, err := url.Parse(s3.Store.Endpoint)
	require.NoError(t, err)

	for id, matches := range map[string]func(string, []byte) bool{
		"status": func(path string, body []byte) bool {
			return strings.HasSuffix(path, "/base_state.json") && bytes.Contains(body, []byte(`"state":"RUNNING"`))
		},
		"snapshot": func(path string, _ []byte) bool { return strings.HasSuffix(path, "/snapshots/00000001") },
	} {
		t.Run(id, func(t *testing.T) {
			release := make(chan struct{})
			script := llmtest.Replies(llmtest.Bash("touch late.txt"), fleetHeld(llmtest.Bash("ls"), release), llmtest.Finish("Moved."))
			u := team.For(t, script)
			link := &fleetSlowLink{ReverseProxy: httputil.NewSingleHostReverseProxy(endpoint), matches: matches}
			front := httptest.NewServer(link)
			t.Cleanup(front.Close)
			lost := fleetHost(u, "a").StartWorker(map[string]string{"STEADY_STORE_ENDPOINT": front.URL})
			u.Must("run", "--empty", "--detach", "--id", id, "Work.")
			late := link.await(t)
			lost.Kill()
			close(release)
			fleetHost(u, "b").StartWorker(nil)
			u.Must("wait", id)
			changes := u.Must("diff", id).Stdout

			answer := httptest.NewRecorder()
			link.ReverseProxy.ServeHTTP(answer, late)
			assert.Equal(t, http.StatusPreconditionFailed, answer.Code)
			assert.Equal(t, changes, u.Must("diff", id).Stdout)
			assert.Equal(t, event.Finished, u.Status(id).State)
		})
	}
}
