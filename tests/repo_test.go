package tests

import (
	"encoding/json"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/steadyhands/steadyhands/event"
	"github.com/steadyhands/steadyhands/internal/testenv"
	"github.com/steadyhands/steadyhands/tests/rig"
)

// serveGit serves the user's repository over HTTP to whoever knows the password, and returns its URL.
func serveGit(u *rig.User, password string) string {
	backend := &cgi.Handler{
		Path: testenv.Program(u.T, "git"), Args: []string{"http-backend"},
		Env: []string{"GIT_PROJECT_ROOT=" + u.Workspace, "GIT_HTTP_EXPORT_ALL=1"},
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, given, _ := r.BasicAuth(); given != password {
			w.Header().Set("WWW-Authenticate", `Basic realm="git"`)
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		backend.ServeHTTP(w, r)
	}))
	u.T.Cleanup(server.Close)
	return server.URL + "/.git"
}

func TestWorkingOnACopy(t *testing.T) {
	const password = "open-sesame-1234"
	user := rig.New(t, rig.Obey)
	user.Env["GIT_CONFIG_GLOBAL"], user.Env["GIT_CONFIG_NOSYSTEM"] = os.DevNull, "1"
	user.Must("server", "start")
	checkout := func(t *testing.T) *rig.User {
		u := user.For(t, rig.Obey)
		u.CommitFiles("First", fileTree{"list": "a\nb\nc\nd\ne\n", "old": "old\n"})
		return u
	}

	t.Run("the checkout stays the user's until apply, also after a follow-up", func(t *testing.T) {
		u := checkout(t)
		u.Write("list", "a\nb\nc\nd\nmine\n")
		before := u.Tree()
		u.Must("run", "--id", "path", "--repo", ".", "$ sed -i s/a/agent/ list; rm old; echo one > new")
		require.Equal(t, before, u.Tree())
		require.NotContains(t, u.Must("diff", "path").Stdout, "mine")

		u.At(t.TempDir()).Must("apply", "path")
		require.Equal(t, fileTree{"list": "agent\nb\nc\nd\nmine\n", "new": "one\n"}, u.Tree())
		u.Order("path", 0, "$ echo two > new")
		u.Must("apply", "path")
		require.Equal(t, fileTree{"list": "agent\nb\nc\nd\nmine\n", "new": "two\n"}, u.Tree())
		require.Empty(t, u.Git("diff", "--cached"))
	})

	t.Run("a conflict loses neither side", func(t *testing.T) {
		u := checkout(t)
		u.Must("run", "--id", "clash", "--repo", u.Workspace, `$ sed -i s/c/agent/ list; rm old; printf '\0agent' > binary`)
		u.Write("list", "a\nb\nmine\nd\ne\n")
		u.Write("old", "still needed\n")
		u.Write("binary", "\x00mine")

		var report struct{ Conflicts []string }
		require.NoError(t, json.Unmarshal([]byte(u.Expect(1, "apply", "clash", "--json").Stdout), &report))
		require.Equal(t, []string{"binary", "list", "old"}, report.Conflicts)
		require.Equal(t, fileTree{
			"list": "a\nb\n<<<<<<< yours\nmine\n=======\nagent\n>>>>>>> steadyhands\nd\ne\n",
			"old":  "still needed\n", "binary": "\x00mine", "binary.steadyhands": "\x00agent",
		}, u.Tree())
	})

	t.Run("a URL is cloned with the credential helper of the caller, and of no other", func(t *testing.T) {
		u := checkout(t)
		url := serveGit(u, password)
		settings := filepath.Join(t.TempDir(), "gitconfig")
		u.Git("config", "--file", settings, "credential.helper", "!f() { echo username=me; echo password="+password+"; }; f")
		u.Env["GIT_CONFIG_GLOBAL"] = settings
		u.Must("run", "--id", "url", "--repo", url, "$ echo more >> old")
		require.Contains(t, u.At(t.TempDir()).Expect(1, "apply", "url").Stderr, "--to")
		u.Write("sub/file", "")
		u.At(filepath.Join(u.Workspace, "sub")).Must("apply", "url")
		require.Equal(t, "old\nmore\n", u.Read("old"))

		require.Contains(t, user.For(t, nil).Expect(1, "run", "--repo", url, "$ true").Stderr, "could not read Username")
	})

	t.Run("SSH gets the caller's command and agent", func(t *testing.T) {
		u := checkout(t)
		notes := u.At(t.TempDir())
		notes.Write("ssh", `echo "$SSH_AUTH_SOCK" > "$0.agent"; exec sh -c "$2"`)
		u.Env["GIT_SSH_COMMAND"], u.Env["GIT_SSH_VARIANT"] = "sh "+filepath.Join(notes.Workspace, "ssh"), "simple"
		u.Env["SSH_AUTH_SOCK"] = filepath.Join(notes.Workspace, "socket")
		u.Must("run", "--id", "ssh", "--repo", "git@127.0.0.1:"+u.Workspace, "$ cp old copied")
		require.Contains(t, u.Must("diff", "ssh").Stdout, "+old")
		require.Equal(t, u.Env["SSH_AUTH_SOCK"]+"\n", notes.Read("ssh.agent"))
	})

	t.Run("a password in the URL goes nowhere", func(t *testing.T) {
		u := checkout(t)
		result := u.Run("run", "--id", "login", "--repo", strings.Replace(serveGit(u, password), "://", "://me:"+password+"@", 1), "$ true")
		require.Equal(t, 2, result.Code)
		require.Contains(t, result.Stderr, "credential helper")
		require.NotContains(t, result.Stdout+result.Stderr, password)
		require.NotZero(t, u.Temporal("workflow", "describe", "-w", "login").Code)
		for path, content := range u.At(u.Home).Tree() {
			require.False(t, strings.Contains(content, password), path)
		}
	})

	t.Run("a schedule starts each night from the latest commit", func(t *testing.T) {
		u := checkout(t)
		input, err := json.Marshal(map[string]string{"task": "$ cp old nightly", "repo": u.Workspace, "until": "test -e nightly"})
		require.NoError(t, err)
		created := u.Temporal("schedule", "create", "--schedule-id", "nightly", "--cron", "0 3 * * *", "--paused",
			"--type", "Conversation", "--task-queue", "steady", "--workflow-id", "nightly", "--input", string(input))
		require.Zero(t, created.Code, created.Stderr)

		last := ""
		for _, night := range []string{"monday", "tuesday"} {
			u.CommitFiles(night, fileTree{"old": night + "\n"})
			last = triggerNightly(u, last)
			require.Equal(t, new(true), u.Await(last, event.Finished).CheckPassed)
			require.Contains(t, u.Must("diff", last).Stdout, "+"+night)
		}
		require.NotContains(t, u.Tree(), "nightly")
		u.Must("apply", "--last")
		require.Equal(t, "tuesday\n", u.Read("nightly"))
	})
}

// triggerNightly returns the id of the conversation that the schedule starts. That ends in the time, in whole seconds.
func triggerNightly(u *rig.User, previous string) (id string) {
	rig.Until(u.T, "a second in which no run has started", func() bool {
		return !strings.HasSuffix(previous, time.Now().UTC().Format(time.RFC3339))
	})
	triggered := u.Temporal("schedule", "trigger", "--schedule-id", "nightly", "--overlap-policy", "AllowAll")
	require.Zero(u.T, triggered.Code, triggered.Stderr)
	rig.Until(u.T, "the schedule's conversation", func() bool {
		var all []event.Status
		require.NoError(u.T, json.Unmarshal([]byte(u.Must("list", "--json").Stdout), &all))
		for _, status := range all {
			if strings.HasPrefix(status.ID, "nightly-") && status.ID != previous {
				id = status.ID
			}
		}
		return id != ""
	})
	return id
}
