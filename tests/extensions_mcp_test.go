package tests

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/steadyhands/steadyhands/event"
	"github.com/steadyhands/steadyhands/internal/testenv"
	"github.com/steadyhands/steadyhands/llm/llmtest"
	"github.com/steadyhands/steadyhands/tests/rig"
)

func useMCP(u *rig.User, format string, args ...any) (file string) {
	file = filepath.Join(u.T.TempDir(), "mcp.json")
	require.NoError(u.T, os.WriteFile(file, fmt.Appendf(nil, `{"mcpServers": {`+format+`}}`, args...), 0o600))
	u.Env["STEADY_MCP_FILE"] = file
	return file
}

// heldServer runs a server, notes each call in a file, and keeps the first from reaching it.
const heldServer = `while IFS= read -r line; do
	case $line in *tools/call*) echo call >> "$1/calls"; mkdir "$1/held" && continue;; esac
	printf '%s\n' "$line"
done | "$0" "$1"`

func TestMCPServers(t *testing.T) {
	user := rig.New(t, nil)
	filesystem := testenv.Program(t, "mcp-server-filesystem")

	t.Run("a write waits at the gate and a read does not", func(t *testing.T) {
		notes := t.TempDir()
		note := filepath.Join(notes, "note")
		u := user.For(t, llmtest.Replies(llmtest.Use("notes__list_directory", llmtest.Args{"path": notes}),
			llmtest.Use("notes__write_file", llmtest.Args{"path": note, "content": "kept"}), llmtest.Finish("Done.")))
		useMCP(u, `"notes": {"command": %q, "args": [%q]}`, filesystem, notes)

		u.Expect(4, "run", "--id", "gated", "take a note")
		pending := u.Status("gated").Pending
		require.Equal(t, "notes__write_file", pending.Tool)
		require.NoFileExists(t, note)

		u.Must("confirm", "gated", string(pending.Action))
		u.Must("wait", "gated")
		require.FileExists(t, note)
	})

	t.Run("an image reaches the model", func(t *testing.T) {
		u := user.For(t, llmtest.Replies(llmtest.Use("demo__get-tiny-image", "{}"), llmtest.Finish("Seen.")))
		u.Env["STEADY_LLM_VISION"] = "true"
		useMCP(u, `"demo": {"command": %q}`, testenv.Program(t, "mcp-server-everything"))

		u.Must("run", "--confirm", "never", "look")

		images := 0
		for _, message := range u.Model.Requests()[1].Messages {
			images += message.Images
		}
		require.Equal(t, 1, images)
	})

	// The server marks write_file as idempotent, and move_file as not.
	for tool, want := range map[string]struct {
		calls   string
		outcome event.Outcome
	}{"move_file": {"call\n", event.OutcomeUnknown}, "write_file": {"call\ncall\n", event.OutcomeOK}} {
		t.Run("kill -9 during "+tool, func(t *testing.T) {
			notes := user.For(t, nil)
			a, b := filepath.Join(notes.Workspace, "a"), filepath.Join(notes.Workspace, "b")
			args := map[string]llmtest.Args{"move_file": {"source": a, "destination": b}, "write_file": {"path": b, "content": "kept"}}[tool]
			u := user.For(t, llmtest.Replies(llmtest.Use("notes__"+tool, args), llmtest.Finish("Done.")))
			useMCP(u, `"notes": {"command": "sh", "args": ["-c", %q, %q, %q]}`, heldServer, filesystem, notes.Workspace)
			run := u.Start("run", "--id", tool, "--confirm", "never", "file it")
			rig.Until(t, "the call to be made", func() bool { return notes.Read("calls") != "" })

			u.KillServer()

			require.Equal(t, "Done.\n", run.Wait().Stdout)
			require.Equal(t, want.calls, notes.Read("calls"))
			for _, e := range u.Events(tool) {
				if e.Result != nil && e.Result.Action == 1 {
					require.Equal(t, want.outcome, e.Result.Outcome, e.Text)
				}
			}
		})
	}

	t.Run("a server that does not start is named", func(t *testing.T) {
		u := user.For(t, llmtest.Replies(llmtest.Finish("Done.")))
		useMCP(u, `"notes": {"command": %q, "args": [%q]}, "tracker": {"command": "sh", "args": ["-c", "echo no licence >&2; exit 3"]}`, filesystem, t.TempDir())

		said := u.Expect(1, "run", "--id", "broken", "work").Stderr
		require.Contains(t, said, "tracker")
		require.Contains(t, said, "no licence")
		require.Zero(t, u.Model.Count())

		useMCP(u, `"notes": {"command": %q, "args": [%q]}`, filesystem, t.TempDir())
		u.Must("run", "--id", "broken", "work")
	})

	t.Run("doctor reads the file", func(t *testing.T) {
		u := user.For(t, llmtest.Replies())
		useMCP(u, `"notes": {"command": %q}`, filesystem)
		require.Regexp(t, `mcp +notes`, u.Must("doctor").Stdout)

		file := useMCP(u, "\n\"notes\": {\"comand\": \"x\"}")
		require.Contains(t, u.Expect(1, "doctor").Stdout, file+": line 2")
	})
}
