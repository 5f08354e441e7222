package tests

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/steadyhands/steadyhands/event"
	"github.com/steadyhands/steadyhands/tests/rig"
)

func listedStates(u *rig.User) map[string]event.State {
	u.T.Helper()
	var all []event.Status
	require.NoError(u.T, json.Unmarshal([]byte(u.Must("list", "--json").Stdout), &all))
	states := map[string]event.State{}
	for _, status := range all {
		states[status.ID] = status.State
	}
	return states
}

func requireNoTrace(u *rig.User, id string) {
	u.T.Helper()
	for path := range u.At(u.Home).Tree() {
		require.NotContains(u.T, path, id)
	}
	require.NotContains(u.T, u.Containers(), id)
	require.NotContains(u.T, listedStates(u), id)
}

func TestRemovingConversations(t *testing.T) {
	u := rig.New(t, rig.Obey)
	u.CommitFiles("First", fileTree{"file": "first\n"})
	u.Must("run", "--id", "in-place", rig.Orders("$ echo mine > file", "> $ touch delegated"))
	u.Must("run", "--id", "applied", "--repo", ".", "$ touch applied")
	u.Must("apply", "applied")
	u.Must("run", "--id", "unapplied", "--repo", ".", "$ head -c 100000 /dev/urandom > precious")
	u.Expect(4, "run", "--id", "parked", "--empty", "--headless=false", rig.Orders("$ sleep 600 &", "? Now?"))
	files, all := u.Tree(), listedStates(u)

	require.Contains(t, u.Expect(1, "rm", "parked").Stderr, "--force")
	require.Contains(t, u.Expect(1, "rm", "unapplied").Stderr, "steady apply")
	u.Must("gc")
	var report struct {
		Conversations []struct {
			ID, Kept string
			Bytes    int
		}
	}
	require.NoError(t, json.Unmarshal([]byte(u.Must("gc", "--older-than", "0", "--dry-run", "--json").Stdout), &report))
	require.Len(t, report.Conversations, 4)
	for _, held := range report.Conversations {
		require.Equal(t, held.ID == "parked" || held.ID == "unapplied", held.Kept != "", held.ID)
		require.Equal(t, held.ID == "unapplied", held.Bytes > 200000, "a copy and its checkpoint count: %v", held)
	}
	require.Equal(t, all, listedStates(u))

	u.Must("gc", "--older-than", "0")
	require.Equal(t, map[string]event.State{"parked": event.AwaitingInput, "unapplied": event.Finished}, listedStates(u))
	requireNoTrace(u, "in-place")
	for _, id := range []string{"parked", "unapplied"} {
		u.Must("rm", "--force", id)
		requireNoTrace(u, id)
	}
	require.Equal(t, files, u.Tree())

	u.Must("run", "--id", "unapplied", "$ touch again")
	require.Contains(t, u.Tree(), "again", "the id is free, and its commands are not taken for the old ones")
}

func TestAConversationOutlivesTemporalsRetention(t *testing.T) {
	u := rig.New(t, rig.Obey)
	u.Must("run", "--id", "old", "$ echo first > file")
	events := u.Events("old")
	deleted := u.Temporal("workflow", "delete", "-w", "old")
	require.Zero(t, deleted.Code, deleted.Stderr)
	rig.Until(t, "Temporal to forget it", func() bool {
		return strings.Contains(u.Temporal("workflow", "describe", "-w", "old").Stderr, "not found")
	})

	require.Equal(t, map[string]event.State{"old": event.Finished}, listedStates(u))
	require.Equal(t, events, u.Events("old"))
	require.Equal(t, "Done.\n", u.Must("wait", "old").Stdout)
	require.Contains(t, u.Must("logs", "-f", "old").Stdout, "echo first")
	require.Contains(t, u.Must("diff", "old").Stdout, "+first")
	u.Order("old", 0, "$ echo second >> file")
	require.Equal(t, "first\nsecond\n", u.Read("file"))
}
