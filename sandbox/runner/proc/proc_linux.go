package proc

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
)

const prSetChildSubreaper = 36

// adoptOrphans also closes this program's memory and descriptors to its children, which have the same user.
func adoptOrphans() {
	_, _, _ = syscall.RawSyscall(syscall.SYS_PRCTL, prSetChildSubreaper, 1, 0)
	_, _, _ = syscall.RawSyscall(syscall.SYS_PRCTL, syscall.PR_SET_DUMPABLE, 0, 0)
}

// list returns the processes below this program.
func list() []entry { return below(os.Getpid()) }

func below(parent int) []entry {
	var found []entry
	for _, thread := range threads(parent) {
		for _, child := range fields(thread + "/children") {
			pid, _ := strconv.Atoi(child)
			stat, _ := os.ReadFile("/proc/" + child + "/stat")
			// After the name, which may hold anything, come state, parent, group and session.
			values := strings.Fields(string(stat[strings.LastIndexByte(string(stat), ')')+1:]))
			if len(values) > 3 && values[0] != "Z" {
				session, _ := strconv.Atoi(values[3])
				found = append(append(found, entry{pid, parent, session}), below(pid)...)
			}
		}
	}
	return found
}

func threads(pid int) []string {
	paths, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*", pid))
	return paths
}

// fields returns the words of a file under /proc: none if its process has gone.
func fields(path string) []string {
	data, _ := os.ReadFile(path)
	return strings.Fields(string(data))
}
