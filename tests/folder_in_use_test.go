package tests

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/steadyhands/steadyhands/event"
	"github.com/steadyhands/steadyhands/tests/rig"
)

func TestAFolderTakesOneConversationAtATime(t *testing.T) {
	u := rig.New(t, rig.Obey)
	u.Write("app2/file", "")
	app := u.At(filepath.Join(u.Workspace, "app"))
	app.Write("sub/file", "")
	app.CommitFiles("First", nil)
	link := filepath.Join(t.TempDir(), "link")
	require.NoError(t, os.Symlink(app.Workspace, link))

	app.Must("run", "--id", "earlier", "$ true")
	app.Must("run", "--detach", "--id", "holder", "$ echo yes > begun; sleep 600")
	app.AwaitContent("begun", "yes\n")
	for _, folder := range []string{"app", "app/sub", ".", link} {
		refusal := u.Expect(1, "run", "--id", "second", "--workspace", folder, "$ touch intruder").Stderr
		require.Contains(t, refusal, "in use by conversation holder")
		require.Contains(t, refusal, "--repo")
	}
	require.Contains(t, app.Expect(1, "run", "--detach", "$ touch intruder").Stderr, "--repo")
	outside := u.Temporal("workflow", "execute", "--type", "Conversation", "--task-queue", "steady", "--workflow-id", "second",
		"--input", fmt.Sprintf(`{"task": "$ touch intruder", "workspace": %q}`, u.Workspace))
	require.Contains(t, outside.Stdout, "in use by conversation holder")
	u.Must("run", "--workspace", "app2", "$ true")
	app.Must("run", "--repo", ".", "$ touch copy")

	require.Contains(t, app.Expect(1, "rewind", "earlier", "1").Stderr, "in use by conversation holder")
	require.Equal(t, event.Finished, u.Status("earlier").State)
	outside = u.Temporal("workflow", "execute", "--type", "Conversation", "--task-queue", "steady", "--workflow-id", "earlier")
	require.Contains(t, outside.Stdout, "in use by conversation holder")
	require.Empty(t, u.Must("diff", "earlier").Stdout, "it takes no checkpoint of the holder's work")
	require.Equal(t, event.Running, u.Status("holder").State)
	require.Equal(t, fileTree{"app/begun": "yes\n", "app/sub/file": "", "app2/file": ""}, u.Tree())

	require.Zero(t, u.Temporal("workflow", "terminate", "-w", "holder").Code)
	app.Must("run", "--id", "second", "$ touch successor")
	require.Contains(t, app.Tree(), "successor")
	rig.Until(t, "the containers to go", func() bool { return len(u.Containers()) == 0 })
}
