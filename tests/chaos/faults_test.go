//go:build chaos && linux

package chaos

import (
	"context"
	"math/rand/v2"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/steadyhands/steadyhands/tests/rig"
)

// fault is one kind of harm. Faults overlap, unless they have the same target.
type fault struct {
	name string
	// cards is how many of it each shuffled deck holds.
	cards int
	// target is what it harms. Each machine has its own worker, docker, container and disk.
	target     string
	perMachine bool
	// strike returns when the harm is undone, and reports whether there was anything to harm.
	strike func(r *run, m *machine, dice *rand.Rand) bool
}

var (
	killContainer = fault{"kill a container", 24, "container", true, (*run).killContainer}

	allFaults = []fault{
		killContainer,
		{"kill a worker", 6, "worker", true, endWorker(syscall.SIGKILL, 0, time.Second)},
		{"drain a worker", 1, "worker", true, endWorker(syscall.SIGTERM, 0, time.Second)},
		{"lose a host", 1, "worker", true, endWorker(syscall.SIGKILL, 20*time.Second, 30*time.Second)},
		{"freeze a worker", 2, "worker", true, (*run).freezeWorker},
		{"kill Temporal", 2, "temporal", false, (*run).killTemporal},
		{"kill Docker", 2, "docker", true, (*run).killDocker},
		{"cut a model stream", 28, "model", false, (*run).cutStream},
		{"take S3 away", 8, "store", false, func(r *run, _ *machine, dice *rand.Rand) bool { return r.breakStore(&r.store.away, dice) }},
		{"lose S3's answers", 10, "store", false, func(r *run, _ *machine, dice *rand.Rand) bool { return r.breakStore(&r.store.mute, dice) }},
		{"fill a disk", 16, "disk", true, (*run).fillDisk},
	}
)

// stalls reports whether the fault holds conversations up until Temporal's timeouts have passed.
func (f fault) stalls() bool { return f.target == "worker" || f.target == "temporal" }

// breather spaces the faults that stall conversations by the work done between them. Without it, on a slow machine,
// they would meet nothing but each other's timeouts.
type breather struct {
	requests int
	since    time.Time
}

func (b breather) over(requests int) bool {
	return requests >= b.requests+6 || time.Since(b.since) > 20*time.Second
}

// unleash deals faults, about one a second, until enough says so. Every kind comes once before any comes again, so
// that a short run meets them all.
func (r *run) unleash(faults []fault, enough func(struck int) bool) {
	dice := rand.New(rand.NewPCG(r.seed, 0))
	var busy sync.Map
	var striking sync.WaitGroup
	var dealt atomic.Int64
	var rest breather
	defer striking.Wait()
	for deck := shuffled(faults, dice, true); r.uninterrupted.Err() == nil; deck = deck[1:] {
		if len(deck) == 0 {
			deck = shuffled(faults, dice, false)
		}
		f, m, own := deck[0], r.machines[dice.IntN(len(r.machines))], rand.New(rand.NewPCG(dice.Uint64(), 0))
		pause := between(dice, 200*time.Millisecond, 1400*time.Millisecond)
		if enough(int(dealt.Load())) {
			if striking.Wait(); enough(int(dealt.Load())) {
				return
			}
		}
		target := f.target
		if f.perMachine {
			target += " of " + m.name
		}
		if _, taken := busy.Load(target); taken || f.stalls() && !rest.over(r.model.Count()) {
			if r.faults.of(f.name) == 0 {
				deck = append(deck, f)
			}
			time.Sleep(pause / 10)
			continue
		}
		if f.stalls() {
			rest = breather{r.model.Count(), time.Now()}
		}
		busy.Store(target, true)
		dealt.Add(1)
		striking.Go(func() {
			defer busy.Delete(target)
			began := time.Now()
			if !f.strike(r, m, own) {
				dealt.Add(-1)
				return
			}
			r.faults.add(f.name)
			r.diary.Printf("%s (%s), since %s", f.name, target, began.Format("15:04:05.000"))
		})
		time.Sleep(pause)
	}
}

func shuffled(faults []fault, dice *rand.Rand, oneEach bool) (deck []fault) {
	for _, f := range faults {
		for i := 0; i == 0 || !oneEach && i < f.cards; i++ {
			deck = append(deck, f)
		}
	}
	dice.Shuffle(len(deck), func(i, j int) { deck[i], deck[j] = deck[j], deck[i] })
	return deck
}

func endWorker(signal syscall.Signal, least, most time.Duration) func(*run, *machine, *rand.Rand) bool {
	return func(_ *run, m *machine, dice *rand.Rand) bool {
		defer time.Sleep(2 * time.Second) // the next worker gets to take some work
		return m.worker.interrupt(signal, between(dice, least, most))
	}
}

// freezeWorker lasts past the heartbeat timeout, and often until the host's conversations have moved.
func (r *run) freezeWorker(m *machine, dice *rand.Rand) bool {
	if !m.worker.signal(syscall.SIGSTOP) {
		return false
	}
	time.Sleep(between(dice, 12*time.Second, 36*time.Second))
	defer time.Sleep(3 * time.Second) // it gets to act on all that it missed
	return m.worker.signal(syscall.SIGCONT)
}

func (r *run) killTemporal(_ *machine, dice *rand.Rand) bool {
	struck := r.temporal.interrupt(syscall.SIGKILL, between(dice, 0, time.Second))
	assert.True(r.t, within(rig.Patience, r.temporal.up), "Temporal did not come back")
	return struck
}

func (r *run) killDocker(m *machine, dice *rand.Rand) bool {
	struck := m.dockerd.interrupt(syscall.SIGKILL, between(dice, 0, time.Second))
	assert.True(r.t, within(rig.Patience, m.dockerIsUp), "Docker did not come back")
	return struck
}

func (r *run) killContainer(m *machine, dice *rand.Rand) bool {
	running := m.containers(false)
	ctx, cancel := context.WithTimeout(context.Background(), callTimeout)
	defer cancel()
	return len(running) > 0 && m.engine.ContainerKill(ctx, running[dice.IntN(len(running))].ID, "KILL") == nil
}

func (r *run) cutStream(*machine, *rand.Rand) bool {
	select {
	case r.cuts <- struct{}{}:
		return true
	case <-time.After(10 * time.Second):
		return false
	}
}

// breakStore counts only if a request met it.
func (r *run) breakStore(how *atomic.Bool, dice *rand.Rand) bool {
	before := r.store.dropped.Load()
	how.Store(true)
	defer how.Store(false)
	hit := within(10*time.Second, func() bool { return r.store.dropped.Load() > before })
	if dice.IntN(8) == 0 {
		time.Sleep(6 * time.Second) // longer than the AWS SDK retries by itself
	}
	time.Sleep(between(dice, 0, 500*time.Millisecond))
	return hit
}

// fillDisk takes the last byte of the home's own small file system, and whatever comes free meanwhile.
func (r *run) fillDisk(m *machine, dice *rand.Rand) (full bool) {
	filler, err := os.Create(filepath.Join(m.home, "filler"))
	if !assert.NoError(r.t, err) {
		return false
	}
	defer os.Remove(filler.Name())
	defer filler.Close()
	var size int64
	for until := time.Now().Add(between(dice, 300*time.Millisecond, 2*time.Second)); !full || time.Now().Before(until); time.Sleep(20 * time.Millisecond) {
		var disk syscall.Statfs_t
		if !assert.NoError(r.t, syscall.Statfs(m.home, &disk)) {
			return false
		}
		if free := int64(disk.Bavail) * disk.Bsize; free == 0 {
			full = true
		} else if syscall.Fallocate(int(filler.Fd()), 0, size, free) == nil {
			size += free
		}
	}
	return full
}
