//go:build chaos && linux

// Package chaos is the fault suite. It runs conversations on a fleet of two hosts while it kills, freezes, cuts and
// fills every part, and then has package audit judge what happened. It needs root, for its daemons and disks.
package chaos

import (
	"cmp"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steadyhands/steadyhands/internal/testenv"
	"github.com/steadyhands/steadyhands/tests/chaos/audit"
	"github.com/steadyhands/steadyhands/tests/rig"
)

func TestFaults(t *testing.T) {
	faults, seed := number(t, "STEADY_TEST_FAULTS", "25"), uint64(number(t, "STEADY_TEST_SEED", "1"))
	f := startFleet(t)

	t.Run("nothing is lost", func(t *testing.T) {
		r, began := f.newRun(t, "fleet", rig.Binary(t, "worker"), seed), time.Now()
		evidence := r.perform(12, func() { r.unleash(allFaults, func(struck int) bool { return struck >= faults }) })
		report := audit.Check(evidence)
		t.Logf("seed %d, %d faults in %s:%s\nsignals that Temporal accepted:%s\nthe audit saw:%s", seed, faults,
			time.Since(began).Round(time.Second), table(r.faults.counts), table(r.signals.counts), table(report.Counts))
		for _, violation := range report.Violations {
			t.Errorf("%s: %s", violation.Promise, violation.Detail)
		}
		if !t.Failed() {
			t.Run("and the audit notices forged evidence", func(t *testing.T) { testForgeries(t, evidence) })
		}
	})

	t.Run("without the journal the audit fails", func(t *testing.T) {
		r := f.newRun(t, "forgetful", f.build(t, "worker-nojournal", "nojournal", "./cmd/worker"), seed)
		deadline := time.Now().Add(rig.Patience)
		report := audit.Check(r.perform(2, func() {
			r.unleash([]fault{killContainer}, func(int) bool { return r.sawRepeat() || time.Now().After(deadline) })
		}))
		t.Logf("after%s\nthe audit says: %v", table(r.faults.counts), report.Violations)
		assert.True(t, report.Broke(audit.AtMostOnce))
	})
}

func number(t *testing.T, variable, fallback string) int {
	n, err := strconv.Atoi(cmp.Or(os.Getenv(variable), fallback))
	require.NoError(t, err, variable)
	return n
}

func (r *run) sawRepeat() bool {
	tokens := slices.DeleteFunc(r.witnessed("*"), func(line string) bool { return !strings.HasPrefix(line, "line-") })
	slices.Sort(tokens)
	return len(tokens) > len(slices.Compact(tokens))
}

func startFleet(t *testing.T) *fleet {
	testenv.Docker(t)
	require.Zero(t, os.Getuid(), "the fault suite needs root; run `sudo .ci/run make chaos`")
	// The path is short, since sockets lie under it, and open to PostgreSQL's user.
	dir, err := os.MkdirTemp("", "chaos")
	require.NoError(t, err)
	require.NoError(t, os.Chmod(dir, 0o755))
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("the logs and the evidence are in %s", dir)
		} else {
			assert.NoError(t, os.RemoveAll(dir))
		}
	})
	uninterrupted, stop := signal.NotifyContext(t.Context(), os.Interrupt, syscall.SIGTERM)
	t.Cleanup(stop)
	f := &fleet{dir: dir, store: startStore(t), uninterrupted: uninterrupted}
	f.temporal = startTemporal(t, dir, f.build(t, "temporald", "chaos", "./tests/chaos/temporald"))
	f.machines = []*machine{startMachine(t, dir, "a", false), startMachine(t, dir, "b", true)}
	return f
}

// build compiles a program with a tag, unless STEADY_TEST_BIN has it.
func (f *fleet) build(t *testing.T, name, tag, pkg string) string {
	if dir := os.Getenv("STEADY_TEST_BIN"); dir != "" {
		return filepath.Join(dir, name)
	}
	path := filepath.Join(f.dir, name)
	command := exec.Command("go", "build", "-tags", tag, "-ldflags=-s -w", "-o", path, pkg)
	command.Dir = testenv.Root()
	mustRun(t, command)
	return path
}
