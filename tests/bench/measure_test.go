//go:build bench

// Package bench times the built programs against an instant scripted model, beside Temporal's floor and a peer
// from the same run. docs/performance.md has the method and the figures.
package bench

import (
	"bytes"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/steadyhands/steadyhands/llm/llmtest"
	"github.com/steadyhands/steadyhands/tests/rig"
)

const long = time.Hour

func ms(d time.Duration) float64 { return float64(d) / float64(time.Millisecond) }

func percentile(samples []time.Duration, p int) time.Duration {
	return slices.Sorted(slices.Values(samples))[(len(samples)-1)*p/100]
}

func median(samples []time.Duration) time.Duration { return percentile(samples, 50) }

// medianOf times something several times.
func medianOf(times int, work func()) time.Duration {
	samples := make([]time.Duration, times)
	for i := range samples {
		began := time.Now()
		work()
		samples[i] = time.Since(began)
	}
	return median(samples)
}

// report adds figures to a benchmark's line, in place of the time of the whole run, which says nothing.
func report(b *testing.B, figures map[string]float64) {
	b.ReportMetric(0, "ns/op")
	for unit, value := range figures {
		b.ReportMetric(value, unit)
	}
}

// course is the model of one conversation. It asks for a number of commands, and notes the time from each reply
// to the next request.
type course struct {
	*llmtest.Server
	steps   int
	command func(step int) llmtest.Reply
	end     llmtest.Reply
	think   time.Duration
	// at is called before the reply to a step, outside the timing.
	at func(step int)

	mu             sync.Mutex
	taken          int
	first, replied time.Time
	gaps           []time.Duration
}

func (c *course) start(b *testing.B) *course {
	c.Server = llmtest.New(b, c.answer, llmtest.Fast())
	return c
}

func (c *course) answer(request llmtest.Request) llmtest.Reply {
	arrived := time.Now()
	c.mu.Lock()
	defer c.mu.Unlock()
	if !bytes.Contains(request.Body, []byte(`"tools":[{`)) {
		c.replied = time.Time{}
		return llmtest.Say("So far, numbered commands have been run. Go on.")
	}
	if c.taken == 0 {
		c.first = arrived
	} else if !c.replied.IsZero() {
		c.gaps = append(c.gaps, arrived.Sub(c.replied))
	}
	if c.at != nil {
		c.at(c.taken)
	}
	time.Sleep(c.think)
	reply := c.end
	if c.taken < c.steps {
		reply = c.command(c.taken)
	}
	c.taken, c.replied = c.taken+1, time.Now()
	return reply
}

// done checks that the course was run to its end, and returns its gaps.
func (c *course) done(b *testing.B) []time.Duration {
	c.mu.Lock()
	defer c.mu.Unlock()
	require.Equal(b, c.steps+1, c.taken, "requests answered")
	return c.gaps
}

// ours returns a course for Steadyhands. In command, %[1]d stands for the step.
func ours(steps int, command string) *course {
	return &course{steps: steps, end: llmtest.Finish("Done."), command: func(step int) llmtest.Reply {
		return llmtest.Bash(fmt.Sprintf(command, step))
	}}
}

// fill puts small source files in a folder, a hundred to a sub-folder.
func fill(b *testing.B, dir string, files int) {
	for i := range files {
		path := filepath.Join(dir, fmt.Sprintf("pkg%03d", i/100), fmt.Sprintf("file%05d.go", i))
		require.NoError(b, os.MkdirAll(filepath.Dir(path), 0o755))
		require.NoError(b, os.WriteFile(path, bytes.Repeat(fmt.Appendf(nil, "func work%d() int { return %d }\n", i, i*7), 30), 0o644))
	}
}

// follow runs a course to its end in a conversation.
func follow(b *testing.B, u *rig.User, c *course, flags ...string) []time.Duration {
	u.UseModel(c.start(b).Server)
	result := u.Start(append([]string{"run", "--max-iterations", strconv.Itoa(c.steps + 1), "run the commands"}, flags...)...).WaitUpTo(long)
	require.Zero(b, result.Code, result.Stderr[max(len(result.Stderr)-2000, 0):])
	return c.done(b)
}

// process is what Linux tells of one.
type process struct {
	parent  int
	command string
	cpu     time.Duration
}

func processes() map[int]process {
	all := map[int]process{}
	paths, _ := filepath.Glob("/proc/[0-9]*")
	for _, path := range paths {
		stat, err := os.ReadFile(path + "/stat")
		if err != nil {
			continue
		}
		fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))
		number := func(text string) int { n, _ := strconv.Atoi(text); return n }
		command, _ := os.ReadFile(path + "/cmdline")
		all[number(filepath.Base(path))] = process{
			parent: number(fields[1]), command: string(command), cpu: time.Duration(number(fields[11])+number(fields[12])) * 10 * time.Millisecond,
		}
	}
	return all
}

// footprint is memory in MB. RSS counts a shared page once for each process, PSS once in all.
type footprint struct{ rss, pss, heap float64 }

// memoryOf adds up some processes and all their descendants.
func memoryOf(roots ...int) (total footprint) {
	all := processes()
	for pid := range all {
		ancestor := pid
		for ancestor > 1 && !slices.Contains(roots, ancestor) {
			ancestor = all[ancestor].parent
		}
		rollup, err := os.ReadFile(fmt.Sprintf("/proc/%d/smaps_rollup", pid))
		if ancestor <= 1 || err != nil {
			continue
		}
		for line := range strings.Lines(string(rollup)) {
			var name string
			var kilobytes float64
			_, _ = fmt.Sscan(line, &name, &kilobytes)
			if sum := map[string]*float64{"Rss:": &total.rss, "Pss:": &total.pss, "Anonymous:": &total.heap}[name]; sum != nil {
				*sum += kilobytes / 1024
			}
		}
	}
	return total
}

// shimsOf returns the engine's process for each of a user's containers.
func shimsOf(u *rig.User) (shims []int) {
	containers := slices.Collect(maps.Values(u.Containers()))
	for pid, p := range processes() {
		if slices.ContainsFunc(containers, func(id string) bool { return strings.Contains(p.command, id) }) {
			shims = append(shims, pid)
		}
	}
	return shims
}

// rootsOf returns a user's supervisor and runners.
func rootsOf(u *rig.User) []int {
	server, shims, all := u.Server().PID, shimsOf(u), processes()
	roots := []int{all[server].parent}
	for pid, p := range all {
		if slices.Contains(shims, p.parent) {
			roots = append(roots, pid)
		}
	}
	return roots
}
