package daemon

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"

	"github.com/steadyhands/steadyhands/config"
	"github.com/steadyhands/steadyhands/internal/version"
)

// A process is one run of the server, as its supervisor sees it.
type process struct {
	cmd   *exec.Cmd
	link  *os.File
	build version.Build
	acks  chan struct{}

	ready chan struct{} // closed once info is set
	info  server
	ended chan struct{} // closed once cause is set
	cause error
}

// spawn starts the home's copy of the program as the server.
func spawn(cfg *config.Config, build version.Build, envs handover, log io.Writer) (*process, error) {
	ours, theirs, err := socketPair()
	if err != nil {
		return nil, err
	}
	defer theirs.Close()
	p := &process{
		cmd: command(cfg, inDir(cfg, programFile), childArgument, theirs), link: ours, build: build,
		acks: make(chan struct{}, 1), ready: make(chan struct{}), ended: make(chan struct{}),
	}
	output := new(excerpt)
	p.cmd.Stdout = io.MultiWriter(output, log)
	p.cmd.Stderr = p.cmd.Stdout
	// A terminal's Ctrl-C is for the supervisor alone, and the server's own children may keep its output open.
	p.cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	p.cmd.WaitDelay = 20 * time.Millisecond
	if err := p.cmd.Start(); err != nil {
		return nil, errors.Join(err, ours.Close())
	}
	go func() {
		defer close(p.ended)
		defer ours.Close()
		said := p.listen(cfg)
		_ = p.cmd.Wait()
		p.cause = errors.New(cmp.Or(said, strings.TrimSpace(fmt.Sprintf("%s\n%s", p.cmd.ProcessState, output.text))))
	}()
	// A server that cannot take this has ended, which is seen above.
	_ = json.NewEncoder(ours).Encode(envs)
	return p, nil
}

func socketPair() (ours, theirs *os.File, err error) {
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	pair, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err != nil {
		return nil, nil, err
	}
	syscall.CloseOnExec(pair[0])
	syscall.CloseOnExec(pair[1])
	return os.NewFile(uintptr(pair[0]), "link to the server"), os.NewFile(uintptr(pair[1]), "link to the supervisor"), nil
}

// listen takes the server's reports until it ends, and returns the error that it gave, if any.
func (p *process) listen(cfg *config.Config) (said string) {
	for reports := json.NewDecoder(p.link); ; {
		var r report
		switch {
		case reports.Decode(&r) != nil:
			return said
		case r.Error != "":
			said = cmp.Or(said, r.Error)
		case r.Ready == nil:
			p.acks <- struct{}{}
		case !closed(p.ready):
			if err := recordAddress(cfg, r.Ready.Address); err != nil {
				said = err.Error()
				_ = p.cmd.Process.Kill()
				continue
			}
			p.info = *r.Ready
			p.info.PID, p.info.Build = p.cmd.Process.Pid, p.build.ID
			close(p.ready)
		}
	}
}

// hand returns when the server has the change, or has ended; the next one gets all environments as it starts.
func (p *process) hand(change handover) {
	hung := time.AfterFunc(patience/2, func() { _ = p.cmd.Process.Kill() })
	defer hung.Stop()
	_ = json.NewEncoder(p.link).Encode(change)
	select {
	case <-p.acks:
	case <-p.ended:
	}
}

func (p *process) stop() {
	_ = p.cmd.Process.Signal(syscall.SIGTERM)
	hung := time.AfterFunc(gracePeriod, func() { _ = p.cmd.Process.Kill() })
	defer hung.Stop()
	<-p.ended
}

func closed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}

// An excerpt keeps the start of what is written to it, which for a server that fails to start tells why.
type excerpt struct{ text []byte }

func (e *excerpt) Write(p []byte) (int, error) {
	const limit = 1000
	e.text = append(e.text, p[:min(len(p), limit-len(e.text))]...)
	return len(p), nil
}

// keep puts a program under the home, where it outlasts `go run` and upgrades.
func keep(cfg *config.Config, path string) error {
	kept := inDir(cfg, programFile)
	next := kept + ".next"
	_ = os.Remove(next)
	// Renaming one link of a file onto another leaves both.
	defer os.Remove(next)
	if os.Link(path, next) != nil {
		if err := copyProgram(path, next); err != nil {
			return fmt.Errorf("copy this program into the home: %w", err)
		}
	}
	return os.Rename(next, kept)
}

func copyProgram(from, to string) error {
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	target, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o700)
	if err != nil {
		return err
	}
	_, err = io.Copy(target, source)
	return errors.Join(err, target.Close())
}
