package cli

import (
	"encoding/json"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/spf13/cobra"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steadyhands/steadyhands/checkpoint"
	"github.com/steadyhands/steadyhands/event"
	"github.com/steadyhands/steadyhands/internal/cli/display"
	"github.com/steadyhands/steadyhands/store"
)

// shell runs commands that end before they need a server, in a home and a folder of their own.
type shell struct {
	*testing.T
	home  string
	env   map[string]string
	stdin string
}

func newShell(t *testing.T) *shell {
	home := t.TempDir()
	t.Chdir(t.TempDir())
	return &shell{T: t, home: home, env: map[string]string{
		"STEADY_HOME": home, "HOME": home, "DOCKER_HOST": "unix://" + filepath.Join(home, "no-docker"),
		"TEMPORAL_CONFIG_FILE": filepath.Join(home, "temporal.toml"),
		"STEADY_LLM_MODEL":     "scripted", "STEADY_LLM_BASE_URL": "http://model.invalid/v1", "STEADY_LLM_API_KEY": "key",
	}}
}

func (sh *shell) run(args ...string) (code int, stdout, stderr string) {
	var out, errs strings.Builder
	code = execute(sh.Context(), Steady, args, sh.env, strings.NewReader(sh.stdin), &out, &errs)
	assert.NoDirExists(sh, filepath.Join(sh.home, "server"), "%v started a server", args)
	return code, out.String(), errs.String()
}

func (sh *shell) fails(code int, cause string, args ...string) {
	sh.Helper()
	got, stdout, stderr := sh.run(args...)
	assert.Equal(sh, code, got, "%v", args)
	assert.Contains(sh, stderr, cause, "%v", args)
	assert.Empty(sh, stdout, "%v", args)
}

func (sh *shell) succeeds(args ...string) string {
	sh.Helper()
	code, stdout, stderr := sh.run(args...)
	require.Zero(sh, code, stderr)
	return stdout
}

// storeWork stores a conversation on a copy, whose two steps wrote first.txt and second.txt.
func (sh *shell) storeWork(id string) {
	ctx, copied := sh.Context(), sh.TempDir()
	files := store.Conversation(store.NewLocal(filepath.Join(sh.home, "store")), id)
	require.NoError(sh, store.CreateBase(ctx, files, store.Base{
		ID: id, Created: time.Now(), Copy: true, Status: event.Status{ID: id, State: event.Finished, Task: "write two files"},
	}))
	log, err := store.OpenLog(ctx, files)
	require.NoError(sh, err)
	tracker, err := checkpoint.Track(ctx, files, copied)
	require.NoError(sh, err)
	defer tracker.Close()
	record := func(events ...event.Event) {
		for _, e := range events {
			_, err := log.Append(ctx, e)
			require.NoError(sh, err)
		}
		_, err := tracker.Snapshot(ctx, log.Len()-1)
		require.NoError(sh, err)
	}
	record(event.Event{Kind: event.KindSystem, System: &event.System{}}, event.Event{Kind: event.KindMessage, Text: "write two files\u009b"})
	for i, name := range []string{"first.txt", "second.txt"} {
		require.NoError(sh, os.WriteFile(filepath.Join(copied, name), []byte("text\r\n"), 0o644))
		action := event.Action{ID: i + 1, Tool: event.ToolBash, Args: []byte("{}"), Summary: "write " + name}
		record(event.Event{Kind: event.KindReply, Reply: &event.Reply{Actions: []event.Action{action}}},
			event.Event{Kind: event.KindResult, Result: &event.Result{Action: action.ID, Outcome: event.OutcomeOK}})
	}
}

func TestMistakesInTheCommandLineExitWithTwo(t *testing.T) {
	sh := newShell(t)
	for line, cause := range map[string]string{
		"rnu":                              "Did you mean",
		"run":                              "TASK is missing",
		"run -":                            "the task is empty",
		"run fix it":                       `unexpected argument "it"`,
		"run --speed x task":               "unknown flag: --speed",
		"run --sandbox vm task":            "choose docker or local",
		"run --confirm yes task":           "choose always, risky or never",
		"run --confirm-timeout 5 task":     "such as 30m",
		"run --max-iterations 0 task":      "positive number",
		"run --max-budget NaN task":        "positive number",
		"run --workspace a --repo b task":  "workspace",
		"run --workspace= task":            "--workspace is empty",
		"run --mount /data task":           "HOST:CONTAINER",
		"run --env UNSET task":             "NAME=VALUE",
		"run --secret TOKEN=value task":    "never its value",
		"run --input n:=one task":          "not valid JSON",
		"replay":                           "FILE is missing",
		"status":                           "give --last",
		"status --last id":                 "unexpected argument",
		"send id":                          "TEXT is missing",
		"confirm id":                       "ACTION is missing; `status` shows",
		"rewind id":                        "EVENT is missing; `logs` shows",
		"stauts":                           "Usage: steady COMMAND",
		"confirm --last yes":               "looks like 7",
		"recover id retry":                 "choose rewind, restart or stop",
		"rewind id zero":                   "number of an event",
		"resume id --max-iterations -1":    "positive number",
		"diff id --step 0":                 "from 1",
		"diff id --step 1 --from 2":        "step",
		"gc --older-than yesterday":        "such as 30d",
		"server":                           "choose start",
		"server restart":                   "unknown command",
		"import":                           "DIR is missing",
		"worker --max-sandboxes plenty 12": "invalid argument",
	} {
		sh.fails(2, cause, strings.Fields(line)...)
	}
	sh.stdin = strings.Repeat("long ", 1<<20)
	sh.fails(2, "the limit is", "run", "-")
}

func TestBadInputStartsNothing(t *testing.T) {
	sh := newShell(t)
	require.NoError(t, os.WriteFile("broken.json", []byte("{\n\"type\": }"), 0o644))
	sh.fails(1, "does not exist", "run", "--workspace", "missing", "task")
	sh.fails(1, "cannot clone", "run", "--repo", "missing", "task")
	sh.fails(1, "the secret TOKEN is not set", "run", "--secret", "TOKEN", "task")
	sh.fails(1, "choose one of coder, explorer", "run", "--agent", "poet", "task")
	sh.fails(1, "broken.json: line 2", "run", "--output-schema", "broken.json", "task")
	sh.fails(1, "broken.json", "replay", "broken.json")
	sh.fails(1, "does not exist", "import", "missing")
	sh.fails(1, "--sandbox local", "run", "task")
	sh.fails(1, "there is no conversation", "logs", "missing")
	for _, name := range []string{"MODEL", "BASE_URL", "API_KEY"} {
		delete(sh.env, "STEADY_LLM_"+name)
	}
	sh.fails(1, "OPENAI_API_KEY", "run", "--model", "openai/gpt-5", "task")
}

func TestFlagsMeanTheSameFromAnyFolder(t *testing.T) {
	sh := newShell(t)
	sh.env["LEVEL"] = "3"
	s := &session{program: Steady, env: sh.env, err: display.NewScreen(io.Discard, nil)}
	require.NoError(t, s.load())
	cmd := &cobra.Command{}
	flags := s.addStartFlags(cmd)
	require.NoError(t, cmd.ParseFlags(strings.Fields("--mount data:/data:ro --env LEVEL --env A=b,c --input n:=1 --input s=1")))
	settings, err := flags.resolveHere(s)
	require.NoError(t, err)
	here, _ := os.Getwd()
	assert.Equal(t, event.Settings{
		Workspace: here, Mounts: []string{here + "/data:/data:ro"}, Env: []string{"LEVEL=3", "A=b,c"}, Headless: new(true),
		Inputs: map[string]json.RawMessage{"n": []byte(`1`), "s": []byte(`"1"`)},
	}, settings)

	for repo, want := range map[string]string{".": here, "git@example.com:a/b": "git@example.com:a/b", "https://example.com/b": "https://example.com/b"} {
		settings := event.Settings{Repo: repo}
		require.NoError(t, makeAbsolute(&settings))
		assert.Equal(t, want, settings.Repo)
	}
}

func TestReviewNeedsOnlyTheStore(t *testing.T) {
	sh := newShell(t)
	sh.storeWork("work")
	assert.Contains(t, sh.succeeds("logs", "work"), "   4 ● $ write second.txt\n")
	asJSON := sh.succeeds("logs", "work", "--json")
	assert.Equal(t, 6, strings.Count(asJSON, "\n"))
	assert.Contains(t, asJSON, `files\u009b"`)
	assert.Contains(t, sh.succeeds("__complete", "status", ""), "work\twrite two files\n")

	assert.Equal(t, 2, strings.Count(sh.succeeds("diff", "work"), "+text\r\n"))
	for _, flags := range []string{"--step=2", "--event=4", "--event=5", "--from=3"} {
		diff := sh.succeeds("diff", "work", flags)
		assert.Contains(t, diff, "second.txt", flags)
		assert.NotContains(t, diff, "first.txt", flags)
	}
	sh.fails(1, "there is no step 3", "diff", "work", "--step=3")
	sh.fails(1, "the last is 5", "diff", "work", "--event=6")
}

func TestWorkOnACopyIsUnappliedUntilApply(t *testing.T) {
	sh := newShell(t)
	sh.storeWork("work")
	s := &session{program: Steady, env: sh.env, err: display.NewScreen(io.Discard, nil)}
	require.NoError(t, s.load())
	require.NoError(t, s.openStore(t.Context()))
	h, err := s.housekeeper(t.Context())
	require.NoError(t, err)
	assert.True(t, h.hasUnappliedWork(t.Context(), "work"))

	require.NoError(t, os.WriteFile("first.txt", []byte("mine\n"), 0o644))
	code, stdout, _ := sh.run("apply", "work")
	assert.Equal(t, 1, code)
	assert.Contains(t, stdout, "conflict  first.txt")
	assert.FileExists(t, "second.txt")
	assert.False(t, h.hasUnappliedWork(t.Context(), "work"))
}

func TestLastLeavesTheOtherArgumentsAlone(t *testing.T) {
	cmd := sendCommand(&session{})
	args := append(make([]string, 0, 4), "hello")
	require.NoError(t, cmd.ParseFlags([]string{"--last"}))
	require.NoError(t, cmd.ValidateArgs(args))
	assert.Equal(t, []string{"hello"}, args)
}

func TestEveryCommandHasAnExample(t *testing.T) {
	for _, cmd := range Starter.command(&session{}).Commands() {
		assert.Contains(t, cmd.Example, "starter "+cmd.Name())
	}
}

func TestStarterAndWorkerDoNotLinkTheServer(t *testing.T) {
	packages, err := exec.Command("go", "list", "-deps", "../../cmd/starter", "../../cmd/worker").Output()
	require.NoError(t, err)
	assert.Contains(t, string(packages), "go.temporal.io/sdk/client\n")
	assert.NotContains(t, string(packages), "go.temporal.io/server")
}
