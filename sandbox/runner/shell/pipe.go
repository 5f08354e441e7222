package shell

import (
	"errors"
	"io"
	"os"
	"sync"
	"syscall"
)

// pipeCapacity is the most that a pipe can hold unread.
const pipeCapacity = 1 << 20

var chunks = sync.Pool{New: func() any { return new([32 << 10]byte) }}

// drain copies from a pipe that processes may hold open for ever, and can be cut off at an exact point.
type drain struct {
	pipe *os.File
	raw  syscall.RawConn
	mu   sync.Mutex
	sink io.Writer
	// ended is closed when the pipe has no writer left.
	ended chan struct{}
}

// newDrain takes a pipe that does not block.
func newDrain(pipe *os.File, sink io.Writer) *drain {
	raw, _ := pipe.SyscallConn() // fails only for a nil file
	return &drain{pipe: pipe, raw: raw, sink: sink, ended: make(chan struct{})}
}

// run copies to the pipe's end, and closes it.
func (d *drain) run() {
	defer d.pipe.Close()
	defer close(d.ended)
	for n := 1; n > 0; {
		n = 0
		_ = d.raw.Read(func(fd uintptr) bool { // a closed pipe leaves n at 0
			copied, err := d.copyChunk(fd)
			n = copied
			return !errors.Is(err, syscall.EAGAIN)
		})
	}
}

func (d *drain) copyChunk(fd uintptr) (int, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	chunk := chunks.Get().(*[32 << 10]byte)
	defer chunks.Put(chunk)
	n, err := syscall.Read(int(fd), chunk[:])
	if n > 0 {
		_, _ = d.sink.Write(chunk[:n]) // the sinks are buffers
	}
	return n, err
}

// cut copies what the pipe holds now. What comes later is read and thrown away, so that its writers live on.
func (d *drain) cut() {
	_ = d.raw.Control(func(fd uintptr) { // a closed pipe has been read to its end
		for total, n := 0, 1; n > 0 && total < pipeCapacity; total += n {
			n, _ = d.copyChunk(fd)
		}
	})
	d.mu.Lock()
	defer d.mu.Unlock()
	d.sink = io.Discard
}
