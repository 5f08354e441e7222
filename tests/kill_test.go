package tests

import (
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steadyhands/steadyhands/event"
	"github.com/steadyhands/steadyhands/internal/testenv"
	"github.com/steadyhands/steadyhands/llm/llmtest"
	"github.com/steadyhands/steadyhands/store"
	"github.com/steadyhands/steadyhands/tests/rig"
)

// victim is a worker that is about to die in the middle of a conversation.
type victim struct {
	*rig.User
	id  string
	pid int
	// revive does what an operator's service manager would. The embedded server needs none.
	revive func()
}

// killings each kill the worker at another moment. From then until the conversation has finished they watch only
// files and the model, so no command can have helped it on.
var killings = map[string]func(t *testing.T, begin func(llmtest.Script) victim){
	"command": killInACommand, "stream": killInAStream, "edit": killInAnEdit,
}

func TestKill9OfTheEmbeddedServer(t *testing.T) {
	home := rig.New(t, nil)
	for name, killing := range killings {
		t.Run(name, func(t *testing.T) {
			killing(t, func(script llmtest.Script) victim {
				u := home.For(t, script, llmtest.Key("only-the-supervisor-has-it"))
				u.Must("run", "--detach", "--id", name, "survive")
				return victim{u, name, u.Server().PID, func() {}}
			})
		})
	}
}

func TestKill9OfAWorkerOnAnOutsideServer(t *testing.T) {
	address := rig.OutsideTemporal(t)
	for name, killing := range killings {
		t.Run(name, func(t *testing.T) {
			t.Parallel() // each waits out a heartbeat timeout
			killing(t, func(script llmtest.Script) victim {
				u := rig.New(t, script)
				u.GoOutside(address)
				u.Env["STEADY_WORKER_TASK_QUEUE"] = name
				worker := u.StartWorker(nil)
				u.Must("run", "--detach", "--id", name, "survive")
				return victim{u, name, worker.PID(), func() {
					worker.Wait()
					u.StartWorker(nil)
				}}
			})
		})
	}
}

func (v victim) killAndAwaitTheEnd() {
	v.T.Helper()
	require.NoError(v.T, syscall.Kill(v.pid, syscall.SIGKILL))
	v.revive()
	files := store.Conversation(store.NewLocal(filepath.Join(v.Home, "store")), v.id)
	rig.Until(v.T, "the conversation to end by itself", func() bool {
		base, err := store.ReadBase(v.T.Context(), files)
		return err == nil && base.Status.State.Ended()
	})
	assert.Equal(v.T, "Survived.\n", v.Must("wait", v.id).Stdout)
	assert.Empty(v.T, v.Model.Refusals())
}

func killInACommand(t *testing.T, begin func(llmtest.Script) victim) {
	v := begin(llmtest.Replies(llmtest.Bash("echo before; echo x >> n; sleep 8; echo y >> n; echo after"), llmtest.Finish("Survived.")))
	rig.Until(t, "the command to start", func() bool { return v.Read("n") != "" })

	v.killAndAwaitTheEnd()

	assert.Equal(t, "x\ny\n", v.Read("n"))
	require.Equal(t, 2, v.Model.Count())
	assert.Contains(t, v.Model.Requests()[1].Last().Text, "before\nafter\n")
}

func killInAStream(t *testing.T, begin func(llmtest.Script) victim) {
	half := llmtest.Bash("echo never >> n")
	half.Text, half.Stall = "Half a thought", true
	v := begin(llmtest.Sequence(llmtest.Bash("echo x >> n"), half, llmtest.Bash("echo y >> n"), llmtest.Finish("Survived.")))
	rig.Until(t, "the text to stream", func() bool {
		live, _ := store.ReadLive(t.Context(), store.NewLocal(filepath.Join(v.Home, "store")), v.id)
		return live.Text == half.Text
	})

	v.killAndAwaitTheEnd()

	assert.Equal(t, "x\ny\n", v.Read("n"))
	requests := v.Model.Requests()
	require.Len(t, requests, 4)
	assert.Equal(t, string(requests[1].Body), string(requests[2].Body))
	assert.NotContains(t, v.Must("logs", v.id).Stdout, half.Text)
}

// killInAnEdit freezes the container and the worker in turn, so that the edit lands and its answer is never read.
func killInAnEdit(t *testing.T, begin func(llmtest.Script) victim) {
	engine, frozen := testenv.Docker(t), make(chan struct{})
	insert := llmtest.Use("str_replace_editor", llmtest.Args{"command": "insert", "path": "/workspace/n", "insert_line": 1, "new_str": "y"})
	insert.Hold = frozen
	v := begin(llmtest.Replies(llmtest.Bash("echo x > n"), insert, llmtest.Finish("Survived.")))
	rig.Until(t, "the second request", func() bool { return v.Model.Count() == 2 })
	container := v.Containers()[v.id]
	require.NoError(t, engine.ContainerPause(t.Context(), container))
	close(frozen)
	rig.Until(t, "the edit to begin", func() bool { return strings.Contains(v.Status(v.id).Doing, "/n") })
	v.Status(v.id) // a round trip through the worker, by which the request is all but sure to be on its way
	require.NoError(t, syscall.Kill(v.pid, syscall.SIGSTOP))
	require.NoError(t, engine.ContainerUnpause(t.Context(), container))
	for grace := time.Now().Add(5 * time.Second); v.Read("n") == "x\n" && time.Now().Before(grace); {
		time.Sleep(10 * time.Millisecond)
	}
	t.Logf("the file at the kill: %q", v.Read("n"))

	v.killAndAwaitTheEnd()

	assert.Equal(t, "x\ny\n", v.Read("n"))
	assert.Equal(t, 3, v.Model.Count())
	assert.Equal(t, event.OutcomeOK, v.EventsOfKind(v.id, event.KindResult)[1].Result.Outcome)
}

func TestAStalledServerCostsNoModelCall(t *testing.T) {
	address, server := rig.StartTemporal(t)
	awake := make(chan struct{})
	slow := llmtest.Finish("Asked once.")
	slow.Pause = awake
	u := rig.New(t, llmtest.Replies(slow))
	u.GoOutside(address)
	u.StartWorker(nil)
	u.Must("run", "--detach", "--id", "stall", "think slowly")
	rig.Until(t, "the request", func() bool { return u.Model.Count() == 1 })

	server.Signal(syscall.SIGSTOP)
	time.Sleep(5 * time.Second)
	server.Signal(syscall.SIGCONT)
	u.Await("stall", event.Running)
	close(awake)

	assert.Equal(t, "Asked once.\n", u.Must("wait", "stall").Stdout)
	assert.Equal(t, 1, u.Model.Count())
}
