package mcp

import (
	"errors"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

// inherited matches the only variables that a server gets without its entry naming them.
var inherited = regexp.MustCompile(`^(HOME|PATH|USER|LOGNAME|SHELL|TMPDIR|TZ|LANG|LC_[A-Z]+|XDG_[A-Z]+_(HOME|DIRS?)|` +
	`DOCKER_HOST|SSL_CERT_(FILE|DIR)|(?i:(https?|all|no)_proxy))$`)

// watchdog leads a server's process group, and ends the group once its own input closes. The worker holds the
// other end of that pipe, so this happens even when the worker is killed.
const watchdog = `trap '' TERM; read line; kill -s TERM 0; sleep 2; kill -s KILL 0`

// process is a running stdio server.
type process struct {
	transport *sdk.IOTransport
	lifeline  *os.File
	stderr    tail
	exited    chan struct{}
}

func startProcess(e entry, env map[string]string) (*process, error) {
	if err := e.prepareDir(); err != nil {
		return nil, err
	}
	group, lifeline, err := startWatchdog()
	if err != nil {
		return nil, err
	}
	p := &process{lifeline: lifeline, exited: make(chan struct{})}
	// The shell looks the command up in the server's PATH, which may not be the worker's.
	cmd := exec.Command("/bin/sh", append([]string{"-c", `exec "$0" "$@"`, e.command}, e.args...)...)
	cmd.Dir, cmd.Env, cmd.Stderr = e.dir, environment(env, e.variables), &p.stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: group}
	cmd.WaitDelay = time.Second
	stdin, inErr := cmd.StdinPipe()
	stdout, writeEnd, outErr := os.Pipe() // unlike StdoutPipe, it can be read to its end after the server exits
	defer writeEnd.Close()
	cmd.Stdout = writeEnd
	p.transport = &sdk.IOTransport{Reader: stdout, Writer: stdin, MaxLineLength: maxMessageBytes}
	if err := errors.Join(inErr, outErr, cmd.Start()); err != nil {
		return nil, errors.Join(err, stdout.Close(), lifeline.Close())
	}
	go func() {
		_ = cmd.Wait() // its last words say more than its status
		close(p.exited)
		_ = lifeline.Close()
	}()
	return p, nil
}

func (e entry) prepareDir() error {
	if e.ownDir {
		return os.MkdirAll(e.dir, 0o700)
	}
	_, err := os.Stat(e.dir) // starting would blame /bin/sh
	return err
}

func startWatchdog() (group int, lifeline *os.File, err error) {
	readEnd, lifeline, err := os.Pipe()
	if err != nil {
		return 0, nil, err
	}
	defer readEnd.Close()
	cmd := exec.Command("/bin/sh", "-c", watchdog)
	cmd.Stdin, cmd.Dir, cmd.Env = readEnd, "/", []string{"PATH=/usr/bin:/bin"}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if err := cmd.Start(); err != nil {
		return 0, nil, errors.Join(err, lifeline.Close())
	}
	go func() { _ = cmd.Wait() }() // it ends by its own signal
	return cmd.Process.Pid, lifeline, nil
}

func environment(callers, own map[string]string) []string {
	env := []string{} // nil would mean the worker's own
	for name, value := range callers {
		if inherited.MatchString(name) {
			env = append(env, name+"="+value)
		}
	}
	for name, value := range own {
		env = append(env, name+"="+value)
	}
	return env
}

// stop ends the server with all that it started, and frees a write that it no longer reads.
func (p *process) stop() {
	_ = p.transport.Writer.Close()
	_ = p.lifeline.Close()
	select {
	case <-p.exited:
	case <-time.After(10 * time.Second): // it has left its group
	}
	_ = p.transport.Reader.Close()
}

// tail keeps the last of what a server writes to its standard error.
type tail struct {
	mu   sync.Mutex
	data []byte
}

func (t *tail) Write(data []byte) (int, error) {
	const kept = 64 << 10 // far more than is shown, so that a credential is masked whole
	t.mu.Lock()
	defer t.mu.Unlock()
	t.data = append(t.data, data...)
	t.data = t.data[max(len(t.data)-kept, 0):]
	return len(data), nil
}

func (t *tail) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return strings.TrimSpace(string(t.data))
}
