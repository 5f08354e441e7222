package tests

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/steadyhands/steadyhands/internal/testenv"
	"github.com/steadyhands/steadyhands/llm/llmtest"
	"github.com/steadyhands/steadyhands/tests/rig"
)

// newcomer has an empty home, a project with a failing test, and a model that takes the key as the docs print it.
func newcomer(t *testing.T) *rig.User {
	u := rig.New(t, nil)
	u.CommitFiles("Add a sum", map[string]string{"sum.sh": "echo $(($1 - $2))\n", "test.sh": `[ "$(sh sum.sh 2 3)" = 5 ]` + "\n"})
	u.Model = llmtest.New(t, func(r llmtest.Request) llmtest.Reply {
		switch said := r.Last().Text; {
		case strings.Contains(said, "make the failing test pass"), strings.Contains(said, "fix the flaky test"):
			return llmtest.Bash("sed -i s/-/+/ sum.sh && sh test.sh")
		case strings.Contains(said, "add a test"):
			return llmtest.Bash(`echo '[ "$(sh sum.sh 0 0)" = 0 ]' > empty.sh`)
		}
		return llmtest.Finish("The tests pass.")
	}, llmtest.Speak(llmtest.Anthropic), llmtest.Key("..."))
	u.Env["ANTHROPIC_BASE_URL"] = u.Model.Profile().BaseURL
	return u
}

// installed puts steady on the user's PATH, beside Temporal's CLI.
func installed(u *rig.User) *rig.User {
	testenv.Program(u.T, "temporal")
	u.Env["PATH"] = filepath.Dir(rig.Binary(u.T, "steady")) + string(os.PathListSeparator) + u.Env["PATH"]
	return u
}

// typeIn runs scripts in one shell, which ends at the first command that fails.
func typeIn(u *rig.User, scripts ...string) string {
	u.T.Helper()
	return mustRunAt(u, testenv.Program(u.T, "bash"), "-exc", strings.Join(scripts, "\n")).Stdout
}

func TestDocsReadmeWorksAsWritten(t *testing.T) {
	u := newcomer(t)
	caches, err := exec.Command("go", "env", "GOCACHE", "GOMODCACHE").Output()
	require.NoError(t, err)
	u.Env["GOCACHE"], u.Env["GOMODCACHE"], _ = strings.Cut(strings.TrimSpace(string(caches)), "\n")
	u.Env["GOPATH"], u.Env["CLONE"], u.Env["PROJECT"] = t.TempDir(), testenv.Root(), u.Workspace
	u.Env["GOBIN"] = filepath.Join(u.Env["GOPATH"], "bin")
	scripts := readDocPage(t, "../README.md").scripts
	require.Len(t, scripts, 3, "installing, the example and the main job")

	printed := typeIn(u, `cd "$CLONE"`, scripts[0], `hash -p "$GOBIN/steady" steady`, scripts[1], `cd "$PROJECT"`, scripts[2])

	require.Contains(t, printed, "+++ b/steady-demo/sum.sh")
	require.NoDirExists(t, filepath.Join(testenv.Root(), "steady-demo"))
	require.Contains(t, printed, "The tests pass.")
	require.Equal(t, "echo $(($1 + $2))\n", u.Read("sum.sh"))
}

func TestDocsGettingStartedWorksAsWritten(t *testing.T) {
	u := installed(newcomer(t))

	printed := typeIn(u, readDocPage(t, "../docs/getting-started.md").scripts...)

	require.Contains(t, printed, "+echo $(($1 + $2))", "diff")
	require.Contains(t, printed, "empty.sh", "the follow-up")
	require.Regexp(t, `Completed +later +Conversation`, printed, "Temporal's list")
	require.Equal(t, "M sum.sh", u.Git("status", "--short"), "the rewind undid all, and apply brought the mend back")
	u.Expect(1, "server", "status")
}

// The other examples need a folder, a host or a provider of the reader's own.
func TestDocsOtherExamplesWorkAsWritten(t *testing.T) {
	u := installed(newcomer(t))
	require.NoError(t, os.CopyFS(filepath.Join(u.Workspace, "examples", "replay"), os.DirFS("../examples/replay")))
	scripts := []string{`export ANTHROPIC_API_KEY=...; eval "$(steady env)"`}
	for _, example := range [][2]string{
		{"unattended.md", "steady apply"}, {"unattended.md", "steady gc"}, {"commands.md", "steady run"},
		{"commands.md", "steady completion"}, {"agents.md", "steady replay"}, {"temporal.md", "temporal workflow list"},
	} {
		blocks := readDocPage(t, "../docs/"+example[0]).scripts
		at := slices.IndexFunc(blocks, func(block string) bool { return strings.Contains(block, example[1]) })
		require.NotEqual(t, -1, at, example)
		scripts = append(scripts, strings.ReplaceAll(blocks[at], "go test ./...", "sh test.sh"))
	}

	printed := typeIn(u, scripts...)

	require.Contains(t, printed, "+echo $(($1 + $2))")
	require.Contains(t, u.Read("steady-demo/sum.sh"), "-le")
}
