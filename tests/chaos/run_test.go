//go:build chaos && linux

package chaos

import (
	"context"
	"encoding/json"
	"fmt"
	"log"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steadyhands/steadyhands/internal/testenv"
	"github.com/steadyhands/steadyhands/llm/llmtest"
	"github.com/steadyhands/steadyhands/tests/chaos/audit"
	"github.com/steadyhands/steadyhands/tests/rig"
)

// timeToFinish is how long conversations get once the faults have ceased.
const timeToFinish = 6 * time.Minute

// fleet is the services that outlast a run.
type fleet struct {
	dir      string
	temporal *temporalServer
	store    *storeLink
	machines []*machine
	// uninterrupted ends with Ctrl-C, after which daemons, containers and mounts are still cleared away.
	uninterrupted context.Context
}

// run is a stream of conversations on one build of the worker, under faults.
type run struct {
	*fleet
	t     *testing.T
	name  string
	seed  uint64
	model *llmtest.Server
	diary *log.Logger
	// cuts hands a cut to the next stream.
	cuts chan struct{}
	// calm is set once the faults have ceased.
	calm            atomic.Bool
	conversations   sync.Map
	faults, signals tally
}

type tally struct {
	sync.Mutex
	counts map[string]int
}

func (t *tally) add(name string) {
	t.Lock()
	defer t.Unlock()
	if t.counts == nil {
		t.counts = map[string]int{}
	}
	t.counts[name]++
}

func (t *tally) of(name string) int {
	t.Lock()
	defer t.Unlock()
	return t.counts[name]
}

func table(counts map[string]int) (text string) {
	for _, name := range slices.Sorted(maps.Keys(counts)) {
		text += fmt.Sprintf("\n%7d  %s", counts[name], name)
	}
	return text
}

func (f *fleet) newRun(t *testing.T, name, worker string, seed uint64) *run {
	r := &run{fleet: f, t: t, name: name, seed: seed, cuts: make(chan struct{})}
	diary, err := os.Create(filepath.Join(f.dir, name+"-faults.log"))
	require.NoError(t, err)
	t.Cleanup(func() { _ = diary.Close() })
	r.diary = log.New(diary, "", log.Ltime|log.Lmicroseconds)
	r.model = llmtest.New(t, r.answer, llmtest.Forget())
	env := slices.Concat(f.store.Environ(), r.model.Environ(), []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + os.Getenv("HOME"), "TEMPORAL_ADDRESS=" + f.temporal.address, "TEMPORAL_DISABLE_CONFIG_FILE=true",
		"STEADY_STORE_ENDPOINT=" + f.store.url, "STEADY_SANDBOX_IMAGE=" + testenv.BusyboxImage, "STEADY_SANDBOX_NETWORK=none",
		"STEADY_WORKER_WORKSPACE_ROOTS=" + f.dir, "STEADY_WORKER_MOUNT_ROOTS=" + f.dir, "STEADY_WORKER_HOST_TIMEOUT=3s",
	})
	for _, m := range f.machines {
		m.startWorker(t, worker, env)
	}
	return r
}

// perform keeps some conversations going for as long as harm lasts, lets them finish, and gathers the evidence.
func (r *run) perform(atOnce int, harm func()) audit.Evidence {
	ctx, giveUp := context.WithCancel(r.uninterrupted)
	var people sync.WaitGroup
	defer people.Wait()
	defer giveUp()
	var started atomic.Uint64
	for range atOnce {
		people.Go(func() {
			for ctx.Err() == nil && !r.calm.Load() && assert.NoError(r.t, r.converse(ctx, started.Add(1))) {
			}
		})
	}
	rig.Until(r.t, "the first command", func() bool { return len(r.witnessed("*")) > 0 })
	harm()
	r.calm.Store(true)
	defer time.AfterFunc(timeToFinish, giveUp).Stop()
	people.Wait()
	require.NoError(r.t, r.uninterrupted.Err())
	return r.gather()
}

// converse sees one conversation through. One in four works in place, and so cannot move.
func (r *run) converse(ctx context.Context, number uint64) error {
	dice := rand.New(rand.NewPCG(r.seed, number))
	c := &conversation{seed: dice.Uint64(), steps: 5 + dice.IntN(8)}
	c.ID = fmt.Sprintf("%s-%d", r.name, number)
	c.witness = filepath.Join(r.dir, "witness", r.name, c.ID)
	if number%4 == 0 {
		c.folder = filepath.Join(r.dir, "folders", c.ID)
		if err := os.MkdirAll(c.folder, 0o755); err != nil {
			return err
		}
	}
	if err := os.MkdirAll(c.witness, 0o755); err != nil {
		return err
	}
	r.conversations.Store(c.ID, c)
	return (&person{conversation: c, run: r, dice: dice}).attend(ctx)
}

func (r *run) witnessed(id string) []string {
	return linesOf(filepath.Join(r.dir, "witness", r.name, id, "*"))
}

func linesOf(pattern string) (lines []string) {
	paths, _ := filepath.Glob(pattern)
	for _, path := range paths {
		text, _ := os.ReadFile(path) // what cannot be read shows as lines that are missing
		lines = append(lines, strings.FieldsFunc(string(text), func(c rune) bool { return c == '\n' })...)
	}
	return lines
}

func (r *run) gather() (evidence audit.Evidence) {
	within(time.Minute, func() bool {
		evidence.Containers = nil
		for _, m := range r.machines {
			require.True(r.t, within(rig.Patience, m.dockerIsUp))
			for _, left := range m.containers(true) {
				evidence.Containers = append(evidence.Containers, fmt.Sprint(m.name, " has ", left.Names, ", ", left.Status))
			}
		}
		return len(evidence.Containers) == 0
	})
	evidence.Refusals = r.model.Refusals()
	for _, value := range r.conversations.Range {
		if c := value.(*conversation); !c.Delegate {
			evidence.Conversations = append(evidence.Conversations, r.observe(c, c.ID)...)
		}
	}
	kept, err := json.Marshal(evidence)
	require.NoError(r.t, err)
	require.NoError(r.t, os.WriteFile(filepath.Join(r.dir, r.name+"-evidence.json"), kept, 0o644))
	return evidence
}

// observe returns what is known of a conversation that is stored under id, and of the delegates that its log names.
func (r *run) observe(c *conversation, id string) []*audit.Conversation {
	c.mu.Lock()
	seen := c.Conversation
	c.mu.Unlock()
	seen.Closed, seen.Files, seen.Witness = r.temporal.runStatus(id).String(), r.store.messagesOf(r.t, id), r.witnessed(c.ID)
	if !c.Delegate {
		seen.Workspace = linesOf(filepath.Join(r.workspaceOf(c, seen.Files), "lines"))
	}
	all, tasks := []*audit.Conversation{&seen}, map[int]string{}
	for _, file := range seen.Files {
		var e struct {
			Text  string
			Reply struct {
				Actions []struct {
					ID   int
					Args struct{ Task string }
				}
			}
			Result struct {
				Action   int
				Delegate string
			}
		}
		_ = json.Unmarshal(file.JSON, &e) // the audit reports what cannot be read
		for _, action := range e.Reply.Actions {
			tasks[action.ID] = action.Args.Task
		}
		if e.Result.Delegate != "" {
			delegate, _ := r.conversations.Load(taskPattern.FindStringSubmatch(tasks[e.Result.Action])[1])
			observed := r.observe(delegate.(*conversation), e.Result.Delegate)
			observed[0].Result = e.Text
			all = append(all, observed...)
		}
	}
	return all
}

// workspaceOf returns a conversation's own folder, or its copy on the host that the log names last.
func (r *run) workspaceOf(c *conversation, files []audit.File) string {
	for _, file := range slices.Backward(files) {
		for _, m := range r.machines {
			if id := linesOf(filepath.Join(m.home, "host-id")); c.folder == "" && strings.Contains(string(file.JSON), `"host":"`+id[0]+`"`) {
				return filepath.Join(m.home, "workspaces", c.ID)
			}
		}
	}
	return c.folder
}
