package main

import (
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"runtime"
	"sync"
	"time"

	"github.com/steadyhands/steadyhands/sandbox/runner/files"
	"github.com/steadyhands/steadyhands/sandbox/runner/shell"
	"github.com/steadyhands/steadyhands/sandbox/runner/wire"
)

const (
	streamEvery = 100 * time.Millisecond
	// lastReplies is how long the requests in progress get to answer before the runner exits.
	lastReplies = 300 * time.Millisecond
)

// server answers requests, each in a goroutine of its own.
type server struct {
	host  *shell.Host
	exit  chan struct{}
	leave func()

	mu       sync.Mutex
	working  int
	work     sync.WaitGroup
	lastWork time.Time
	exiting  bool
}

func newServer(host *shell.Host) *server {
	exit := make(chan struct{})
	return &server{host: host, exit: exit, leave: sync.OnceFunc(func() { close(exit) }), lastWork: time.Now()}
}

// replier writes to a stream. A reply that is lost with its stream is asked for again.
type replier struct {
	mu     sync.Mutex
	stream io.Writer
}

func (r *replier) send(id uint64, reply wire.Reply) {
	reply.Version, reply.ID = wire.Version, id
	frame, err := wire.Encode(reply)
	if err != nil {
		r.send(id, wire.Reply{Error: err.Error()})
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	_, _ = r.stream.Write(frame)
}

// serve answers the requests of one stream until it ends.
func (s *server) serve(in io.Reader, out io.Writer) {
	frames, replies := wire.NewReader(in), &replier{stream: out}
	for {
		var request wire.Request
		switch err := frames.Read(&request); {
		case errors.Is(err, wire.ErrGarbled):
			go replies.send(0, wire.Reply{Error: err.Error()})
		case err != nil:
			return
		default:
			go s.handle(request, func(reply wire.Reply) { replies.send(request.ID, reply) })
		}
	}
}

func (s *server) handle(request wire.Request, send func(wire.Reply)) {
	switch request.Op {
	case wire.OpHello:
		s.host.Configure(request.Setup)
		send(wire.Reply{})
	case wire.OpRun:
		s.asWork(request, send, s.run)
		s.host.Warm(request.Command)
	case wire.OpFiles:
		s.asWork(request, send, s.files)
	case wire.OpInterrupt:
		s.host.Interrupt(request.Command.Shell)
		send(wire.Reply{})
	case wire.OpRest, wire.OpShutdown:
		if request.Op == wire.OpRest && !s.retire(request.IdleFor) {
			send(wire.Reply{})
			return
		}
		s.shutDown()
		send(wire.Reply{Exiting: true})
		s.leave()
	default:
		send(wire.Reply{Error: fmt.Sprintf("this runner speaks version %d, which has no operation %q", wire.Version, request.Op)})
	}
}

// asWork runs a handler during which the sandbox is not idle.
func (s *server) asWork(request wire.Request, send func(wire.Reply), handler func(wire.Request, func(wire.Reply)) wire.Reply) {
	s.mu.Lock()
	if s.exiting {
		s.mu.Unlock()
		send(wire.Reply{Exiting: true})
		return
	}
	s.working++
	s.work.Add(1)
	s.mu.Unlock()
	defer s.work.Done()

	reply := handler(request, send)
	s.mu.Lock()
	s.working, s.lastWork = s.working-1, time.Now()
	s.mu.Unlock()
	send(reply)
}

func (s *server) run(request wire.Request, send func(wire.Reply)) wire.Reply {
	call := s.host.Run(request.Command)
	ticker := time.NewTicker(streamEvery)
	defer ticker.Stop()
	for position := int64(0); ; {
		select {
		case <-call.Done:
			if call.Err != nil {
				return wire.Reply{Error: call.Err.Error()}
			}
			return wire.Reply{Result: call.Result}
		case <-ticker.C:
			var lines string
			if lines, position = call.Lines(position); lines != "" {
				send(wire.Reply{Output: lines})
			}
		}
	}
}

func (s *server) files(request wire.Request, _ func(wire.Reply)) wire.Reply {
	if request.Files == nil {
		return wire.Reply{Error: "the request names no operation on files"}
	}
	// A search gains from a second processor. Commands do not, and waking it would cost each of them.
	if op := request.Files.Op; op == files.OpGlob || op == files.OpGrep {
		runtime.GOMAXPROCS(min(runtime.NumCPU(), 2))
		defer runtime.GOMAXPROCS(1)
	}
	command := request.Command
	response := files.Do(files.Env{
		State:     s.filesState(),
		Key:       command.Key,
		Workspace: s.host.Workspace,
		Dir:       s.host.Dir(command.Shell, command.Secrets),
		Mask:      shell.Masker(command.Secrets).String,
	}, *request.Files)
	s.host.DisarmForbidden()
	return wire.Reply{Files: &response}
}

func (s *server) filesState() string { return filepath.Join(s.host.State, "files") }

// retire stops taking work if there has been none for a while, and no process lives.
func (s *server) retire(idleFor time.Duration) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.working == 0 && time.Since(s.lastWork) >= idleFor && !s.host.Busy() {
		s.exiting = true
	}
	return s.exiting
}

func (s *server) shutDown() {
	s.mu.Lock()
	s.exiting = true
	s.mu.Unlock()
	s.host.Close()
	answered := make(chan struct{})
	go func() { s.work.Wait(); close(answered) }()
	select {
	case <-answered:
	case <-time.After(lastReplies):
	}
	s.host.DisarmForbidden()
}
