package tests

import (
	"encoding/json"
	"maps"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steadyhands/steadyhands/event"
	"github.com/steadyhands/steadyhands/internal/testenv"
	"github.com/steadyhands/steadyhands/llm/llmtest"
	"github.com/steadyhands/steadyhands/tests/rig"
)

// fleetUser has cmd/starter, an outside Temporal service and a store that several homes share, but no worker.
func fleetUser(t *testing.T, script llmtest.Script) *rig.User {
	u := rig.New(t, script)
	u.GoOutside(rig.OutsideTemporal(t))
	u.Env["STEADY_STORE_URL"] = t.TempDir()
	return u
}

// fleetHost returns the operator of another machine, with a home of its own. Its model key is its name.
func fleetHost(u *rig.User, name string) *rig.User {
	operator := *u
	operator.Home, operator.Env = u.T.TempDir(), maps.Clone(u.Env)
	operator.Env["STEADY_HOME"], operator.Env["STEADY_LLM_API_KEY"] = operator.Home, name
	return &operator
}

// fleetScript gives each conversation the replies that are listed under its task.
func fleetScript(replies map[string][]llmtest.Reply) llmtest.Script {
	return func(r llmtest.Request) llmtest.Reply { return llmtest.Replies(replies[r.Texts("user")[0]]...)(r) }
}

func fleetHeld(reply llmtest.Reply, until chan struct{}) llmtest.Reply {
	reply.Hold = until
	return reply
}

func fleetResults(u *rig.User, id string) (results []event.Event) {
	for _, e := range u.Events(id) {
		if e.Result != nil {
			results = append(results, e)
		}
	}
	return results
}

func fleetAwaitReason(u *rig.User, id, reason string) {
	u.T.Helper()
	rig.Until(u.T, id+" to say "+reason, func() bool { return strings.Contains(u.Status(id).Reason, reason) })
}

func fleetAwaitFile(t testing.TB, path ...string) {
	t.Helper()
	rig.Until(t, filepath.Join(path...), func() bool {
		_, err := os.Stat(filepath.Join(path...))
		return err == nil
	})
}

func TestAMachineWithoutAWorkerDrivesAFleetOnS3(t *testing.T) {
	u := fleetUser(t, llmtest.Replies(llmtest.Bash("echo from the fleet > note.txt"), llmtest.Finish("Noted."), llmtest.Finish("Again.")))
	for _, pair := range testenv.S3(t).Environ() {
		name, value, _ := strings.Cut(pair, "=")
		u.Env[name] = value
	}
	fleetHost(u, "a").StartWorker(nil)
	maps.DeleteFunc(u.Env, func(name, _ string) bool { return strings.HasPrefix(name, "STEADY_LLM_") })
	u.Env["DOCKER_HOST"] = "unix://" + filepath.Join(u.Home, "no-engine")

	t.Run("by the starter", func(t *testing.T) {
		u := u.For(t, nil)
		assert.Equal(t, "Noted.\n", u.Must("run", "--empty", "--id", "remote", "Write a note.").Stdout)
		assert.Contains(t, u.Must("diff", "remote").Stdout, "+from the fleet")
		assert.Contains(t, u.Must("list").Stdout, "remote")
		u.Must("send", "remote", "Once more.")
		assert.Equal(t, "Again.\n", u.Must("wait", "remote").Stdout)
	})

	t.Run("by the web page", func(t *testing.T) {
		u := u.For(t, nil)
		page, printed := u.Start("web", "--listen", "127.0.0.1:0"), ""
		rig.Until(t, "the page's link", func() bool {
			printed = regexp.MustCompile(`http://\S+\n`).FindString(page.Output())
			return printed != ""
		})
		link, err := url.Parse(strings.TrimSpace(printed))
		require.NoError(t, err)
		call := func(method, path, body string) string {
			request, err := http.NewRequestWithContext(t.Context(), method, "http://"+link.Host+"/api/conversations"+path, strings.NewReader(body))
			require.NoError(t, err)
			request.Header = http.Header{"Authorization": {"Bearer " + link.Query().Get("token")}, "Content-Type": {"application/json"}}
			response, err := http.DefaultClient.Do(request)
			require.NoError(t, err)
			defer response.Body.Close()
			var answer json.RawMessage
			require.NoError(t, json.NewDecoder(response.Body).Decode(&answer))
			require.Less(t, response.StatusCode, 300, string(answer))
			return string(answer)
		}
		call(http.MethodPost, "", `{"id": "paged", "task": "Write a note."}`)
		u.Await("paged", event.Finished)
		assert.Contains(t, call(http.MethodGet, "/paged/events", ""), "Noted.")
		assert.Contains(t, call(http.MethodGet, "/paged/diff", ""), "from the fleet")
	})

	assert.NoDirExists(t, filepath.Join(u.Home, "store"))
	assert.NoDirExists(t, filepath.Join(u.Home, "sandboxes"))
}
