// Package llmtest is a scripted model server on loopback. It speaks chat completions, the Responses API and
// Anthropic's Messages, and refuses what the real services refuse.
//
//	model := llmtest.New(t, llmtest.Replies(llmtest.Bash("go test ./..."), llmtest.Finish("They pass.")))
//	cmd.Env = append(cmd.Env, model.Environ()...)
package llmtest

import (
	"bytes"
	"cmp"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/steadyhands/steadyhands/config"
)

// Wire is a wire format, spelt as in a profile's api setting.
type Wire string

// The wire formats. The server tells them apart by a request's path.
const (
	Chat      Wire = "chat"
	Responses Wire = "responses"
	Anthropic Wire = "anthropic"
)

// Wires lists every wire format.
var Wires = []Wire{Chat, Responses, Anthropic}

// Model is the model name that Profile and Env ask for. The server takes any name.
const Model = "scripted"

// Option changes how a server works.
type Option func(*Server)

// Key makes the server answer 401 to any other key.
func Key(key string) Option { return func(s *Server) { s.key = key } }

// Window makes the server refuse a request of more than that many tokens, at four bytes each.
func Window(tokens int) Option { return func(s *Server) { s.window = tokens } }

// Speak sets the wire format that Profile and Env ask for. By default it is Chat.
func Speak(wire Wire) Option { return func(s *Server) { s.wire = wire } }

// Forget keeps no requests, so that a long run needs no memory.
func Forget() Option { return func(s *Server) { s.forget = true } }

// Fast is Forget, and neither parses nor checks requests: a Request has no Model, Messages or Tools, its
// Turn is its Step, and its Body lasts only until the script returns.
func Fast() Option { return func(s *Server) { s.fast, s.forget = true, true } }

// Server is a running model server.
type Server struct {
	// URL is the base URL for every wire format. It ends in /v1.
	URL string

	script       Script
	key          string
	window       int
	wire         Wire
	fast, forget bool
	http         *httptest.Server
	closed       chan struct{}
	closing      sync.Once

	mu       sync.Mutex
	count    int
	requests []Request
	refusals []string
	previous []byte
}

// Start starts a server, which the caller closes.
func Start(script Script, options ...Option) *Server {
	s := &Server{script: script, wire: Chat, closed: make(chan struct{})}
	for _, option := range options {
		option(s)
	}
	s.http = httptest.NewServer(http.HandlerFunc(s.serve))
	s.URL = s.http.URL + "/v1"
	return s
}

// New starts a server that is closed when the test ends.
func New(t interface{ Cleanup(func()) }, script Script, options ...Option) *Server {
	s := Start(script, options...)
	t.Cleanup(s.Close)
	return s
}

// Close stops the server and cuts the replies that it holds back.
func (s *Server) Close() {
	s.closing.Do(func() {
		close(s.closed)
		s.http.CloseClientConnections()
		s.http.Close()
	})
}

// Profile returns the settings that reach this server.
func (s *Server) Profile() config.Model {
	return config.Model{Model: Model, BaseURL: s.URL, APIKey: s.key, API: string(s.wire)}
}

// Env returns Profile as environment variables.
func (s *Server) Env() map[string]string {
	env := map[string]string{"STEADY_LLM_MODEL": Model, "STEADY_LLM_BASE_URL": s.URL, "STEADY_LLM_API": string(s.wire)}
	if s.key != "" {
		env["STEADY_LLM_API_KEY"] = s.key
	}
	return env
}

// Environ returns Env as NAME=VALUE, for a command.
func (s *Server) Environ() []string {
	var environ []string
	for name, value := range s.Env() {
		environ = append(environ, name+"="+value)
	}
	return environ
}

// Count returns how many requests have arrived, refused ones included.
func (s *Server) Count() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.count
}

// Requests returns the requests so far, refused ones included.
func (s *Server) Requests() []Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}

// Refusals returns why each malformed request was refused. With a correct client it is empty.
func (s *Server) Refusals() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.refusals)
}

// bodies spares a fast server an allocation that grows with the prompt.
var bodies = sync.Pool{New: func() any { return new(bytes.Buffer) }}

func (s *Server) serve(w http.ResponseWriter, r *http.Request) {
	arrived := time.Now()
	wire, known := wireOf(r.URL.Path)
	if !known || r.Method != http.MethodPost {
		http.NotFound(w, r)
		return
	}
	body := bodies.Get().(*bytes.Buffer)
	if s.fast {
		defer bodies.Put(body)
	}
	body.Reset()
	body.Grow(int(max(r.ContentLength, 0)) + bytes.MinRead)
	if _, err := body.ReadFrom(r.Body); err != nil {
		return
	}
	request := Request{Wire: wire, Path: r.URL.RequestURI(), Header: r.Header, Body: body.Bytes(), Time: arrived}
	request.Key = cmp.Or(r.Header.Get("X-Api-Key"), r.Header.Get("Api-Key"),
		strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "))
	request.Tokens = len(request.Body) / bytesPerToken
	request.Step = nextStep(request.Body)
	request.Turn = request.Step
	var fault error
	if !s.fast {
		fault = request.parse()
	}
	s.record(&request, fault)
	s.send(r.Context(), w, request, s.decide(request, fault))
}

func (s *Server) record(request *Request, fault error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	request.Number = s.count
	s.count++
	if !s.fast {
		request.Repeated = commonPrefix(s.previous, request.Body)
		s.previous = request.Body
	}
	if !s.forget {
		s.requests = append(s.requests, *request)
	}
	if fault != nil {
		s.refusals = append(s.refusals, fault.Error())
	}
}

func (s *Server) decide(request Request, fault error) Reply {
	switch {
	case s.key != "" && request.Key != s.key:
		return Fail(http.StatusUnauthorized, "Incorrect API key provided: "+request.Key)
	case fault != nil:
		return Fail(http.StatusBadRequest, fault.Error())
	case s.window > 0 && request.Tokens > s.window:
		return Overflow(request, s.window)
	}
	return s.script(request)
}

// Overflow is the error with which the request's wire format refuses a prompt that is longer than window.
func Overflow(request Request, window int) Reply {
	if request.Wire == Anthropic {
		return Fail(http.StatusBadRequest, fmt.Sprintf("prompt is too long: %d tokens > %d maximum", request.Tokens, window))
	}
	return Reply{Status: http.StatusBadRequest, Code: "context_length_exceeded", Text: fmt.Sprintf(
		"This model's maximum context length is %d tokens. However, your messages resulted in %d tokens.", window, request.Tokens)}
}

func wireOf(path string) (Wire, bool) {
	switch {
	case strings.HasSuffix(path, "/chat/completions"):
		return Chat, true
	case strings.HasSuffix(path, "/v1/responses"):
		return Responses, true
	case path == "/v1/messages":
		return Anthropic, true
	}
	return "", false
}

func commonPrefix(a, b []byte) int {
	const stride = 1024
	n, limit := 0, min(len(a), len(b))
	for n+stride <= limit && bytes.Equal(a[n:n+stride], b[n:n+stride]) {
		n += stride
	}
	for n < limit && a[n] == b[n] {
		n++
	}
	return n
}
