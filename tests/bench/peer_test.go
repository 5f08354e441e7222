//go:build bench

package bench

import (
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/steadyhands/steadyhands/internal/testenv"
	"github.com/steadyhands/steadyhands/llm/llmtest"
	"github.com/steadyhands/steadyhands/tests/rig"
)

const workspaceFiles = 1000

// contender is an agent that can be set to run a course.
type contender interface {
	course(steps int, command string) *course
	// launcher readies a new workspace, and returns what launches the agent in it.
	launcher(b *testing.B, c *course) func() *rig.Process
}

type steady struct{ user *rig.User }

func newSteady(b *testing.B) steady {
	u := rig.New(b, nil)
	u.Env["STEADY_SANDBOX_IMAGE"] = testenv.DebianImage
	follow(b, u, ours(3, "echo warm %d"))
	return steady{u}
}

func (s steady) course(steps int, command string) *course { return ours(steps, command) }

func (s steady) launcher(b *testing.B, c *course) func() *rig.Process {
	u := s.user.For(b, nil)
	u.UseModel(c.Server)
	fill(b, u.Workspace, workspaceFiles)
	return func() *rig.Process { return u.Start("run", "--max-iterations", "100000", "run the commands") }
}

// codex is Codex CLI, on the host, with neither durability nor a sandbox.
type codex struct{ program, config string }

func newCodex(b *testing.B) codex {
	config, err := os.ReadFile(filepath.Join(testenv.Root(), "..", "shared", "codex-peer.toml"))
	if err != nil {
		b.Skip("needs the peer's configuration beside the checkout: ", err)
	}
	return codex{testenv.Program(b, "codex"), string(config)}
}

func (codex) course(steps int, command string) *course {
	return &course{steps: steps, end: llmtest.Say("Done."), command: func(step int) llmtest.Reply {
		return llmtest.Use("exec_command", llmtest.Args{"cmd": fmt.Sprintf(command, step)})
	}}
}

func (x codex) launcher(b *testing.B, c *course) func() *rig.Process {
	address, err := url.Parse(c.URL)
	require.NoError(b, err)
	home := b.TempDir()
	require.NoError(b, os.WriteFile(filepath.Join(home, "config.toml"), []byte(strings.ReplaceAll(x.config, "PORT", address.Port())), 0o600))
	// An empty HOME spares its login shells this machine's profile.
	u := rig.User{Workspace: b.TempDir(), Env: map[string]string{"PATH": os.Getenv("PATH"), "HOME": home, "CODEX_HOME": home, "OPENAI_API_KEY": "unused"}}
	fill(b, u.Workspace, workspaceFiles)
	return func() *rig.Process {
		return rig.Launch(b, u.Command(x.program, "exec", "--skip-git-repo-check", "run the commands"))
	}
}

func finish(b *testing.B, p *rig.Process) {
	result := p.WaitUpTo(long)
	require.Zero(b, result.Code, result.Stderr[max(len(result.Stderr)-2000, 0):])
}

func runAlone(b *testing.B, who contender, steps int, command string) (launch time.Duration, gaps []time.Duration) {
	c := who.course(steps, command).start(b)
	start := who.launcher(b, c)
	began := time.Now()
	finish(b, start())
	gaps = c.done(b)
	return c.first.Sub(began), gaps
}

// BenchmarkPeerStep is the time from a model's reply to the next request, over 500 steps.
func BenchmarkPeerStep(b *testing.B) {
	for _, load := range []struct{ name, command string }{
		{"echo", "echo step %d"},
		{"20KB", "yes 'a line of the output of step %d' | head -c 20000"},
		{"write", "echo step %[1]d > pkg000/written%[1]d.txt"},
	} {
		b.Run(load.name, func(b *testing.B) {
			_, peer := runAlone(b, newCodex(b), 500, load.command)
			_, own := runAlone(b, newSteady(b), 500, load.command)
			report(b, map[string]float64{"ours-ms": ms(median(own)), "codex-ms": ms(median(peer)), "ours/codex": ms(median(own)) / ms(median(peer))})
		})
	}
}

// BenchmarkPeerLaunch is the time from launch to the first model request, with our server up.
func BenchmarkPeerLaunch(b *testing.B) {
	launch := func(who contender) float64 {
		samples := make([]time.Duration, 9)
		for i := range samples {
			samples[i], _ = runAlone(b, who, 1, "echo step %d")
		}
		return ms(median(samples))
	}
	peer, own := launch(newCodex(b)), launch(newSteady(b))
	report(b, map[string]float64{"ours-ms": own, "codex-ms": peer, "ours/codex": own / peer})
}

// twenty runs 20 conversations of 150 steps at once. The clock starts when all have taken a step, and weigh is called
// with the launched processes while all wait for their last reply.
func twenty(b *testing.B, who contender, weigh func(launched []int)) (stepsASecond float64) {
	const conversations, steps = 20, 150
	var warm, last sync.WaitGroup
	warm.Add(conversations)
	last.Add(conversations)
	measured := make(chan struct{})
	var starts []func() *rig.Process
	for range conversations {
		c := who.course(steps+1, "echo step %d")
		c.at = func(step int) {
			switch step {
			case 1:
				warm.Done()
				warm.Wait()
			case steps + 1:
				last.Done()
				<-measured
			}
		}
		starts = append(starts, who.launcher(b, c.start(b)))
	}
	var launched []*rig.Process
	var pids []int
	for _, start := range starts {
		p := start()
		launched, pids = append(launched, p), append(pids, p.PID())
	}
	warm.Wait()
	began := time.Now()
	last.Wait()
	stepsASecond = conversations * steps / time.Since(began).Seconds()
	weigh(pids)
	close(measured)
	for _, p := range launched {
		finish(b, p)
	}
	return stepsASecond
}

// BenchmarkPeerTwenty weighs our processes in three parts: those that do the work, the process that Docker keeps for
// each container, and the 20 `steady run` that only watch.
func BenchmarkPeerTwenty(b *testing.B) {
	figures := map[string]float64{}
	note := func(name string, memory footprint) {
		figures[name+"-rss-MB"], figures[name+"-pss-MB"] = memory.rss, memory.pss
	}
	peer := twenty(b, newCodex(b), func(launched []int) { note("codex", memoryOf(launched...)) })
	s := newSteady(b)
	own := twenty(b, s, func(launched []int) {
		working := rootsOf(s.user)
		note("working", memoryOf(working...))
		note("with-docker", memoryOf(append(working, shimsOf(s.user)...)...))
		note("watching", memoryOf(launched...))
	})
	figures["ours-steps/s"], figures["codex-steps/s"], figures["steps-ours/codex"] = own, peer, own/peer
	figures["working-rss/codex"] = figures["working-rss-MB"] / figures["codex-rss-MB"]
	report(b, figures)
}
