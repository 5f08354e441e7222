package files

import (
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// doWithFault calls fault at the given point of an edit, and reports whether the edit has that many. Since the
// package keeps nothing in memory and defers no clearing up, runtime.Goexit there leaves what a kill would.
func doWithFault(env Env, req Request, point int, fault func()) (response Response, struck bool) {
	defer func() { reached = func() {} }()
	reached = func() {
		if point--; point == -1 {
			struck = true
			fault()
		}
	}
	done := make(chan struct{})
	go func() {
		defer close(done)
		response = Do(env, req)
	}()
	<-done
	return response, struck
}

var wideningPatch = patching("*** Update File: f\n-a\n+b\n*** Add File: new/dir/n\n+n\n*** Delete File: d\n*** Update File: m\n*** Move to: moved")

func TestACrashAnywhereEditsOnce(t *testing.T) {
	before := tree{"f": "a\n", "d": "d\n", "m": "m\n"}
	for name, c := range map[string]struct {
		req   Request
		after tree
	}{
		"insert": {inserting(1, "x"), tree{"f": "a\nx\n", "d": "d\n", "m": "m\n"}},
		"patch":  {wideningPatch, tree{"f": "b\n", "new/dir/n": "n\n", "moved": "m\n"}},
	} {
		for point := 0; ; point++ {
			env := newEnv(t, before)
			env.Key = "7"
			if _, crashed := doWithFault(env, c.req, point, runtime.Goexit); !crashed {
				require.Greater(t, point, 3)
				break
			}
			assert.Contains(t, []string{before["f"], c.after["f"]}, contents(t, env)["f"])
			require.NoError(t, Recover(env.State))
			assert.Contains(t, []tree{before, c.after}, contents(t, env), "%s, point %d", name, point)
			succeed(t, env, c.req)
			succeed(t, env, c.req)
			assert.Equal(t, c.after, contents(t, env), "%s, point %d", name, point)

			env.Key = "8"
			doWithFault(env, undoing, point, runtime.Goexit)
			succeed(t, env, undoing)
			assert.Equal(t, "a\n", contents(t, env)["f"])
		}
	}
}

func TestAPatchThatFailsHalfWayIsTakenBack(t *testing.T) {
	env := newEnv(t, tree{"f": "a\n", "d": "d\n", "m": "m\n"})
	const beforeTheLastRename = 10
	response, _ := doWithFault(env, wideningPatch, beforeTheLastRename, func() {
		assert.Equal(t, "b\n", contents(t, env)["f"])
		assert.NoError(t, os.Remove(filepath.Join(env.Workspace, "m")))
		write(t, env, tree{"m/other": "o"})
	})
	assert.True(t, response.Failed)
	assert.Equal(t, tree{"f": "a\n", "d": "d\n", "m/other": "o"}, contents(t, env))
	assert.NoDirExists(t, filepath.Join(env.Workspace, "new"))
}

func TestRecoveryKeepsWhatWasWrittenSinceTheCrash(t *testing.T) {
	env := newEnv(t, tree{"f": "a\n"})
	env.Key = "1"
	doWithFault(env, inserting(1, "x"), 2, runtime.Goexit)
	write(t, env, tree{"f": "mine\n"})
	assert.Contains(t, fail(t, env, inserting(1, "x")), "something else changed")
	assert.Equal(t, tree{"f": "mine\n"}, contents(t, env))
}
