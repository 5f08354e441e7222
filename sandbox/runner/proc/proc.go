// Package proc starts, reaps, lists and signals the runner's processes. Once it is in use, it collects every child
// of the program.
package proc

import (
	"os"
	"os/signal"
	"slices"
	"sync"
	"syscall"
	"time"
)

// Process is a child that leads a session of its own.
type Process struct {
	PID int
	// Done is closed when the process has ended and ExitCode is set.
	Done     chan struct{}
	ExitCode int
}

// Reaper starts processes and collects them, and also the orphans that fall to this program.
type Reaper struct {
	mu       sync.Mutex
	children map[int]*Process
	// Orphans gets a value after an orphan has ended.
	Orphans chan struct{}
}

// NewReaper makes this program the parent of all orphans below it, where the system allows that.
func NewReaper() *Reaper {
	adoptOrphans()
	r := &Reaper{children: map[int]*Process{}, Orphans: make(chan struct{}, 1)}
	ended := make(chan os.Signal, 1)
	signal.Notify(ended, syscall.SIGCHLD)
	go r.reap(ended)
	return r
}

// Start runs a program with the given descriptors.
func (r *Reaper) Start(path string, args, env []string, fds []uintptr) (*Process, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	pid, err := syscall.ForkExec(path, args, &syscall.ProcAttr{Dir: "/", Env: env, Files: fds, Sys: &syscall.SysProcAttr{Setsid: true}})
	if err != nil {
		return nil, &os.PathError{Op: "start", Path: path, Err: err}
	}
	r.children[pid] = &Process{PID: pid, Done: make(chan struct{})}
	return r.children[pid], nil
}

// reap waits for a signal and not in a system call, which would keep the Go runtime's monitor thread busy.
func (r *Reaper) reap(ended <-chan os.Signal) {
	for {
		var status syscall.WaitStatus
		if pid, _ := syscall.Wait4(-1, &status, syscall.WNOHANG, nil); pid > 0 {
			r.collect(pid, status)
		} else {
			<-ended
		}
	}
}

func (r *Reaper) collect(pid int, status syscall.WaitStatus) {
	r.mu.Lock()
	defer r.mu.Unlock()
	child, ours := r.children[pid]
	if !ours {
		nudge(r.Orphans)
		return
	}
	delete(r.children, pid)
	if child.ExitCode = status.ExitStatus(); status.Signaled() {
		child.ExitCode = 128 + int(status.Signal())
	}
	close(child.Done)
}

func nudge(c chan struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

// Ended reports whether the process itself has ended.
func (p *Process) Ended() bool {
	select {
	case <-p.Done:
		return true
	default:
		return false
	}
}

// GroupLives reports whether any process of p's group is left.
func (p *Process) GroupLives() bool { return syscall.Kill(-p.PID, 0) == nil }

// Family returns the live processes of p's session, and all that descend from them.
func (p *Process) Family() []int {
	var family []int
	for _, e := range list() {
		if e.session == p.PID || slices.Contains(family, e.parent) {
			family = append(family, e.pid)
		}
	}
	return family
}

// Signal sends a signal to p's family.
func (p *Process) Signal(which syscall.Signal) {
	for _, pid := range p.Family() {
		_ = syscall.Kill(pid, which) // it may have ended meanwhile
	}
}

// Kill ends p's family. With a grace, it first asks them to end, and waits that long for p.
func (p *Process) Kill(grace time.Duration) {
	if grace > 0 {
		p.Signal(syscall.SIGTERM)
		select {
		case <-p.Done:
		case <-time.After(grace):
		}
	}
	killAll(p.Family)
}

// Descendants returns the live processes below this program.
func Descendants() []int {
	below := []int{os.Getpid()}
	for _, e := range list() {
		if slices.Contains(below, e.parent) {
			below = append(below, e.pid)
		}
	}
	return below[1:]
}

// KillDescendants ends every process below this program.
func KillDescendants() { killAll(Descendants) }

// killAll looks again until it finds no new process, since one may fork while it is being killed.
func killAll(find func() []int) {
	killed := map[int]bool{}
	for before := -1; before < len(killed); {
		before = len(killed)
		for _, pid := range find() {
			_ = syscall.Kill(pid, syscall.SIGKILL) // it may have ended meanwhile
			killed[pid] = true
		}
	}
}

// entry is a live process. Lists of them have parents before their children.
type entry struct{ pid, parent, session int }
