package sandbox

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	"github.com/steadyhands/steadyhands/sandbox/runner/wire"
)

const (
	helloEvery   = time.Second
	helloTimeout = 30 * time.Second
)

var (
	errLost     = errors.New("the connection to the sandbox was lost")
	errDetached = errors.New("the sandbox was stopped, or the worker is shutting down")
)

// link carries concurrent requests over one stream to a runner.
type link struct {
	stream io.ReadWriteCloser
	// censuses are those of the sandbox's record.
	censuses []census
	// Other workers may read the same replies, so ids start at random.
	lastID  atomic.Uint64
	greeted atomic.Bool
	// stopping is set when the stream's end is wanted, and no reason to start the sandbox again.
	stopping atomic.Bool
	writing  sync.Mutex
	waiting  sync.Map // of *waiter, by id

	ended context.Context
	close context.CancelCauseFunc
}

type waiter struct {
	output chan string
	final  chan wire.Reply
}

// greet returns a link once the runner at the stream's other end has answered.
func greet(ctx context.Context, stream io.ReadWriteCloser, r record) (*link, error) {
	l := &link{stream: stream, censuses: r.Censuses}
	l.lastID.Store(rand.Uint64N(1 << 52))
	l.ended, l.close = context.WithCancelCause(context.Background())
	context.AfterFunc(l.ended, func() { _ = stream.Close() })
	go l.receive()

	// The last bytes of a worker that died may arrive late and garble a hello.
	var err error
	for range helloTimeout / helloEvery {
		attempt, cancel := context.WithTimeout(ctx, helloEvery)
		_, err = l.request(attempt, wire.Request{Op: wire.OpHello, Setup: r.Setup}, nil)
		cancel()
		if err == nil {
			l.greeted.Store(true)
			return l, nil
		}
		if !errors.Is(err, context.DeadlineExceeded) || ctx.Err() != nil {
			break
		}
	}
	l.close(errLost)
	return nil, fmt.Errorf("greet the runner: %w", err)
}

func (l *link) alive() bool { return l != nil && l.ended.Err() == nil }

// receive hands replies to those who wait. Once the greeting is over, a garbled frame in either direction may have
// been anybody's, so the link ends and all requests are sent again.
func (l *link) receive() {
	for frames := wire.NewReader(l.stream); ; {
		var reply wire.Reply
		err := frames.Read(&reply)
		if errors.Is(err, wire.ErrGarbled) || err == nil && reply.ID == 0 {
			if err = wire.ErrGarbled; !l.greeted.Load() {
				continue
			}
		}
		if err != nil {
			l.lose(err)
			return
		}
		if w, ok := l.waiting.Load(reply.ID); ok {
			w.(*waiter).deliver(reply)
		}
	}
}

// deliver never blocks: a slow viewer misses live output, which the result holds anyway.
func (w *waiter) deliver(reply wire.Reply) {
	if reply.Output != "" {
		select {
		case w.output <- reply.Output:
		default:
		}
		return
	}
	select {
	case w.final <- reply:
	default:
	}
}

func (l *link) request(ctx context.Context, request wire.Request, onOutput func(string)) (wire.Reply, error) {
	request.Version, request.ID = wire.Version, l.lastID.Add(1)
	frame, err := wire.Encode(request)
	if err != nil {
		return wire.Reply{}, &SetupError{err}
	}
	if err := ctx.Err(); err != nil {
		return wire.Reply{}, err
	}
	w := &waiter{output: make(chan string, 16), final: make(chan wire.Reply, 1)}
	l.waiting.Store(request.ID, w)
	defer l.waiting.Delete(request.ID)
	if len(frame) <= smallFrame && l.writing.TryLock() {
		l.writeLocked(frame)
	} else {
		go func() { l.writing.Lock(); l.writeLocked(frame) }()
	}
	for {
		select {
		case text := <-w.output:
			if onOutput != nil {
				onOutput(text)
			}
		case reply := <-w.final:
			return outcome(reply)
		case <-ctx.Done():
			return wire.Reply{}, ctx.Err()
		case <-l.ended.Done():
			if len(w.final) > 0 {
				return outcome(<-w.final)
			}
			return wire.Reply{}, context.Cause(l.ended)
		}
	}
}

// A smallFrame fits into the socket's buffer, so writing it does not keep a caller from being cancelled.
const smallFrame = 4 << 10

func (l *link) writeLocked(frame []byte) {
	defer l.writing.Unlock()
	if _, err := l.stream.Write(frame); err != nil {
		l.lose(err)
	}
}

func (l *link) lose(cause error) {
	if l.stopping.Load() {
		l.close(errDetached)
	}
	l.close(fmt.Errorf("%w: %w", errLost, cause))
}

func outcome(reply wire.Reply) (wire.Reply, error) {
	if reply.Error != "" {
		return wire.Reply{}, fmt.Errorf("in the sandbox: %s", reply.Error)
	}
	return reply, nil
}
