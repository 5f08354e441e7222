package sandbox

import (
	"fmt"
	"runtime"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steadyhands/steadyhands/sandbox/runner/wire"
)

func TestJobs(t *testing.T) {
	everywhere(t, func(t *testing.T, r *rig) {
		r.row(t, "background processes live on", testBackground)
		r.row(t, "input can be sent", testInput)
		r.row(t, "a silent build can be waited for", testSilentBuild)
		r.row(t, "a timeout ends the whole group", testTimeout)
		r.row(t, "an interrupt ends one shell's processes", testInterrupt)
		r.row(t, "requests share the stream", testConcurrency)
	})
}

func testBackground(t *testing.T, r *rig) {
	assert.Equal(t, "started", r.ok("("+untilFile("speak")+"; echo late; touch spoke; exec sleep 600) & echo $! >server; echo started"))
	assert.Equal(t, "alive", r.ok("touch speak; "+untilFile("spoke")+"; kill $(cat server) && echo alive"))
	r.awaitGone("server")
}

func testInput(t *testing.T, r *rig) {
	if r.spec.local() && runtime.GOOS == "darwin" {
		t.Skip("macOS does not show what a process waits for")
	}
	assert.Equal(t, CommandResult{State: wire.WantsInput, Job: 1, Output: "name? "}, r.run("printf 'name? '; read x; echo got $x"))
	for range 2 {
		assert.Equal(t, CommandResult{State: wire.Exited, Job: 1, Output: "got it\n"}, r.do(Command{Key: "input", Input: wire.Input{Text: "it\n"}}))
	}
	assert.Equal(t, wire.Refused, r.do(Command{}).State)

	assert.Equal(t, 2, r.run("cat | wc -l").Job)
	assert.Equal(t, 3, r.run("cat").Job)
	assert.Equal(t, wire.Running, r.do(Command{Wait: 300 * time.Millisecond}).State, "one who asks to wait is not told again")
	assert.Contains(t, r.do(Command{Job: 9}).Notes[0], "job 2 (`cat | wc -l`)")
	assert.Equal(t, 130, r.do(Command{Input: wire.Input{Interrupt: true}}).ExitCode)
	assert.Contains(t, r.do(Command{Job: 2, Input: wire.Input{Text: "a\nb\n", Close: true}}).Output, "2")

	r.run("trap '' INT TERM; cat")
	assert.Equal(t, wire.Interrupted, r.do(Command{Input: wire.Input{Kill: true}}).State)
}

func testSilentBuild(t *testing.T, r *rig) {
	build := Command{Script: "export WHO=build; " + untilFile("built") + "; sleep 0.3; echo done; exit 5", Wait: 100 * time.Millisecond}
	assert.Equal(t, CommandResult{State: wire.Running, Job: 1}, r.do(build))
	r.ok("export WHO=later; touch built")
	assert.Equal(t, CommandResult{State: wire.Exited, Job: 1, Output: "done\n", ExitCode: 5}, r.do(Command{Wait: time.Hour}))
	assert.Equal(t, "later", r.ok("echo $WHO"))
}

func testTimeout(t *testing.T, r *rig) {
	result := r.do(Command{Script: `echo begun; sh -c 'trap "" TERM; sleep 999 & echo $! $$ >timed; sleep 999'`, Timeout: 3 * time.Second})
	assert.Equal(t, wire.TimedOut, result.State)
	assert.Contains(t, result.Output, "begun\n")
	r.awaitGone("timed")
}

func testInterrupt(t *testing.T, r *rig) {
	r.do(Command{Shell: "bystander", Script: "sleep 999 & echo $! >spared"})
	r.ok("sleep 999 & echo $! >doomed")
	end := r.begin(t.Context(), Command{Script: "echo begun; sleep 999"})
	require.NoError(t, r.sandbox().Interrupt(t.Context(), t.Name()))
	assert.Equal(t, wire.Interrupted, (<-end).State)
	r.awaitGone("doomed")
	r.ok("kill $(cat spared)")
}

func testConcurrency(t *testing.T, r *rig) {
	var all sync.WaitGroup
	for i := range 16 {
		all.Go(func() {
			// Each key is sent twice, and no command ends before all have begun.
			script := fmt.Sprintf("echo %d | tee -a arrived; until [ $(wc -l <arrived) -ge 8 ]; do sleep 0.05; done", i/2)
			result, err := r.sandbox().Run(t.Context(), Command{Key: script, Shell: fmt.Sprint(i / 2), Script: script}, nil)
			assert.NoError(t, err)
			assert.Equal(t, fmt.Sprintln(i/2), result.Output)
		})
	}
	all.Wait()
	assert.Len(t, r.read("arrived"), 16)
}
