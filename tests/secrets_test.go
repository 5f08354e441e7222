package tests

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steadyhands/steadyhands/event"
	"github.com/steadyhands/steadyhands/internal/testenv"
	"github.com/steadyhands/steadyhands/llm/llmtest"
	"github.com/steadyhands/steadyhands/store"
	"github.com/steadyhands/steadyhands/tests/rig"
)

const (
	// The quote makes the secret look different inside JSON, so tests search for the two ends that never do.
	secretHead, secretTail = "tok_9f8e7d6c5b", "4a3b2c1d0e_end"
	wholeSecret            = secretHead + `"` + secretTail
	providerKey            = "sk-provider-0123456789abcdef"
)

// assertNoLeak searches all that was kept, shown or sent. A workflow's history is searched as it is stored.
func assertNoLeak(t *testing.T, u *rig.User, id string, shown ...string) {
	t.Helper()
	for _, args := range [][]string{{"logs", id}, {"logs", "--json", id}, {"export", id}, {"status", "--json", id}, {"list"}} {
		shown = append(shown, u.Must(args...).Stdout)
	}
	for _, history := range u.Runs(id) {
		data, err := history.Marshal()
		require.NoError(t, err)
		shown = append(shown, string(data))
	}
	for _, request := range u.Model.Requests() {
		shown = append(shown, string(request.Body))
	}
	for _, value := range []string{secretHead, secretTail, providerKey} {
		assert.Empty(t, u.FilesHolding(value), value)
		for _, text := range shown {
			if at := strings.Index(text, value); at >= 0 {
				t.Errorf("leaked: %q", text[max(at-200, 0):at+len(value)])
			}
		}
	}
}

func TestSecretsReachCommandsAndNothingElse(t *testing.T) {
	home := rig.New(t, nil)
	home.Env["STEADY_LOG_LEVEL"] = "debug"
	home.Must("server", "start")
	home.Env["TOKEN"] = wholeSecret
	live := func(id string) string {
		live, _ := store.ReadLive(t.Context(), store.NewLocal(filepath.Join(home.Home, "store")), id)
		return live.Text
	}

	t.Run("in output, whole or split", func(t *testing.T) {
		u := home.For(t, llmtest.Replies(
			llmtest.Bash(`env; echo "length ${#TOKEN}"; export COPY="$TOKEN"; echo "$TOKEN" > /tmp/kept`),
			llmtest.Bash(`echo begun; printf %s "$TOKEN" | head -c 15; until [ -e go ]; do sleep 0.1; done; printf %s "$TOKEN" | tail -c +16; echo " $COPY" >&2`),
			llmtest.Use("str_replace_editor", llmtest.Args{"command": "view", "path": "/tmp/kept"}).And("grep", llmtest.Args{"pattern": "tok", "path": "/tmp"}),
			llmtest.Finish("Done."),
		), llmtest.Key(providerKey))
		run := u.Start("run", "--id", "output", "--secret", "TOKEN", "look around")
		rig.Until(t, "the output to stream", func() bool { return strings.Contains(live("output"), "begun") })
		midway := live("output")
		inspected, err := testenv.Docker(t).ContainerInspect(t.Context(), u.Containers()["output"])
		require.NoError(t, err)
		u.Write("go", "")
		require.Zero(t, run.Wait().Code, run.Output())

		results := u.Model.Requests()[3].Texts("tool")
		assert.Contains(t, results[0], fmt.Sprint("length ", len(wholeSecret)))
		for _, result := range results {
			assert.Contains(t, result, "<secret-hidden>")
		}
		assertNoLeak(t, u, "output", midway, run.Output(), fmt.Sprint(inspected.Config))
	})

	t.Run("typed by the user", func(t *testing.T) {
		u := home.For(t, llmtest.Replies(llmtest.Bash("touch m"), llmtest.Finish("One."), llmtest.Finish("Two.")), llmtest.Key(providerKey))
		first := u.Expect(4, "run", "--id", "typed", "--secret", "TOKEN", "--confirm", "always", "--input", "login="+wholeSecret, "use "+wholeSecret)
		u.Must("reject", "typed", "--reason", "not with "+wholeSecret)
		u.Await("typed", event.Finished)
		assertNoLeak(t, u, "typed", first.Stderr)
		u.Must("send", "typed", "again "+wholeSecret+" and "+providerKey)
		assert.Equal(t, "Two.\n", u.Must("wait", "typed").Stdout)
		assert.Equal(t, "again <secret-hidden> and <secret-hidden>", u.Model.Requests()[2].Last().Text)
		assertNoLeak(t, u, "typed")
	})

	t.Run("worked out by the model", func(t *testing.T) {
		telling := llmtest.Bash("echo " + strings.Repeat("x", 120) + " '" + wholeSecret + "' > told")
		telling.Text, telling.Reasoning = "It is "+wholeSecret, "So "+wholeSecret
		u := home.For(t, llmtest.Replies(
			llmtest.Reply{Text: "It begins with " + secretHead, Stall: true},
		), llmtest.Key(providerKey))
		u.Must("run", "--detach", "--id", "begun", "--secret", "TOKEN", "guess")
		rig.Until(t, "the text to stream", func() bool { return live("begun") != "" })
		assert.NotContains(t, live("begun"), secretHead)
		u.Must("stop", "begun")
		u.Await("begun", event.Stopped)

		u = home.For(t, llmtest.Replies(telling,
			llmtest.Use("task_tracker", llmtest.Args{"command": "plan", "task_list": []event.Task{{Title: "use " + wholeSecret, Status: "done"}}}),
			llmtest.Use("finish", llmtest.Args{"message": "It was " + wholeSecret, "outputs": llmtest.Args{"token": wholeSecret}}),
		), llmtest.Key(providerKey))
		u.Write("schema.json", `{"type": "object"}`)
		result := u.Must("run", "--id", "guessed", "--secret", "TOKEN", "--output-schema", "schema.json", "guess")
		assert.JSONEq(t, `{"token": "<secret-hidden>"}`, result.Stdout)
		assert.Contains(t, u.Model.Requests()[1].Last().Text, "did not run")
		assert.NoFileExists(t, filepath.Join(u.Workspace, "told"))
		assertNoLeak(t, u, "guessed", result.Stderr)
	})

	t.Run("repeated in a provider's error", func(t *testing.T) {
		u := home.For(t, llmtest.Sequence(llmtest.Fail(503, "No capacity for "+providerKey), llmtest.Fail(401, "Revoked: "+providerKey)), llmtest.Key(providerKey))
		result := u.Expect(1, "run", "--id", "refused", "work")
		assert.Contains(t, result.Stderr, "Revoked")
		assertNoLeak(t, u, "refused", result.Stderr)
	})
}
