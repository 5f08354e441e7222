package tests

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/steadyhands/steadyhands/event"
	"github.com/steadyhands/steadyhands/llm/llmtest"
	"github.com/steadyhands/steadyhands/tests/rig"
)

func TestATaskRunsToItsEnd(t *testing.T) {
	u := rig.New(t, llmtest.Replies(llmtest.Bash("echo hello > greeting; cat greeting"), llmtest.Finish("Greeted.")))

	result := u.Must("run", "--id", "greet", "write a greeting")

	require.Equal(t, "Greeted.\n", result.Stdout)
	require.Equal(t, "hello\n", u.Read("greeting"))
	require.Contains(t, u.Model.Requests()[1].Last().Text, "hello")
	status := u.Status("greet")
	require.Equal(t, event.Finished, status.State)
	require.Equal(t, 2, status.Iteration)
	require.Empty(t, u.Containers())
}
