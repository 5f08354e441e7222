package daemon

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net"
	"os"
	"time"

	"github.com/steadyhands/steadyhands/config"
)

const maxRequestSize = 16 << 20

// listen opens the supervisor's socket in place of a dead one's. The folder's mode keeps other users out.
func listen(cfg *config.Config) (net.Listener, error) {
	if err := os.Chmod(Dir(cfg), 0o700); err != nil {
		return nil, err
	}
	_ = os.Remove(inDir(cfg, socketFile))
	listener, err := atSocket(cfg, func(path string) (*net.UnixListener, error) {
		return net.ListenUnix("unix", &net.UnixAddr{Name: path, Net: "unix"})
	})
	if err != nil {
		return nil, err
	}
	// By then the path may be that of a new home's supervisor.
	listener.SetUnlinkOnClose(false)
	return listener, nil
}

// accept delivers the requests that arrive until the listener closes.
func accept(ctx context.Context, listener net.Listener) <-chan caller {
	callers := make(chan caller)
	go func() {
		for {
			conn, err := listener.Accept()
			switch {
			case errors.Is(err, net.ErrClosed):
				return
			case err != nil:
				time.Sleep(lockPoll)
			default:
				go deliver(ctx, conn, callers)
			}
		}
	}()
	return callers
}

func deliver(ctx context.Context, conn net.Conn, callers chan<- caller) {
	c := caller{conn: conn}
	if err := json.NewDecoder(io.LimitReader(conn, maxRequestSize)).Decode(&c.request); err != nil {
		answer([]net.Conn{conn}, reportOf(err))
		return
	}
	select {
	case callers <- c:
	case <-ctx.Done():
		_ = conn.Close()
	}
}
