//go:build chaos && linux

package chaos

import (
	"os"
	"os/exec"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// service is a program under a supervisor, as it would be under systemd: whenever it ends, it is started again.
type service struct {
	// down is held to keep it from being started.
	down sync.Mutex

	mu      sync.Mutex
	process *os.Process
	ended   chan struct{}
	retired bool
}

// supervise runs what command makes until the test ends, and then ends it with the given signal.
func supervise(t *testing.T, logPath string, last syscall.Signal, command func() *exec.Cmd) *service {
	log, err := os.OpenFile(logPath, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o644)
	require.NoError(t, err)
	s := &service{}
	var supervisor sync.WaitGroup
	supervisor.Go(func() {
		for s.runOnce(t, command(), log) {
			time.Sleep(250 * time.Millisecond)
		}
	})
	t.Cleanup(func() {
		s.mu.Lock()
		s.retired = true
		s.mu.Unlock()
		s.end(last)
		supervisor.Wait()
		_ = log.Close()
	})
	return s
}

func (s *service) runOnce(t *testing.T, command *exec.Cmd, log *os.File) (again bool) {
	command.Stdout, command.Stderr = log, log
	if command.SysProcAttr == nil {
		command.SysProcAttr = &syscall.SysProcAttr{}
	}
	command.SysProcAttr.Pdeathsig = syscall.SIGKILL
	ended := make(chan struct{})
	defer close(ended)
	s.down.Lock()
	s.mu.Lock()
	if !s.retired {
		if err := command.Start(); err != nil {
			t.Errorf("starting %s: %v", command.Path, err)
		}
	}
	s.process, s.ended = command.Process, ended
	s.mu.Unlock()
	s.down.Unlock()
	if command.Process == nil {
		return false
	}
	_ = command.Wait() // it is there to be killed
	return true
}

// signal reports whether there was a process to take the signal.
func (s *service) signal(signal syscall.Signal) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.process != nil && s.process.Signal(signal) == nil
}

// end signals the process and waits for its end. One that takes half a minute over it is killed.
func (s *service) end(signal syscall.Signal) bool {
	s.mu.Lock()
	ended := s.ended
	s.mu.Unlock()
	if !s.signal(signal) {
		return false
	}
	select {
	case <-ended:
	case <-time.After(30 * time.Second):
		s.signal(syscall.SIGKILL)
	}
	return true
}

// interrupt ends the process, and keeps it down for a while.
func (s *service) interrupt(signal syscall.Signal, away time.Duration) bool {
	s.down.Lock()
	defer s.down.Unlock()
	if !s.end(signal) {
		return false
	}
	time.Sleep(away)
	return true
}

// within polls for a condition, and reports whether it came true in time.
func within(limit time.Duration, condition func() bool) bool {
	for deadline := time.Now().Add(limit); !condition(); time.Sleep(200 * time.Millisecond) {
		if time.Now().After(deadline) {
			return false
		}
	}
	return true
}

func mustRun(t *testing.T, command *exec.Cmd) {
	t.Helper()
	output, err := command.CombinedOutput()
	require.NoError(t, err, "%v\n%s", command.Args, output)
}
