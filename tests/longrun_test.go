package tests

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steadyhands/steadyhands/event"
	"github.com/steadyhands/steadyhands/llm/llmtest"
	"github.com/steadyhands/steadyhands/tests/rig"
)

// bulkyStep prints about size bytes that no other step prints.
func bulkyStep(step, size int) llmtest.Reply {
	return llmtest.Bash(fmt.Sprintf("echo start of %d; seq %d 999999 | head -c %d; echo; echo end of %d", step, 100000+step, size, step))
}

func TestAThousandStepsKeepHistorySmall(t *testing.T) {
	const steps, takeover = 1000, 900
	reached := make(chan struct{})
	var stalled atomic.Bool
	u := rig.New(t, func(r llmtest.Request) llmtest.Reply {
		switch {
		case !bytes.Contains(r.Body, []byte(`"tools"`)):
			return llmtest.Say("Many numbers were printed.")
		case r.Step == takeover && !stalled.Swap(true):
			close(reached)
			return llmtest.Reply{Stall: true}
		case r.Step == steps:
			return llmtest.Finish("All printed.")
		}
		return bulkyStep(r.Step, 20_000)
	}, llmtest.Fast())
	u.Env["STEADY_LLM_MAX_INPUT_TOKENS"] = "64000"
	u.Must("run", "--detach", "--id", "long", "--max-iterations", "2000", "print numbers")
	select {
	case <-reached:
	case <-time.After(4 * rig.Patience):
		t.Fatalf("it has not reached step %d: %+v", takeover, u.Status("long"))
	}

	// The worker that takes over must get by without the early events, which its view has long left behind.
	early, err := filepath.Glob(filepath.Join(u.Home, "store", "conversations", "long", "messages", "0[1-9]*"))
	require.NoError(t, err)
	require.Len(t, early, 900)
	for _, path := range early {
		require.NoError(t, os.WriteFile(path, []byte("not to be read"), 0o600))
	}
	u.KillServer()

	assert.Equal(t, steps+1, u.Await("long", event.Finished).Iteration)
	runs, size := u.Runs("long"), 0
	for _, history := range runs {
		size += history.Size()
	}
	t.Logf("%d bytes of history a step, in %d runs", size/steps, len(runs))
	assert.Greater(t, len(runs), 1, "it has not continued as new")
	assert.Less(t, size/steps, 5000)
}
