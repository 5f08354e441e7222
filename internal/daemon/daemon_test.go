package daemon

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"
)

func TestRacingCommandsStartOneServer(t *testing.T) {
	cfg := newHome(t)
	var commands errgroup.Group
	for range 20 {
		commands.Go(func() error { return ensureWith(os.Args[0], cfg) })
	}
	require.NoError(t, commands.Wait())
	log, err := os.ReadFile(LogFile(cfg))
	require.NoError(t, err)
	require.Equal(t, 1, strings.Count(string(log), "\n"), "%s", log)
	require.Contains(t, string(log), "server ready")
}

func TestStop(t *testing.T) {
	cfg := newHome(t)
	require.NoError(t, Stop(t.Context(), cfg))
	info := ensure(t, cfg)
	require.Equal(t, "token", info.Token)
	shown, err := json.Marshal(info)
	require.NoError(t, err)
	require.NotContains(t, string(shown), "token")
	supervisor := look(t, info, "").Supervisor

	require.NoError(t, Stop(t.Context(), cfg))
	require.Error(t, syscall.Kill(info.PID, 0))
	awaitGone(t, supervisor)
	_, found, err := Find(t.Context(), cfg)
	require.NoError(t, err)
	require.False(t, found)
	require.ErrorIs(t, Hand(t.Context(), cfg, "a", map[string]string{}), ErrNotRunning)
	require.True(t, Owns(cfg, info.Address))
	require.False(t, Owns(cfg, "127.0.0.1:7233"))
}

func TestEnvironmentsOutlastCrashesInMemory(t *testing.T) {
	cfg := newHome(t)
	info := ensure(t, cfg)
	supervisor := look(t, info, "").Supervisor
	require.Equal(t, seen{"starter's", false, supervisor}, look(t, info, "a"))
	require.NoError(t, Hand(t.Context(), cfg, "a", map[string]string{"KEY": "own secret"}))
	require.NoError(t, Hand(t.Context(), cfg, "", map[string]string{"KEY": "default secret"}))
	for range freeRestarts + 2 {
		require.Equal(t, seen{"own secret", true, supervisor}, look(t, info, "a"))
		require.Equal(t, seen{"default secret", false, supervisor}, look(t, info, "b"))
		info = killServer(t, cfg, info)
	}
	require.NoError(t, Forget(t.Context(), cfg, "a"))
	require.False(t, look(t, info, "a").Own)

	files, err := os.ReadDir(Dir(cfg))
	require.NoError(t, err)
	for _, file := range files {
		if file.Type().IsRegular() && file.Name() != programFile {
			content, err := os.ReadFile(inDir(cfg, file.Name()))
			require.NoError(t, err)
			require.NotContains(t, string(content), "secret")
		}
	}
}

func TestFailureToStartReachesTheCaller(t *testing.T) {
	for _, how := range []string{"error", "panic"} {
		cfg := newHome(t)
		fail := filepath.Join(cfg.Home, "fail")
		require.NoError(t, os.WriteFile(fail, []byte(how), 0o600))
		_, err := Ensure(t.Context(), cfg)
		require.ErrorContains(t, err, "the disk is on fire")
		_, found, err := Find(t.Context(), cfg)
		require.NoError(t, err)
		require.False(t, found)

		require.NoError(t, os.Remove(fail))
		ensure(t, cfg)
	}
}

func TestFailingRestartsKeepTheSupervisor(t *testing.T) {
	cfg := newHome(t)
	info := ensure(t, cfg)
	require.NoError(t, Hand(t.Context(), cfg, "a", map[string]string{"KEY": "kept"}))
	fail := filepath.Join(cfg.Home, "fail")
	require.NoError(t, os.WriteFile(fail, []byte("error"), 0o600))
	require.NoError(t, syscall.Kill(info.PID, syscall.SIGKILL))
	require.Eventually(t, func() bool {
		_, err := Ensure(t.Context(), cfg)
		return err != nil && strings.Contains(err.Error(), "on fire")
	}, patience, poll)
	require.NoError(t, os.Remove(fail))
	require.Eventually(t, func() bool {
		_, err := Ensure(t.Context(), cfg)
		return err == nil
	}, patience, poll)
	require.Equal(t, "kept", look(t, ensure(t, cfg), "a").Key)
}

func TestServerEndsWithItsSupervisor(t *testing.T) {
	cfg := newHome(t)
	info := ensure(t, cfg)
	require.NoError(t, syscall.Kill(look(t, info, "").Supervisor, syscall.SIGKILL))
	awaitGone(t, info.PID)
	require.NotEqual(t, info.PID, ensure(t, cfg).PID)
}

func TestBothEndWithTheHome(t *testing.T) {
	cfg := newHome(t)
	info := ensure(t, cfg)
	supervisor := look(t, info, "").Supervisor
	require.NoError(t, os.RemoveAll(cfg.Home))
	awaitGone(t, info.PID, supervisor)
}

func TestNewerBuildTakesOver(t *testing.T) {
	cfg := newHome(t)
	old := ensure(t, cfg)
	require.NoError(t, Hand(t.Context(), cfg, "a", map[string]string{"KEY": "kept"}))
	program, err := os.ReadFile(os.Args[0])
	require.NoError(t, err)
	newer := filepath.Join(t.TempDir(), "newer")
	require.NoError(t, os.WriteFile(newer, append(program, 0), 0o700))
	require.NoError(t, ensureWith(newer, cfg))
	require.NoError(t, os.Remove(newer))

	next := ensure(t, cfg)
	require.NotEqual(t, old.Build, next.Build, "the older build does not come back")
	awaitGone(t, old.PID)
	restarted := killServer(t, cfg, next)
	require.Equal(t, next.Build, restarted.Build)
	require.Equal(t, "kept", look(t, restarted, "a").Key)
}

func TestForeground(t *testing.T) {
	cfg := newHome(t)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	ended := make(chan error)
	go func() { ended <- Supervise(ctx, cfg) }()
	require.Eventually(t, func() bool {
		_, found, _ := Find(ctx, cfg)
		return found
	}, patience, poll)
	info := ensure(t, cfg)
	require.Equal(t, os.Getpid(), look(t, info, "").Supervisor)
	require.ErrorContains(t, Supervise(ctx, cfg), "already runs")
	cancel()
	require.NoError(t, <-ended)
	require.Error(t, syscall.Kill(info.PID, 0))
}

func TestLogIsBounded(t *testing.T) {
	log := &logFile{path: filepath.Join(t.TempDir(), "log"), limit: 2}
	for _, letter := range "abcde" {
		_, _ = log.Write([]byte{byte(letter)})
	}
	for path, want := range map[string]string{log.path + ".1": "cd", log.path: "e"} {
		got, err := os.ReadFile(path)
		require.NoError(t, err)
		require.Equal(t, want, string(got))
	}
}

func BenchmarkEnsureWhenUp(b *testing.B) {
	cfg := newHome(b)
	ensure(b, cfg)
	for b.Loop() {
		ensure(b, cfg)
	}
}
