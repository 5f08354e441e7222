//go:build bench

package bench

import (
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/log"

	"github.com/steadyhands/steadyhands/client"
	"github.com/steadyhands/steadyhands/config"
	"github.com/steadyhands/steadyhands/event"
	"github.com/steadyhands/steadyhands/llm/llmtest"
	"github.com/steadyhands/steadyhands/store"
	"github.com/steadyhands/steadyhands/tests/rig"
)

var quiet = log.NewStructuredLogger(slog.New(slog.DiscardHandler))

// temporalEnv is what `steady env` exports.
func temporalEnv(u *rig.User) map[string]string {
	env := map[string]string{"TEMPORAL_DISABLE_CONFIG_FILE": "true"}
	for _, export := range regexp.MustCompile(`export (\w+)='?([^'\n]*)`).FindAllStringSubmatch(u.Must("env").Stdout, -1) {
		env[export[1]] = export[2]
	}
	return env
}

// connect returns a client of the user's background server, whose conversations use the user's model.
func connect(b *testing.B, u *rig.User) *client.Client {
	cfg := &config.Config{Env: temporalEnv(u)}
	options, err := client.Outside(cfg)
	require.NoError(b, err)
	connection, err := client.Dial(b.Context(), options)
	require.NoError(b, err)
	b.Cleanup(connection.Close)
	return &client.Client{Temporal: connection, Store: store.NewLocal(filepath.Join(u.Home, "store")), TaskQueue: "steady"}
}

// appeared returns when a file of the workspace was first seen.
func appeared(b *testing.B, u *rig.User, name string) time.Time {
	for deadline := time.Now().Add(rig.Patience); time.Now().Before(deadline); time.Sleep(200 * time.Microsecond) {
		if _, err := os.Stat(filepath.Join(u.Workspace, name)); err == nil {
			return time.Now()
		}
	}
	b.Fatal("gave up waiting for ", name)
	return time.Time{}
}

// recovery is the median time from kill, which comes during a model call, to the model's next request.
func recovery(b *testing.B, u *rig.User, times int, prepare func(), kill func()) time.Duration {
	asked := make(chan time.Time, 100)
	u.UseModel(llmtest.New(b, func(llmtest.Request) llmtest.Reply {
		asked <- time.Now()
		return llmtest.Reply{Text: "Thinking", Stall: true}
	}))
	prepare()
	samples := make([]time.Duration, times)
	for i := range samples {
		id := fmt.Sprint("killed", i)
		u.Must("run", "--id", id, "--detach", "think for long")
		<-asked
		time.Sleep(2 * time.Second)
		killed := time.Now()
		kill()
		samples[i] = (<-asked).Sub(killed)
		u.Must("stop", id)
	}
	return median(samples)
}

// BenchmarkRecovery is the time from kill -9 to the conversation moving again.
func BenchmarkRecovery(b *testing.B) {
	u := rig.New(b, nil)
	inside := recovery(b, u, 5, func() {}, u.KillServer)
	u = rig.New(b, nil)
	u.GoOutside(rig.OutsideTemporal(b))
	var worker *rig.Process
	start := func() { worker = u.StartWorker(nil) }
	outside := recovery(b, u, 3, start, func() { worker.Kill(); start() })
	report(b, map[string]float64{"embedded-s": inside.Seconds(), "stock-s": outside.Seconds()})
}

var taskNumber = regexp.MustCompile(`task number (\d+)\.`)

// BenchmarkTwoHundredActive runs 200 conversations at once, each in its own container, with a model that takes 2 s.
// The steps that count are those after every container has started.
func BenchmarkTwoHundredActive(b *testing.B) {
	const conversations, steps = 200, 15
	var mu sync.Mutex
	var gaps []time.Duration
	var warm, last sync.WaitGroup
	warm.Add(conversations)
	last.Add(conversations)
	measured := make(chan struct{})
	replied := map[string]time.Time{}
	u := rig.New(b, func(request llmtest.Request) llmtest.Reply {
		task := string(taskNumber.FindSubmatch(request.Body)[1])
		mu.Lock()
		if request.Step > 1 {
			gaps = append(gaps, time.Since(replied[task]))
		}
		mu.Unlock()
		think := 2 * time.Second
		if request.Step == 1 {
			warm.Done()
			warm.Wait()
			var number time.Duration
			_, _ = fmt.Sscan(task, (*int64)(&number))
			think += 2 * time.Second * number / conversations // they are out of step with each other, as real ones are
		}
		time.Sleep(think)
		mu.Lock()
		defer mu.Unlock()
		if replied[task] = time.Now(); request.Step > steps {
			last.Done()
			end := llmtest.Finish("Done.")
			end.Hold = measured
			return end
		}
		return llmtest.Bash(fmt.Sprint("echo step ", request.Step))
	}, llmtest.Fast())
	steady := connect(b, u)
	for i := range conversations {
		require.NoError(b, steady.Start(b.Context(), fmt.Sprint("active", i), fmt.Sprintf("Do task number %d.", i), event.Settings{}))
	}
	warm.Wait()
	server := u.Server().PID
	before := processes()[server].cpu
	last.Wait()
	cpu, memory := processes()[server].cpu-before, memoryOf(append(rootsOf(u), shimsOf(u)...)...)
	close(measured)
	for i := range conversations {
		status, err := steady.Wait(b.Context(), fmt.Sprint("active", i), client.Ended)
		require.NoError(b, err)
		require.Equal(b, event.Finished, status.State, status.Reason)
	}
	report(b, map[string]float64{
		"p50-ms": ms(median(gaps)), "p95-ms": ms(percentile(gaps, 95)), "server-cpu-ms/step": ms(cpu) / float64(len(gaps)),
		"all-pss-MB": memory.pss, "server-pss-MB": memoryOf(server).pss,
	})
}

const parkedConversations = 2000

// park starts conversations that ask a question, and returns when they have waited long enough to come to rest.
func park(b *testing.B, steady *client.Client, from, to int) {
	for i := from; i < to; i++ {
		id := fmt.Sprint("parked", i)
		require.NoError(b, steady.Start(b.Context(), id, "ask me something", event.Settings{Headless: new(false)}))
		if i%20 == 19 {
			_, err := steady.Wait(b.Context(), id, client.Settled)
			require.NoError(b, err)
		}
	}
	rig.Until(b, "all to park", func() bool {
		all, err := steady.List(b.Context())
		require.NoError(b, err)
		return len(all) == to && !slices.ContainsFunc(all, func(s event.Status) bool { return s.State != event.AwaitingInput })
	})
	time.Sleep(30 * time.Second)
}

// BenchmarkTwoThousandParked measures the server and worker at rest. It also times `steady list` when there are 1,000.
func BenchmarkTwoThousandParked(b *testing.B) {
	u := rig.New(b, llmtest.Replies(llmtest.Say("Which file do you mean?")), llmtest.Fast())
	steady, server := connect(b, u), u.Server().PID
	park(b, steady, 0, 1)
	before := memoryOf(server).heap
	park(b, steady, 1, 1000)
	list := medianOf(5, func() { u.Must("list") })
	park(b, steady, 1000, parkedConversations)
	const rest = 30 * time.Second
	time.Sleep(rest)
	idle := processes()[server].cpu
	time.Sleep(rest)
	report(b, map[string]float64{
		"cpu-%": 100 * float64(processes()[server].cpu-idle) / float64(rest), "containers": float64(len(u.Containers())),
		"KB-each": (memoryOf(server).heap - before) * 1024 / parkedConversations, "list-1000-ms": ms(list),
	})
}
