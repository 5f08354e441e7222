package tests

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/steadyhands/steadyhands/event"
	"github.com/steadyhands/steadyhands/internal/testenv"
	"github.com/steadyhands/steadyhands/llm/llmtest"
	"github.com/steadyhands/steadyhands/tests/rig"
)

func goTool(t *testing.T, dir string, args ...string) string {
	t.Helper()
	command := exec.Command("go", args...)
	command.Dir = dir
	output, err := command.CombinedOutput()
	require.NoError(t, err, "go %v\n%s", args, output)
	return string(output)
}

// buildExample puts the program beside the others, where Go links it only when it has changed.
func buildExample(t *testing.T, name string) string {
	t.Helper()
	path := filepath.Join(filepath.Dir(rig.Binary(t, "steady")), "example-"+name)
	goTool(t, testenv.Root(), "build", "-ldflags=-s -w", "-o", path, "./examples/"+name)
	return path
}

func runExample(u *rig.User, path string, args ...string) string {
	u.T.Helper()
	result := rig.Launch(u.T, u.Command(path, args...)).Wait()
	require.Zero(u.T, result.Code, "%s%s", result.Stdout, result.Stderr)
	return result.Stdout
}

// removeSDKContainers clears away what a failed test leaves of the conversations that programs ran.
func removeSDKContainers(u *rig.User) {
	u.T.Cleanup(func() {
		homes, _ := filepath.Glob(filepath.Join(u.Home, "sdk", "*"))
		workers, _ := filepath.Glob(filepath.Join(u.Home, "sdk-workers", "*", "*"))
		for _, home := range append(homes, workers...) {
			rig.RemoveContainers(u.T, home)
		}
	})
}

func TestOnlyEmbeddedLinksTheServer(t *testing.T) {
	const server = "go.temporal.io/server/"
	require.NotContains(t, goTool(t, testenv.Root(), "list", "-deps", ".", "./cmd/starter", "./cmd/worker"), server)
	require.Contains(t, goTool(t, testenv.Root(), "list", "-deps", "./examples/first"), server)
}

func TestTheFirstProgramRunsBesideTheServerAndItself(t *testing.T) {
	hold := make(chan struct{})
	finish := llmtest.Finish("Greeted.")
	finish.Hold = hold
	u := rig.New(t, llmtest.Replies(llmtest.Bash("echo hello > hello.txt"), finish))
	removeSDKContainers(u)
	first, neighbour, shell := buildExample(t, "first"), u.For(t, nil), u.For(t, nil)

	runs := []*rig.Process{rig.Launch(t, u.Command(first)), rig.Launch(t, neighbour.Command(first)), shell.Start("run", "--id", "own", "greet")}
	rig.Until(t, "all three to be at work at once", func() bool { return u.Model.Count() == 6 })
	close(hold)

	require.Equal(t, "FINISHED Greeted.\n", runs[0].Wait().Stdout)
	require.Equal(t, "FINISHED Greeted.\n", runs[1].Wait().Stdout)
	require.Equal(t, "Greeted.\n", runs[2].Wait().Stdout)
	for _, user := range []*rig.User{u, neighbour, shell} {
		require.Equal(t, "hello\n", user.Read("hello.txt"))
	}
	require.Equal(t, 1, strings.Count(u.Must("list", "--json").Stdout, `"id"`))

	folders := func() []string {
		paths, _ := filepath.Glob(filepath.Join(u.Home, "sdk", "*"))
		return paths
	}
	require.Equal(t, 3, strings.Count(u.Must("gc").Stdout, "kept: recent"))
	require.Len(t, folders(), 2)
	u.Must("gc", "--older-than", "0")
	require.Empty(t, folders())
	require.Equal(t, "hello\n", u.Read("hello.txt"))
}

func TestAKilledProgramGoesOnAndRepeatsNothing(t *testing.T) {
	u := rig.New(t, llmtest.Replies(
		llmtest.Bash("echo read >> reads"), llmtest.Use("announce", llmtest.Args{"text": "1.0 is out"}), llmtest.Finish("Perhaps announced.")))
	removeSDKContainers(u)
	posts := make(chan string, 10)
	webhook := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, request *http.Request) {
		text, _ := io.ReadAll(request.Body)
		posts <- string(text)
		<-request.Context().Done()
	}))
	t.Cleanup(webhook.Close)
	durable := buildExample(t, "durable")
	command := u.Command(durable, "release", webhook.URL)
	command.Stdin = strings.NewReader("y\n")
	doomed := rig.Launch(t, command)
	rig.Until(t, "the tool to be called", func() bool { return len(posts) > 0 })
	require.Contains(t, doomed.Output(), `Run announce {"text":"1.0 is out"}?`)

	twin := rig.Launch(t, u.Command(durable, "release", webhook.URL)).Wait()
	require.Contains(t, twin.Stderr, "opening conversation release: another program has it open")
	require.Contains(t, u.Must("gc", "--older-than", "0", "--force").Stdout, "kept: another program has it open")
	doomed.Kill()
	u.For(t, llmtest.Replies(llmtest.Finish("Done."))).Must("run", "--id", "release", "a namesake, whose removal must spare the program's folder")
	require.Contains(t, u.Must("gc", "--older-than", "0", "--force").Stdout, "kept: open")

	require.Equal(t, "FINISHED Perhaps announced.\n", runExample(u, durable, "release", webhook.URL))
	require.Contains(t, u.Model.Requests()[2].Last().Text, "unknown")
	require.Equal(t, "FINISHED Perhaps announced.\n", runExample(u, durable, "release", webhook.URL), "a third run finds the result")
	require.Len(t, posts, 1)
	require.Equal(t, "read\n", u.Read("reads"))
	require.Equal(t, 3, u.Model.Count())
}

func TestExamplesOnAnOutsideService(t *testing.T) {
	user := rig.New(t, nil)
	removeSDKContainers(user)
	user.Env["TEMPORAL_ADDRESS"] = rig.OutsideTemporal(t)

	t.Run("stream", func(t *testing.T) {
		look := llmtest.Use(event.ToolGlob, llmtest.Args{"pattern": "*"})
		look.Text = "Let me look."
		u := user.For(t, llmtest.Replies(look,
			llmtest.Use(event.ToolFinish, llmtest.Args{"message": "Go.", "outputs": llmtest.Args{"language": "Go", "has_tests": true}})))

		require.Contains(t, runExample(u, buildExample(t, "stream")), "Let me look.[glob: ok]\n[finish: ok]\n{Language:Go HasTests:true} after 2 steps")
	})

	t.Run("agent", func(t *testing.T) {
		u := user.For(t, llmtest.Sequence(llmtest.Finish("The leak.")))
		u.Write("main.go", "// TODO mend the leak\n")

		require.Equal(t, "FINISHED The leak.\n", runExample(u, buildExample(t, "agent")))
		require.Equal(t, 1, u.Model.Count())
		require.Contains(t, u.Model.Requests()[0].Messages[0].Text, "You rank a project's TODO comments")
		require.Contains(t, u.Model.Requests()[0].Last().Text, "main.go:1:// TODO mend the leak")
	})

	t.Run("saved", func(t *testing.T) {
		u := user.For(t, llmtest.Replies(llmtest.Bash("echo 42 > number"), llmtest.Finish("Noted."),
			llmtest.Bash("cat number; echo 43 > number"), llmtest.Finish("Counted."), llmtest.Bash("cat number"), llmtest.Finish("Read.")))
		saved, folder := buildExample(t, "saved"), filepath.Join(t.TempDir(), "saved")
		require.Equal(t, "FINISHED Noted.\n", runExample(u, saved, folder, "note a number"))

		u.Home = t.TempDir()
		u.Env["STEADY_HOME"] = u.Home
		removeSDKContainers(u)
		require.Equal(t, "FINISHED Counted.\n", runExample(u, saved, folder, "count on"), "in a new home")
		require.Equal(t, "FINISHED Read.\n", runExample(u, saved, folder, "read it"), "in the same home again")
		require.Contains(t, u.Model.Requests()[3].Last().Text, "42")
		require.Contains(t, u.Model.Requests()[5].Last().Text, "43")
	})

	t.Run("workflow, from another module", func(t *testing.T) {
		u := user.For(t, llmtest.Replies(llmtest.Use("list_teams", "{}"),
			llmtest.Use(event.ToolFinish, llmtest.Args{"message": "Web.", "outputs": llmtest.Args{"team": "web"}})))
		module := t.TempDir()
		require.NoError(t, os.CopyFS(module, os.DirFS(filepath.Join(testenv.Root(), "examples", "workflow"))))
		sums, err := os.ReadFile(filepath.Join(testenv.Root(), "go.sum"))
		require.NoError(t, err)
		require.NoError(t, os.WriteFile(filepath.Join(module, "go.sum"), sums, 0o644))
		goTool(t, module, "mod", "edit", fmt.Sprintf("-replace=github.com/steadyhands/steadyhands=%s", testenv.Root()))
		goTool(t, module, "build", "-mod=mod", "-ldflags=-s -w", "-o", "triage")

		require.Contains(t, runExample(u, filepath.Join(module, "triage"), "The login page is blank."), "Team: web\n")
		require.Contains(t, u.Model.Requests()[1].Last().Text, "web, billing, mobile")
	})
}
