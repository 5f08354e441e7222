package resident

import (
	"fmt"
	"os"
	"strings"
	"syscall"
)

// unmapProgram lets go of the program's code and constants. They stay in the page cache, and come back on use.
// A mapping that differs from its file, as after a relocation, has anonymous or swapped pages and is left alone.
func unmapProgram() {
	mappings, _ := os.ReadFile("/proc/self/smaps") // without it, the pages stay
	var start, end uintptr
	var unchanged bool
	for line := range strings.Lines(string(mappings)) {
		switch fields := strings.Fields(line); {
		case !strings.HasSuffix(fields[0], ":"):
			_, err := fmt.Sscanf(fields[0], "%x-%x", &start, &end)
			unchanged = err == nil && strings.HasPrefix(fields[1], "r-") && fields[4] != "0"
		case fields[0] == "Anonymous:":
			unchanged = unchanged && fields[1] == "0"
		case fields[0] == "Swap:" && fields[1] == "0" && unchanged:
			_, _, _ = syscall.Syscall(syscall.SYS_MADVISE, start, end-start, syscall.MADV_DONTNEED)
		}
	}
}
