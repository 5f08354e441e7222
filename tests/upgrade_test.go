package tests

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/steadyhands/steadyhands/event"
	"github.com/steadyhands/steadyhands/llm/llmtest"
	"github.com/steadyhands/steadyhands/tests/rig"
)

// The older build is the one from source and the newer a release, so their runners differ too.
func TestANewerBuildReplacesTheServerAndLosesNothing(t *testing.T) {
	keyless := rig.New(t, nil)
	busy := keyless.For(t, llmtest.Replies(
		llmtest.Use("execute_bash", llmtest.Args{"wait": 600, "command": "echo before | tee -a n; until [ -e go ]; do sleep 0.1; done; echo after | tee -a n"}),
		llmtest.Bash("echo next >> n"),
		llmtest.Finish("Went on."),
	), llmtest.Key("key-of-the-busy-one"))
	parked := keyless.For(t, llmtest.Replies(llmtest.Bash("echo confirmed >> n"), llmtest.Finish("Confirmed.")), llmtest.Key("key-of-the-parked-one"))
	// Neither the server's own environment nor the newer build's has a key: only what was handed over can serve.
	keyless.Must("server", "start")
	_, err := buildRelease()
	require.NoError(t, err)
	parked.Expect(4, "run", "--id", "parked", "--confirm", "always", "wait for a word")
	pending := parked.Status("parked").Pending
	follower := busy.Start("run", "--id", "busy", "run a long command")
	rig.Until(t, "the command to start", func() bool { return busy.Read("n") != "" })
	older := keyless.Server()

	newer := installRelease(keyless)
	mustRunAt(keyless, newer, "status", "parked")

	replaced := keyless.Server()
	require.NotEqual(t, older.PID, replaced.PID)
	require.Equal(t, older.Address, replaced.Address)
	require.Equal(t, "steady "+releaseVersion+"\n", mustRunAt(keyless, filepath.Join(keyless.Home, "server", "steady"), "--version").Stdout)

	busy.Write("go", "")
	require.Equal(t, "Went on.\n", follower.Wait().Stdout, follower.Output())
	require.Equal(t, "before\nafter\nnext\n", busy.Read("n"))
	require.Contains(t, busy.Model.Requests()[1].Last().Text, "before\nafter")
	require.Equal(t, 3, busy.Model.Count())

	require.Equal(t, pending, keyless.Await("parked", event.AwaitingConfirmation).Pending)
	mustRunAt(keyless, newer, "confirm", "parked", string(pending.Action))
	require.Equal(t, "Confirmed.\n", mustRunAt(keyless, newer, "wait", "parked").Stdout)
	require.Equal(t, "confirmed\n", parked.Read("n"))

	keyless.Must("server", "start")
	require.Equal(t, replaced.PID, keyless.Server().PID, "the older build took the server back")
	require.NoError(t, os.Remove(newer))
	keyless.KillServer()
	require.Equal(t, event.Finished, keyless.Status("busy").State, "the server outlasts the file that it came from")
}

func TestAnAttachedCommandLeavesAStoppedServerDown(t *testing.T) {
	u := rig.New(t, llmtest.Replies(llmtest.Bash("echo > started; until [ -e go ]; do sleep 0.1; done"), llmtest.Finish("Went on.")))
	follower := u.Start("run", "--id", "attached", "wait for a file")
	rig.Until(t, "the command to start", func() bool { return u.Read("started") != "" })

	u.Must("server", "stop")

	rig.Until(t, "the follower to notice", func() bool { return strings.Contains(follower.Output(), "The background server") })
	require.Contains(t, follower.Output(), "was stopped")
	u.Expect(1, "server", "status")
	u.Write("go", "")
	u.Must("server", "start")
	require.Equal(t, "Went on.\n", follower.Wait().Stdout, follower.Output())

	u.Must("rm", "attached")
	require.Contains(t, u.Expect(1, "status", "attached").Stderr, "no conversation")
}
