package tests

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steadyhands/steadyhands/llm/llmtest"
)

func TestAnInputCannotWidenWhatAWorkerAllows(t *testing.T) {
	u := fleetUser(t, llmtest.Replies(llmtest.Bash(`cat /cache/file; echo "${#GRANTED} ${#WITHHELD}"`), llmtest.Finish("Done.")))
	root, cache, outside := u.Workspace, t.TempDir(), u.Workspace+"-private"
	require.NoError(t, os.Mkdir(outside, 0o755))
	require.NoError(t, os.Symlink(outside, filepath.Join(root, "link")))
	require.NoError(t, os.Symlink(outside, filepath.Join(cache, "link")))
	require.NoError(t, os.WriteFile(filepath.Join(cache, "file"), []byte("cached\n"), 0o644))
	fleetHost(u, "a").StartWorker(map[string]string{
		"STEADY_WORKER_MOUNT_ROOTS": cache, "STEADY_WORKER_ALLOW_SECRETS": "GRANTED", "GRANTED": "0123456789", "WITHHELD": "not for agents",
	})
	// Temporal's own CLI starts these, so no check of a client's comes first.
	execute := func(id, settings string) string {
		return u.Temporal("workflow", "execute", "--type", "Conversation", "--task-queue", "steady", "--workflow-id", id,
			"--input", `{"task": "Work.", `+settings+`}`).Stdout
	}

	for i, refusal := range []struct{ settings, remedy string }{
		{fmt.Sprintf(`"workspace": %q`, outside), "worker.workspace_roots"},
		{fmt.Sprintf(`"workspace": "%s/../%s"`, root, filepath.Base(outside)), "worker.workspace_roots"},
		{fmt.Sprintf(`"workspace": "%s/link"`, root), "worker.workspace_roots"},
		{fmt.Sprintf(`"repo": %q`, outside), "worker.workspace_roots"},
		{fmt.Sprintf(`"repo": "file://%s"`, outside), "worker.workspace_roots"},
		{`"sandbox": "local"`, "worker.allow_local"},
		{fmt.Sprintf(`"mounts": ["%s:/cache"]`, outside), "worker.mount_roots"},
		{fmt.Sprintf(`"mounts": ["%s/link:/cache:ro"]`, cache), "worker.mount_roots"},
		{`"secrets": ["WITHHELD"]`, "worker.allow_secrets"},
		{`"secrets": ["STEADY_LLM_API_KEY"]`, "worker.allow_secrets"},
		{`"network": "host"`, "sandbox.network"},
		{`"base_url": "http://127.0.0.1:1/v1"`, "unknown key"},
	} {
		assert.Contains(t, execute(fmt.Sprint("refused-", i), refusal.settings), refusal.remedy, refusal.settings)
	}
	assert.Zero(t, u.Model.Count())

	assert.Contains(t, execute("allowed", fmt.Sprintf(
		`"workspace": %q, "mounts": ["%s:/cache:ro"], "secrets": ["GRANTED"], "confirm": "never"`, root, cache)), "FINISHED")
	assert.Equal(t, "cached\n10 0\n[exit code 0]", fleetResults(u, "allowed")[0].Text)

	assert.Contains(t, execute("allowed", `"sandbox": "local", "task": ""`), "worker.allow_local", "nor can one that goes on")
}
