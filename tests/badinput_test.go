package tests

import (
	"fmt"
	"maps"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/steadyhands/steadyhands/internal/testenv"
	"github.com/steadyhands/steadyhands/llm/llmtest"
	"github.com/steadyhands/steadyhands/tests/rig"
)

func TestBadInputNamesCauseAndNextStepAndLeavesNothingRunning(t *testing.T) {
	nowhere := fmt.Sprintf("127.0.0.1:%d", testenv.FreePort(t))
	for name, c := range map[string]struct {
		env        map[string]string
		args, says []string
	}{
		"no key": {env: map[string]string{"STEADY_LLM_BASE_URL": "", "STEADY_LLM_MODEL": "", "STEADY_LLM_API": ""},
			args: []string{"run", "x"}, says: []string{"no model key", "set ANTHROPIC_API_KEY"}},
		"no Docker": {env: map[string]string{"DOCKER_HOST": "unix://" + filepath.Join(t.TempDir(), "none")},
			args: []string{"run", "x"}, says: []string{"Docker", "--sandbox local"}},
		// The registry is a closed port of this machine.
		"a missing image":     {args: []string{"run", "--image", nowhere + "/missing:1", "x"}, says: []string{"/missing:1", "--image"}},
		"a missing workspace": {args: []string{"run", "--workspace", "nowhere", "x"}, says: []string{"nowhere", "does not exist", "name another"}},
		"an unreachable Temporal": {env: map[string]string{"TEMPORAL_ADDRESS": nowhere},
			args: []string{"run", "x"}, says: []string{nowhere, "TEMPORAL_ADDRESS"}},
		"a corrupt trajectory":   {args: []string{"replay", "cut.json"}, says: []string{"cut.json: line 1", "export the trajectory again"}},
		"a misspelt setting":     {env: map[string]string{"STEADY_LLM_MODELL": "x"}, args: []string{"run", "x"}, says: []string{"STEADY_LLM_MODELL", "did you mean STEADY_LLM_MODEL?"}},
		"a missing secret":       {args: []string{"run", "--secret", "TOKEN", "x"}, says: []string{"TOKEN", "export"}},
		"a budget with no price": {args: []string{"run", "--max-budget", "1", "x"}, says: []string{"price of scripted", "input_price"}},
	} {
		t.Run(name, func(t *testing.T) {
			u := rig.New(t, llmtest.Replies())
			maps.Copy(u.Env, c.env)
			u.Write("cut.json", `[{"action": "run", "args": {"command": "touch ran"}}, {"action":`)

			result := u.Run(c.args...)

			assert.Contains(t, []int{1, 2}, result.Code)
			for _, words := range c.says {
				assert.Contains(t, result.Stderr, words)
			}
			assert.Empty(t, result.Stdout)
			assert.Zero(t, u.Model.Count())
			assert.Empty(t, u.Containers())
			assert.True(t, u.ServerIsDown(), "the server was left running")
			assert.NoFileExists(t, filepath.Join(u.Workspace, "ran"))
		})
	}
}

func TestATakenIDIsRefused(t *testing.T) {
	u := rig.New(t, llmtest.Replies(llmtest.Finish("The first answer.")))
	u.Must("run", "--id", "one", "the first task")
	u.Must("server", "stop")

	result := u.Run("run", "--id", "one", "the second task")

	assert.Contains(t, []int{1, 2}, result.Code)
	assert.Contains(t, result.Stderr, `"one" is taken; choose another`)
	assert.Empty(t, result.Stdout)
	assert.True(t, u.ServerIsDown())
	assert.Equal(t, 1, u.Model.Count())
	assert.Equal(t, "the first task", u.Status("one").Task)
}
