package mcp

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steadyhands/steadyhands/event"
	"github.com/steadyhands/steadyhands/internal/testenv"
	"github.com/steadyhands/steadyhands/tools"
)

func tryEverything(t *testing.T, offered []tools.Tool) {
	assert.Contains(t, call(t, offered, "s__get-sum", `{"a": "2", "b": "3.5"}`, event.OutcomeOK).Text, "5.5")
	image := call(t, offered, "s__get-tiny-image", "", event.OutcomeOK)
	require.Len(t, image.Images, 1, image.Text)
	assert.Equal(t, "image/png", image.Images[0].MediaType)
	blind, err := named(offered, "s__get-tiny-image").Run(t.Context(), tools.Call{Action: event.Action{Args: []byte("{}")}})
	require.NoError(t, err)
	assert.Empty(t, blind.Images)
	assert.Contains(t, blind.Text, "cannot see")
	assert.Contains(t, call(t, offered, "s__get-structured-content", `{"location": "chicago"}`, event.OutcomeOK).Text, "temperature")
	assert.Contains(t, call(t, offered, "s__get-resource-links", `{"count": 2}`, event.OutcomeOK).Text, "[link to ")
}

func TestEverythingOverStdio(t *testing.T) {
	t.Parallel()
	cfg := oneServer(t, `{"command": %q, "env": {"GREETING": "${NAME:-hello}"}}`, testenv.Program(t, "mcp-server-everything"))
	cfg.Env["OPENAI_API_KEY"], cfg.Env["STEADY_LLM_API_KEY"] = "sk-model", "sk-model"
	offered := open(t, cfg)
	tryEverything(t, offered)
	env := call(t, offered, "s__get-env", "", event.OutcomeOK).Text
	assert.Contains(t, env, `"GREETING": "hello"`)
	assert.NotContains(t, env, "API_KEY")
}

// loopbackOnly binds the server, which has no setting for that, to the loopback address.
const loopbackOnly = `const {prototype} = require("net").Server, {listen} = prototype;
prototype.listen = function (port, done) { return listen.call(this, port, "127.0.0.1", done); };`

func TestEverythingOverHTTP(t *testing.T) {
	t.Parallel()
	port, preload := testenv.FreePort(t), filepath.Join(t.TempDir(), "loopback.cjs")
	require.NoError(t, os.WriteFile(preload, []byte(loopbackOnly), 0o600))
	server := exec.CommandContext(t.Context(), testenv.Program(t, "mcp-server-everything"), "streamableHttp")
	server.Env = []string{"PATH=" + os.Getenv("PATH"), fmt.Sprint("PORT=", port), "NODE_OPTIONS=--require " + preload}
	require.NoError(t, server.Start())
	t.Cleanup(func() { _ = server.Wait() })
	address := fmt.Sprint("127.0.0.1:", port)
	require.Eventually(t, func() bool {
		conn, err := net.Dial("tcp", address)
		return err == nil && conn.Close() == nil
	}, time.Minute, 50*time.Millisecond)
	tryEverything(t, open(t, oneServer(t, `{"type": "streamable-http", "url": "http://%s/mcp"}`, address)))
}

func TestFilesystem(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	offered := open(t, oneServer(t, `{"command": %q, "args": [%q]}`, testenv.Program(t, "mcp-server-filesystem"), dir))
	assert.True(t, named(offered, "s__read_text_file").Spec().ReadOnly)
	assert.True(t, named(offered, "s__write_file").Spec().Destructive)
	path := filepath.Join(dir, "note")
	call(t, offered, "s__write_file", fmt.Sprintf(`{"path": %q, "content": "a line that is long enough"}`, path), event.OutcomeOK)
	assert.Equal(t, "a line that is long enough", call(t, offered, "s__read_text_file", fmt.Sprintf(`{"path": %q}`, path), event.OutcomeOK).Text)
	assert.Contains(t, call(t, offered, "s__read_text_file", fmt.Sprintf(`{"path": %q}`, path+"s"), event.OutcomeFailed).Text, "ENOENT")
}
