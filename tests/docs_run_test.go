package tests

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
	"mvdan.cc/sh/v3/syntax"

	"github.com/steadyhands/steadyhands/internal/testenv"
	"github.com/steadyhands/steadyhands/llm/llmtest"
	"github.com/steadyhands/steadyhands/tests/rig"
)

// notRun gives the reason for each command of the docs that no test can run, by how it begins.
var notRun = map[string]string{
	"docker compose ":                  "needs a registry, for the images of Temporal, PostgreSQL and Go",
	"steady run --image debian:stable": "needs a registry and Debian's mirrors",
	"go generate ./sandbox":            "writes into the checkout",
	"go mod ":                          "needs the module proxy; the SDK's examples are built from another module without it",
	"systemctl ":                       "changes the services of whoever runs the tests",
	"loginctl ":                        "changes the account of whoever runs the tests",
	"launchctl ":                       "changes the services of whoever runs the tests, on macOS",
}

// readerShell lets a walkthrough do what a reader does between two commands.
const readerShell = `
patiently() { until "$@" >/dev/null 2>&1; do sleep 0.1; done; }
shows() { pattern=$1; shift; "$@" | grep -- "$pattern"; }
asks() { patiently shows '"action": *7' steady status "$1" --json; }
trap 'kill $(jobs -p) 2>/dev/null || true; wait' EXIT
`

var (
	webAddress = regexp.MustCompile(`https?://[^/:\s]+`)
	shellLike  = regexp.MustCompile(`(?m)^(\$|steady|starter|worker|temporal|go|make|docker|export|curl) `)
)

// reader types in the examples of one page. They have an empty home and a project with a failing test.
type reader struct {
	*rig.User
	script string
}

func TestDocsExamplesWorkAsWritten(t *testing.T) {
	eachDocPage(t, func(t *testing.T, path string, page docPage) {
		require.False(t, slices.ContainsFunc(page.plain, shellLike.MatchString), "a block of commands must be marked sh")
		commands := slices.DeleteFunc(commandsOf(t, page), isExcused)
		walk := walkthroughs[filepath.Base(path)]
		require.Equal(t, walk != nil, len(commands) > 0, "a page has a walkthrough if it has commands that notRun does not list: %q", commands)
		if walk != nil {
			t.Parallel()
			// The shell's own -e overlooks a failure before &&.
			walk(&reader{User: newcomer(t), script: strings.Join(append(commands, ""), "\n[ $? = 0 ]\n")})
		}
	})
}

func isExcused(command string) bool {
	for start := range notRun {
		if strings.HasPrefix(command, start) {
			return true
		}
	}
	return false
}

func commandsOf(t *testing.T, page docPage) (commands []string) {
	file, err := syntax.NewParser().Parse(strings.NewReader(strings.Join(page.scripts, "\n")), "")
	require.NoError(t, err)
	for _, statement := range file.Stmts {
		var command strings.Builder
		require.NoError(t, syntax.NewPrinter().Print(&command, statement))
		commands = append(commands, command.String())
	}
	return commands
}

func newcomer(t *testing.T) *rig.User {
	u := rig.New(t, nil)
	u.CommitFiles("Add a sum", map[string]string{"sum.sh": "echo $(($1 - $2))\n", "test.sh": `[ "$(sh sum.sh 2 3)" = 5 ]` + "\n"})
	u.Model = llmtest.New(t, mendTheSum)
	u.Env["ANTHROPIC_BASE_URL"] = u.Model.URL
	for _, program := range []string{"steady", "starter", "worker"} {
		u.Env["PATH"] = filepath.Dir(rig.Binary(t, program)) + string(os.PathListSeparator) + u.Env["PATH"]
	}
	return u
}

func mendTheSum(r llmtest.Request) llmtest.Reply {
	switch {
	case r.Turn == 0:
		return llmtest.Bash("sed -i s/-/+/ sum.sh && sh test.sh")
	case strings.Contains(r.Last().Text, "add a test"):
		return llmtest.Bash(`echo '[ "$(sh sum.sh 0 0)" = 0 ]' > empty.sh`)
	}
	return llmtest.Finish("The tests pass.")
}

// askAtAction7 gives the reader a model whose seventh action needs confirmation.
func (r *reader) askAtAction7() {
	reply := llmtest.Bash("true")
	for i := range 5 {
		reply = reply.And("execute_bash", llmtest.Args{"command": fmt.Sprint("echo ", i)})
	}
	r.Model = llmtest.New(r.T, llmtest.Replies(reply, rig.Risky("pushed"), llmtest.Finish("The tests pass.")))
	r.Env["ANTHROPIC_BASE_URL"] = r.Model.URL
}

// hasKey is for a page that takes the model's key for granted.
func (r *reader) hasKey() { r.Env["ANTHROPIC_API_KEY"] = "..." }

// swap puts something of the reader's own in place of a sample.
func (r *reader) swap(sample, own string) {
	r.T.Helper()
	require.Contains(r.T, r.script, sample)
	r.script = strings.ReplaceAll(r.script, sample, own)
}

func (r *reader) before(command, first string) {
	r.T.Helper()
	r.swap(command, first+"\n"+command)
}

// typeIn runs the page's commands and then some more in one shell, which ends at the first that fails.
func (r *reader) typeIn(more ...string) string {
	r.T.Helper()
	for _, address := range webAddress.FindAllString(r.script, -1) {
		require.Equal(r.T, "http://127.0.0.1", address, "swap it for a server of the test's own")
	}
	for _, program := range []string{"temporal", "curl", "openssl"} {
		if strings.Contains(r.script, program+" ") {
			testenv.Program(r.T, program)
		}
	}
	command := r.Command(testenv.Program(r.T, "bash"), "-exc", readerShell+r.script+strings.Join(more, "\n"))
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	shell := rig.Launch(r.T, command)
	r.T.Cleanup(func() {
		if r.T.Failed() {
			_ = syscall.Kill(-shell.PID(), syscall.SIGKILL) // a shell that hung has left its jobs running
		}
	})
	result := shell.Wait()
	require.Zero(r.T, result.Code, shell.Output())
	return result.Stdout
}
