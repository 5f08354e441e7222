package checkpoint_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/steadyhands/steadyhands/store"
)

func BenchmarkWorkspaceOf50000(b *testing.B) {
	w := newWorkspace(b)
	for i := range 50_000 {
		w.write(fmt.Sprintf("%d/%d/%d.go", i/1000, i/50, i), strings.Repeat(fmt.Sprintln("line of file", i), 50))
	}
	b.Run("first snapshot", func(b *testing.B) {
		for b.Loop() {
			fresh := track(b, store.NewLocal(b.TempDir()), w.dir)
			fresh.snapshot(1)
			fresh.close()
		}
	})
	mark := 1
	w.snapshot(mark)
	edit := func() {
		mark++
		w.write(fmt.Sprintf("0/0/%d.go", mark%50), fmt.Sprint(mark))
		w.snapshot(mark)
	}
	run := func(name string, step func()) {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				step()
			}
		})
	}
	run("no change", func() { w.snapshot(mark) })
	run("one change", edit)
	for mark < 2000 {
		edit()
	}
	run("reopen after 2000 snapshots", func() {
		w.reopen()
		w.snapshot(mark)
	})
	run("diff of a step after 2000 snapshots", func() { w.diff(mark-1, mark) })
}
