package sandbox

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steadyhands/steadyhands/sandbox/runner/wire"
)

func TestANewWorkerReattaches(t *testing.T) {
	everywhere(t, func(t *testing.T, r *rig) {
		r.ok("mkdir sub && cd sub && export A=1")
		command := Command{Key: "once", Script: "echo x | tee -a n; " + untilFile("go") + "; echo y | tee -a n"}
		ctx, cancel := context.WithCancel(t.Context())
		end := r.begin(ctx, command)
		cancel()
		require.ErrorIs(t, (<-end).err, context.Canceled)

		link, err := r.manager.connect(t.Context(), r.spec)
		require.NoError(t, err)
		frame, err := wire.Encode(wire.Request{ID: 1, Op: wire.OpRun, Command: Command{Key: "half", Script: "touch half"}})
		require.NoError(t, err)
		_, err = link.stream.Write(frame[:len(frame)-3])
		require.NoError(t, err)
		r.replaceWorker()

		end = r.begin(t.Context(), command)
		r.write("sub/go", "")
		assert.Equal(t, finished{CommandResult: CommandResult{State: wire.Exited, Output: "x\ny\n"}}, <-end)
		assert.Equal(t, "x\ny\n", r.read("sub/n"))
		assert.NoFileExists(t, r.path("half"))

		require.NoError(t, r.manager.Stop(t.Context(), r.spec))
		assert.Equal(t, "x\ny\n", r.do(command).Output, "the journal outlives the sandbox")
		assert.Equal(t, "sub 1", r.ok(`echo ${PWD##*/} $A`))
		assert.Equal(t, "x\ny\n", r.read("sub/n"))
	})
}

func TestAKilledSandboxRunsNothingTwice(t *testing.T) {
	everywhere(t, func(t *testing.T, r *rig) {
		kill := r.killer()
		r.ok(": server; " + untilFile("never") + " &")
		r.do(Command{Script: ": build; " + untilFile("never"), Wait: time.Millisecond})
		command := Command{Key: "once", Script: "echo so far | tee -a n; " + untilFile("never")}
		end := r.begin(t.Context(), command)
		r.eventually(func() bool { return r.stateHolds(`so far\n`) })
		kill()

		result := <-end
		if result.err != nil { // the engine may still have been clearing the container away
			result.CommandResult = r.do(command)
		}
		assert.Equal(t, wire.Unknown, result.State)
		assert.Equal(t, "so far\n", result.Output)
		assert.Regexp(t, "what `: server.*job 1 \\(`: build", strings.Join(result.Notes, " "))
		assert.Equal(t, result.CommandResult, r.do(command))
		assert.Empty(t, r.run("true").Notes, "the model is told once")
		assert.Equal(t, "so far\n", r.read("n"))
	})
}

func TestRestSparesLiveProcesses(t *testing.T) {
	everywhere(t, func(t *testing.T, r *rig) {
		r.do(Command{Script: untilFile("go") + "; echo result; exit 2", Wait: time.Millisecond})
		require.NoError(t, r.manager.Rest(t.Context(), r.spec))
		require.Equal(t, 1, r.manager.Running())

		r.write("go", "")
		r.eventually(func() bool { return r.stateHolds(`result\n`) })
		r.eventually(func() bool { return r.manager.Rest(t.Context(), r.spec) == nil && r.manager.Running() == 0 })
		assert.Empty(t, r.manager.slots)

		result := r.do(Command{})
		assert.Equal(t, "result\n", result.Output, "a job's end can be collected after a rest")
		assert.Equal(t, 2, result.ExitCode)
		assert.Equal(t, r.spec.local(), result.Notes == nil, "a container's restart is told")
	})
}

func TestStopEndsEverything(t *testing.T) {
	everywhere(t, func(t *testing.T, r *rig) {
		r.ok("sleep 999 & echo $! >left")
		end := r.begin(t.Context(), Command{Script: "echo begun; trap '' TERM; sleep 999"})
		require.NoError(t, r.manager.Stop(t.Context(), r.spec))
		result := <-end
		assert.True(t, result.State == wire.Interrupted || result.err != nil, result)
		assert.Zero(t, r.manager.Running())
		if r.spec.local() {
			assert.Contains(t, r.run("true").Notes[0], "sleep 999 &")
			r.awaitGone("left")
		} else {
			assert.Empty(t, r.containers())
		}
	})
}

func TestSweep(t *testing.T) {
	everywhere(t, func(t *testing.T, r *rig) {
		r.spec.ID = "../a/B " + strings.Repeat("x", 900)
		sweep := func(idle time.Duration, open bool) int {
			r.replaceWorker()
			r.spec.Config.Sandbox.IdleTimeout = idle
			require.NoError(t, r.manager.Sweep(t.Context(), r.spec.Config, func(_ context.Context, id string) (bool, error) {
				assert.Equal(t, r.spec.ID, id)
				return open, nil
			}))
			return r.manager.Running()
		}
		r.ok("true")
		assert.Equal(t, 1, sweep(time.Hour, true))
		assert.Equal(t, 0, sweep(time.Nanosecond, true))
		r.ok("sleep 999 &")
		assert.Equal(t, 1, sweep(time.Nanosecond, true))
		assert.Equal(t, 0, sweep(time.Hour, false))
	})
}

// Runners of this version stay in use after a deploy, so these frames must keep their meaning.
func TestFirstVersionOfTheProtocol(t *testing.T) {
	t.Parallel()
	frame, err := wire.Encode(wire.Request{Version: 1, ID: 7, Op: wire.OpRun, Command: Command{Key: "k", Shell: "s", Script: "ls", Wait: time.Second}})
	require.NoError(t, err)
	assert.JSONEq(t, `{"v":1,"id":7,"op":"run","command":{"key":"k","shell":"s","script":"ls","wait":1000000000}}`, string(frame[9:]))

	r := newRig(t, local)
	link, err := r.manager.connect(t.Context(), r.spec)
	require.NoError(t, err)
	_, err = link.request(t.Context(), wire.Request{Op: "teleport"}, nil)
	assert.ErrorContains(t, err, `no operation "teleport"`)
	assert.Equal(t, "fine", r.ok("echo fine"))
}
