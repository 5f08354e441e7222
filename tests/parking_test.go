package tests

import (
	"encoding/json"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/steadyhands/steadyhands/internal/testenv"
	"github.com/steadyhands/steadyhands/tests/rig"
)

func TestAParkedConversationKeepsItsContainerOnlyForALiveProcess(t *testing.T) {
	u := rig.New(t, rig.Obey)
	u.Env["STEADY_SANDBOX_IDLE_TIMEOUT"] = "1h"
	serving := u.For(t, rig.Obey)
	serving.Expect(4, "run", "--id", "serving", "--headless=false", rig.Orders("$ sleep 600 & echo $! > pid", "? Now?"))
	container := u.Containers()["serving"]
	u.Expect(4, "run", "--id", "idle", "--headless=false", rig.Orders("$ mkdir sub; cd sub; export KEPT=yes", "? Now?"))

	rig.Until(t, "the idle container to go", func() bool { return u.Containers()["idle"] == "" })
	require.Equal(t, map[string]string{"serving": container}, u.Containers())

	u.Order("idle", 0, `$ echo "$PWD $KEPT"`, "$ true")
	requests := u.Model.Requests()
	require.Contains(t, requests[3].Last().Text, "/workspace/sub yes")
	require.Contains(t, requests[3].Last().Text, "The sandbox has restarted")
	require.NotContains(t, requests[4].Last().Text, "restarted")

	serving.Order("serving", 0, "$ kill -0 $(cat pid) && touch alive")
	require.Contains(t, serving.Tree(), "alive")
	require.False(t, serving.Model.Requests()[3].Contains("The sandbox has restarted"))
}

func TestParkedAndEndedConversationsGiveUpTheirMCPServers(t *testing.T) {
	server := testenv.Program(t, "mcp-server-everything")
	u := rig.New(t, rig.Obey)
	notes := u.At(t.TempDir())
	servers, err := json.Marshal(map[string]any{"mcpServers": map[string]any{"everything": map[string]any{
		"command": "sh", "args": []string{"-c", "echo $$ > pid; exec " + server}, "cwd": notes.Workspace,
	}}})
	require.NoError(t, err)
	notes.Write("mcp.json", string(servers))
	u.Env["STEADY_MCP_FILE"] = filepath.Join(notes.Workspace, "mcp.json")
	awaitServersEnd := func() {
		pid, err := strconv.Atoi(strings.TrimSpace(notes.Read("pid")))
		require.NoError(t, err)
		rig.Until(t, "the MCP server to end", func() bool { return syscall.Kill(pid, 0) != nil })
	}

	u.Env["STEADY_SANDBOX_IDLE_TIMEOUT"] = "1h"
	u.Must("run", "--id", "ended", "$ true")
	awaitServersEnd()

	u.Env["STEADY_SANDBOX_IDLE_TIMEOUT"] = "2s"
	u.Expect(4, "run", "--id", "parked", "--headless=false", "? Now?")
	awaitServersEnd()
}
