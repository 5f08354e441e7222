package shell

import (
	_ "embed"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/steadyhands/steadyhands/sandbox/runner/proc"
)

//go:embed prelude.sh
var preludeSource string

var prelude = func() string {
	var lines []string
	for line := range strings.Lines(preludeSource) {
		if line = strings.TrimSpace(line); !strings.HasPrefix(line, "#") {
			lines = append(lines, line)
		}
	}
	return strings.Join(lines, " ")
}()

// bootstrap is all that a process listing shows, so `pkill -f` on a word of the script spares the script's shell.
// The prelude comes in a variable, since a shell reads a pipe one byte at a time.
const bootstrap = `__steady_nl=$1; shift; eval "unset __steady_prelude; $__steady_prelude"`

var quoter = strings.NewReplacer(`'`, `'\''`, "\n", `'"$__steady_nl"'`)

// quote returns a shell word for s that stays on one line.
func quote(s string) string { return "'" + quoter.Replace(s) + "'" }

// process is a shell that has started and waits for its one script.
type process struct {
	*proc.Process
	env []string
	// The runner's ends of the shell's descriptors. On report, a named pipe, the shell says what it carries over.
	stdin, stdout, script, report *os.File
}

func startProcess(reaper *proc.Reaper, program, fifo string, env []string) (_ *process, err error) {
	p := &process{env: env}
	var stdin, stdout, script *os.File
	defer func() {
		closeAll(stdin, stdout, script)
		if err != nil {
			p.discard()
		}
	}()
	var errs [4]error
	stdin, p.stdin, errs[0] = os.Pipe()
	p.stdout, stdout, errs[1] = os.Pipe()
	script, p.script, errs[2] = os.Pipe()
	p.report, errs[3] = openFIFO(fifo)
	if err := errors.Join(errs[:]...); err != nil {
		return nil, err
	}
	name := filepath.Base(program)
	args := []string{name, "-c", bootstrap, name, "\n"}
	env = append(slices.Clip(env), "__steady_prelude=__steady_fifo="+quote(fifo)+"; "+prelude)
	if p.Process, err = reaper.Start(program, args, env, []uintptr{stdin.Fd(), stdout.Fd(), stdout.Fd(), script.Fd()}); err != nil {
		return nil, err
	}
	return p, nil
}

func openFIFO(path string) (*os.File, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	if err := syscall.Mkfifo(path, 0o600); err != nil {
		return nil, &os.PathError{Op: "mkfifo", Path: path, Err: err}
	}
	fd, err := syscall.Open(path, syscall.O_RDWR|syscall.O_NONBLOCK|syscall.O_CLOEXEC, 0)
	if err != nil {
		return nil, &os.PathError{Op: "open", Path: path, Err: err}
	}
	return os.NewFile(uintptr(fd), path), nil
}

// fits reports whether the process can serve a command that wants env.
func (p *process) fits(env []string) bool { return !p.Ended() && slices.Equal(p.env, env) }

// send makes the shell run the script in dir.
func (p *process) send(script, dir, previousDir string) {
	defer p.script.Close()
	// If the shell has died, its exit code tells.
	_, _ = p.script.WriteString("cd " + quote(dir) + " || exit; OLDPWD=" + quote(previousDir) + "; eval " + quote(" "+script) + "\n")
}

// discard ends a shell that got no script.
func (p *process) discard() {
	p.release()
	closeAll(p.stdout, p.script)
}

// release frees what a shell that has ended no longer needs.
func (p *process) release() {
	if p.report != nil {
		_ = os.Remove(p.report.Name())
	}
	closeAll(p.stdin, p.report)
}

func closeAll(files ...*os.File) {
	for _, file := range files {
		_ = file.Close() // nil and closed files only return an error
	}
}
