package tools

import (
	"context"
	"crypto/rand"
	"fmt"
	"image"
	"image/png"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steadyhands/steadyhands/config"
	"github.com/steadyhands/steadyhands/event"
	"github.com/steadyhands/steadyhands/internal/testenv"
	"github.com/steadyhands/steadyhands/sandbox"
)

func TestFileToolsInABareContainer(t *testing.T) {
	testenv.Docker(t)
	cfg := config.Default()
	cfg.Home, cfg.Env = t.TempDir(), config.Environ()
	spec := sandbox.Spec{
		ID: "files-" + strings.ToLower(rand.Text()), Workspace: t.TempDir(), Config: cfg,
		Settings: event.Settings{Sandbox: event.SandboxDocker, Image: testenv.BusyboxImage, Network: "none"},
	}
	manager := sandbox.NewManager(cfg.Home)
	t.Cleanup(func() { assert.NoError(t, manager.Remove(context.Background(), cfg, spec.ID)) })
	_, err := manager.Prepare(t.Context(), spec, func(string) {})
	require.NoError(t, err)
	const pem = "BEGIN KEY\nbWlkZGxl\nEND KEY"
	next := func() Call {
		return Call{Conversation: spec.ID, Key: rand.Text(), Sandbox: manager.Open(spec), Secrets: map[string]string{"PEM": pem}, Vision: true}
	}
	put := func(dir, name, text string) string {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644))
		return filepath.Join(dir, name)
	}

	t.Run("an edit is made once and undone across restarts", func(t *testing.T) {
		const before, insert = "1\n2\n3\n4\n5\n6\n7\n8\n9\n", `{"command": "insert", "path": "n", "insert_line": 5, "new_str": "x"}`
		path, call := put(spec.Workspace, "n", before), next()
		first := useTool(t, editorTool(), call, insert)
		assert.Equal(t, "--- /workspace/n\n+++ /workspace/n\n@@ -3,6 +3,7 @@\n 3\n 4\n 5\n+x\n 6\n 7\n 8\n", first.Result.Diff)
		require.NoError(t, manager.Stop(t.Context(), spec))
		call.Sandbox = manager.Open(spec)
		assert.Equal(t, first, useTool(t, editorTool(), call, insert))
		useTool(t, editorTool(), next(), `{"command": "undo_edit", "path": "n"}`)
		after, err := os.ReadFile(path)
		require.NoError(t, err)
		assert.Equal(t, before, string(after))
	})
	t.Run("a symlink does not reach the host", func(t *testing.T) {
		require.NoError(t, os.Symlink(put(t.TempDir(), "private", "the host's"), filepath.Join(spec.Workspace, "link")))
		for _, args := range []string{`"command": "view"`, `"command": "str_replace", "old_str": "host"`} {
			assert.Contains(t, useTool(t, editorTool(), next(), `{"path": "link", `+args+`}`).Text, "does not exist")
		}
	})
	t.Run("one line of a secret is masked", func(t *testing.T) {
		put(spec.Workspace, "key", pem)
		assert.Equal(t, "     2\t<secret-hidden>\n", useTool(t, editorTool(), next(), `{"command": "view", "path": "key", "view_range": [2, 2]}`).Text)
	})
	t.Run("images", func(t *testing.T) {
		view := func(width, keep int) Output {
			var picture strings.Builder
			require.NoError(t, png.Encode(&picture, image.NewGray(image.Rect(0, 0, width, 2))))
			put(spec.Workspace, "shot", picture.String()[:min(picture.Len(), keep)])
			return useTool(t, editorTool(), next(), `{"command": "view", "path": "shot"}`)
		}
		assert.Len(t, view(2, 1000).Images, 1)
		assert.Contains(t, view(2, 20).Text, "damaged")
		assert.Contains(t, view(maxImageSide+1, 1000).Text, "pixels")
		for header, want := range map[string]string{"\x2f\x00\x00\x00\x00": "The image", "\x2f\xff\x3f\x00\x00": "16384 by 1 pixels", "wrong": "damaged"} {
			put(spec.Workspace, "shot", "RIFF\x12\x00\x00\x00WEBPVP8L\x05\x00\x00\x00"+header+"\x00")
			assert.Contains(t, useTool(t, editorTool(), next(), `{"command": "view", "path": "shot"}`).Text, want)
		}
	})
	t.Run("patch, glob and grep", func(t *testing.T) {
		patch := fmt.Sprintf(`{"patch": %q}`, "*** Begin Patch\n*** Add File: src/a.c\n+int Main;\n*** End Patch")
		assert.Equal(t, "--- /dev/null\n+++ /workspace/src/a.c\n@@ -0,0 +1 @@\n+int Main;\n", useTool(t, patchTool(), next(), patch).Result.Diff)
		assert.Equal(t, event.OutcomeFailed, useTool(t, patchTool(), next(), patch).Result.Outcome)
		assert.Equal(t, "/workspace/src/a.c\n", useTool(t, globTool(), next(), `{"pattern": "*.c"}`).Text)
		assert.Equal(t, "/workspace/src/a.c\n     1\tint Main;\n", useTool(t, grepTool(), next(), `{"pattern": "main"}`).Text)
	})
	t.Run("finish waits for its check", func(t *testing.T) {
		finish := func() Output {
			call := next()
			call.Settings.Until = "cat proof"
			return useTool(t, finishTool(), call, `{"message": "m"}`)
		}
		early := finish()
		assert.Nil(t, early.Result.Ending)
		assert.Contains(t, early.Text, "No such file")
		useTool(t, editorTool(), next(), `{"command": "create", "path": "proof", "file_text": ""}`)
		assert.Equal(t, &event.Ending{State: event.Finished, Message: "m", Checked: true}, finish().Result.Ending)
	})
}

func TestEditorNamesWhatACommandLacks(t *testing.T) {
	for args, want := range map[string]string{
		`"command": "create"`:      "file_text",
		`"command": "str_replace"`: "old_str",
		`"command": "str_replace", "old_str": "a", "file_text": "b"`: "new_str",
		`"command": "insert", "new_str": "a"`:                        "insert_line",
	} {
		out := useTool(t, editorTool(), Call{}, `{"path": "f", `+args+`}`)
		assert.Equal(t, event.OutcomeError, out.Result.Outcome)
		assert.Contains(t, out.Text, want)
	}
}
