package tests

import (
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/stretchr/testify/require"

	"github.com/steadyhands/steadyhands/event"
	"github.com/steadyhands/steadyhands/internal/testenv"
	"github.com/steadyhands/steadyhands/tests/rig"
)

// walkthroughs supply what each page leaves to its reader, and check what its commands have done.
var walkthroughs = map[string]func(*reader){
	"README.md": readReadme, "getting-started.md": readGettingStarted, "agents.md": readAgents, "commands.md": readCommands,
	"models.md": readModels, "operations.md": readOperations, "storage.md": readStorage, "temporal.md": readTemporal,
	"unattended.md": readUnattended, "web.md": readWeb, "webhooks.md": readWebhooks,
}

const mendedSum = "echo $(($1 + $2))\n"

func readReadme(r *reader) {
	caches, err := exec.Command("go", "env", "GOCACHE", "GOMODCACHE").Output()
	require.NoError(r.T, err)
	r.Env["GOCACHE"], r.Env["GOMODCACHE"], _ = strings.Cut(strings.TrimSpace(string(caches)), "\n")
	r.Env["GOPATH"], r.Env["CLONE"], r.Env["PROJECT"] = r.T.TempDir(), testenv.Root(), r.Workspace
	r.Env["GOBIN"] = filepath.Join(r.Env["GOPATH"], "bin")
	r.before("go install", `cd "$CLONE"`)
	r.before("steady replay", `hash -p "$GOBIN/steady" steady`)
	r.before("steady run", `cd "$PROJECT"`)

	printed := r.typeIn()

	require.Contains(r.T, printed, "+++ b/steady-demo/sum.sh")
	require.NoDirExists(r.T, filepath.Join(testenv.Root(), "steady-demo"))
	require.Contains(r.T, printed, "The tests pass.")
	require.Equal(r.T, mendedSum, r.Read("sum.sh"))
}

func readGettingStarted(r *reader) {
	printed := r.typeIn()

	require.Contains(r.T, printed, "+"+mendedSum, "diff")
	require.Contains(r.T, printed, "empty.sh", "the follow-up")
	require.Regexp(r.T, `Completed +later +Conversation`, printed, "Temporal's list")
	require.Equal(r.T, "M sum.sh", r.Git("status", "--short"), "the rewind undid all, and apply brought the mend back")
	require.Contains(r.T, printed, "Stopped the server.")
	require.Equal(r.T, "The server is not running.\n", r.Must("server", "stop").Stdout)
}

func readAgents(r *reader) {
	require.NoError(r.T, os.CopyFS(filepath.Join(r.Workspace, "examples", "replay"), os.DirFS("../examples/replay")))
	r.typeIn()
	require.Contains(r.T, r.Read("steady-demo/sum.sh"), "-le")
}

func readCommands(r *reader) {
	r.hasKey()
	r.swap("go test ./...", "sh test.sh")
	r.typeIn("complete -p steady")
	require.Equal(r.T, mendedSum, r.Read("sum.sh"))
}

func readModels(r *reader) {
	r.Env["OPENAI_BASE_URL"], r.Env["OLLAMA_HOST"] = r.Model.URL, strings.TrimSuffix(r.Model.URL, "/v1")
	r.swap("http://localhost:8000/v1", r.Model.URL)

	r.typeIn()

	requests := r.Model.Requests()
	require.Len(r.T, requests, 8)
	for i, model := range []string{"claude", "gpt-5", "qwen3:14b", "my-model"} {
		require.Contains(r.T, requests[2*i].Model, model)
	}
}

func readOperations(r *reader) {
	s3 := testenv.S3(r.T)
	maps.Copy(r.Env, s3.Env)
	r.Env["STEADY_STORE_ENDPOINT"], r.Env["STEADY_WORKER_WORKSPACE_ROOTS"] = s3.Store.Endpoint, r.Workspace
	r.swap("temporal.internal:7233", rig.OutsideTemporal(r.T))
	r.swap("s3://agents/team-a", s3.Store.URL)
	r.swap("127.0.0.1:9090", fmt.Sprintf("127.0.0.1:%d &", testenv.FreePort(r.T)))
	r.swap("https://example.com/team/app.git", r.Workspace)

	require.Contains(r.T, r.typeIn("starter diff --last"), "+"+mendedSum)
	require.Regexp(r.T, `S3_SECRET=\w{32}\n`, r.Read(".env"))
}

func readStorage(r *reader) {
	s3 := testenv.S3(r.T)
	r.hasKey()
	r.swap("s3://agents/team-a", s3.Store.URL)
	r.swap("http://127.0.0.1:8333", s3.Store.Endpoint)
	for _, name := range []string{"AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"} {
		r.swap(name+"=...", name+"="+s3.Env[name])
	}

	require.Contains(r.T, r.typeIn("steady run mend", "steady doctor"), s3.Store.URL+"/, with 1 conversation")
}

func readTemporal(r *reader) {
	const anew = "steady rm --force fix; steady run --detach --id fix mend; asks fix"
	r.hasKey()
	r.askAtAction7()
	r.swap("/home/me/app", r.Workspace)
	r.before("temporal workflow query", "asks fix")
	r.before("temporal workflow signal --workflow-id fix --name message", anew)
	r.before("temporal workflow update", "patiently shows 'leave the vendor' steady logs fix; "+anew)
	r.before("temporal workflow signal-with-start", "steady wait fix; shows 'open a pull request' steady logs fix")
	r.before("temporal workflow list", `patiently shows '"max_budget": *10' steady status fix --json`)

	printed := r.typeIn()

	require.Regexp(r.T, `(?s)QueryResult.*AWAITING_USER_CONFIRMATION.*COMPLETED.*The tests pass`, printed)
	require.Equal(r.T, "ran\n", r.Read("pushed"), "one is confirmed, and two are refused")
}

func readUnattended(r *reader) {
	r.hasKey()
	r.swap("go test ./...", "sh test.sh")
	r.swap("/home/me/src/app", r.Workspace)
	r.before("steady wait --last", "patiently shows nightly- steady status --last")

	printed := r.typeIn()

	require.Equal(r.T, 2, strings.Count(printed, "+"+mendedSum), "the diffs of flaky and nightly")
	require.Equal(r.T, mendedSum, r.Read("sum.sh"))
	require.Regexp(r.T, `flaky +FINISHED.* removed`, printed)
}

func readWeb(r *reader) {
	address := fmt.Sprintf("127.0.0.1:%d", testenv.FreePort(r.T))
	r.hasKey()
	r.askAtAction7()
	r.swap("steady web", "steady web --listen "+address+" > ../link &\npatiently test -s ../link")
	r.swap("127.0.0.1:7512", address)
	r.swap("~/.steady", r.Home)
	r.swap("/srv/app", r.Workspace)
	r.before("api conversations/fix/confirm", "asks fix")
	r.swap("fix/stream", "fix/stream > ../stream &\npatiently grep 'The tests pass' ../stream")

	r.typeIn()

	r.Await("fix", event.Finished)
}

func readWebhooks(r *reader) {
	posts := make(chan string, 10)
	hook := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, request *http.Request) {
		body, _ := io.ReadAll(request.Body)
		posts <- request.Header.Get("webhook-signature") + string(body)
	}))
	r.T.Cleanup(hook.Close)
	r.hasKey()
	r.swap("https://hooks.slack.com/services/...", hook.URL)
	r.swap("whsec_...", "whsec_c2VjcmV0IG9mIHR3ZW50eS1mb3VyIGJ5dGVz")

	r.typeIn("steady run mend")

	rig.Until(r.T, "the webhook", func() bool { return len(posts) > 0 })
	require.Regexp(r.T, `^v1,.*conversation\.finished`, <-posts)
}
