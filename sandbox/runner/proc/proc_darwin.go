package proc

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
)

// adoptOrphans does nothing: on macOS all orphans fall to launchd.
func adoptOrphans() {}

// list returns all processes of the machine.
func list() []entry {
	ps := exec.Command("/bin/ps", "-axo", "pid=,ppid=,stat=")
	table, _ := ps.Output() // the Reaper may collect ps first, which Output takes for a failure
	children := map[int][]entry{}
	for line := range strings.Lines(string(table)) {
		var e entry
		var state string
		if _, err := fmt.Sscan(line, &e.pid, &e.parent, &state); err == nil && state[0] != 'Z' && e.pid != 0 && e.pid != ps.Process.Pid {
			e.session, _ = syscall.Getsid(e.pid)
			children[e.parent] = append(children[e.parent], e)
		}
	}
	found := children[0]
	for i := 0; i < len(found); i++ {
		found = append(found, children[found[i].pid]...)
	}
	return found
}

// WaitsOn reports false: macOS does not show what a process is blocked on.
func (p *Process) WaitsOn(*os.File) (waits, alone bool) { return false, false }
