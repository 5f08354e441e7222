package tests

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/steadyhands/steadyhands/event"
	"github.com/steadyhands/steadyhands/llm/llmtest"
	"github.com/steadyhands/steadyhands/tests/rig"
)

func TestWorkInHandIsInterrupted(t *testing.T) {
	home := rig.New(t, nil)

	for id, end := range map[string]func(u *rig.User){
		"stop":      func(u *rig.User) { u.Must("stop", "stop") },
		"cancel":    func(u *rig.User) { u.Workflow("cancel", "cancel") },
		"terminate": func(u *rig.User) { u.Workflow("terminate", "terminate") },
	} {
		t.Run(id+" during a long command", func(t *testing.T) {
			long := llmtest.Use("execute_bash", llmtest.Args{"command": "echo ran >> begun; sleep 900; echo ran > ended", "wait": 1000})
			u := home.For(t, llmtest.Replies(long, llmtest.Finish("Done.")))
			u.Kickoff(id)
			u.AwaitCreated("begun")

			end(u)

			u.Await(id, event.Stopped)
			rig.Until(t, "the container to go", func() bool { return u.Containers()[id] == "" })
			u.Must("resume", id)
			u.Must("wait", id)
			require.Equal(t, "ran\n", u.Read("begun")+u.Read("ended"))
			require.Contains(t, u.LastPrompt().Texts("tool")[0], "may have run")
		})
	}
	t.Run("stop during a model call", func(t *testing.T) {
		u := home.For(t, llmtest.Sequence(llmtest.Reply{Text: "Let me", Stall: true}, llmtest.Finish("Done.")))
		u.Kickoff("thinking")
		u.AwaitAsked(1)
		u.Must("stop", "thinking")
		require.Equal(t, []event.State{event.Running, event.Stopped}, u.Journey("thinking"))
		require.Equal(t, 1, u.Model.Count())
		u.Must("resume", "thinking")
		u.Must("wait", "thinking")
		require.False(t, u.LastPrompt().Contains("Let me"))
	})
}
