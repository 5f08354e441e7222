package daemon

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/steadyhands/steadyhands/config"
	"github.com/steadyhands/steadyhands/internal/version"
)

// A supervisor outlives builds, so these messages may gain fields but must keep those they have.

const (
	verbStatus = "status"
	verbHand   = "hand"
	verbStop   = "stop"
)

// A request goes from a command to the supervisor, one on each connection.
type request struct {
	Verb string `json:"verb"`
	// Program is the caller's, and takes the server's place if it is newer.
	Program  *program `json:"program,omitempty"`
	Handover handover `json:"handover,omitempty"`
}

type program struct {
	Path  string        `json:"path"`
	Build version.Build `json:"build"`
}

// A handover holds environments by conversation. The supervisor sends them on to the child.
type handover map[string]map[string]string

// merge takes the environments of changes over; a nil one is forgotten.
func (h handover) merge(changes handover) {
	for conversation, env := range changes {
		if env == nil {
			delete(h, conversation)
		} else {
			h[conversation] = env
		}
	}
}

// A report answers a request, or comes from the child. An empty one acknowledges.
type report struct {
	Ready *server `json:"ready,omitempty"`
	Error string  `json:"error,omitempty"`
}

// server is Info with all of its fields in JSON.
type server struct {
	PID     int    `json:"pid"`
	Address string `json:"address"`
	UI      string `json:"ui"`
	Token   string `json:"token"`
	Build   string `json:"build"`
}

func reportOf(err error) report {
	if err == nil {
		return report{}
	}
	return report{Error: err.Error()}
}

func (r report) result() (Info, error) {
	switch {
	case r.Error != "":
		return Info{}, errors.New(r.Error)
	case r.Ready != nil:
		return Info(*r.Ready), nil
	}
	return Info{}, nil
}

// call asks the supervisor. The error is ErrNotRunning if there is none, or if it ends before it answers.
func call(ctx context.Context, cfg *config.Config, ask request) (Info, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	answer, err := exchange(ctx, cfg, ask)
	gone := []error{os.ErrNotExist, syscall.ECONNREFUSED, syscall.ECONNRESET, syscall.EPIPE, io.EOF, io.ErrUnexpectedEOF}
	switch {
	case err == nil:
		return answer.result()
	case ctx.Err() != nil:
		return Info{}, fmt.Errorf("the background server did not answer (see %s): %w", LogFile(cfg), ctx.Err())
	case slices.ContainsFunc(gone, func(sign error) bool { return errors.Is(err, sign) }):
		return Info{}, ErrNotRunning
	}
	return Info{}, fmt.Errorf("reach the background server; is STEADY_HOME a folder of yours? %w", err)
}

func exchange(ctx context.Context, cfg *config.Config, ask request) (answer report, err error) {
	conn, err := atSocket(cfg, func(path string) (net.Conn, error) { return new(net.Dialer).DialContext(ctx, "unix", path) })
	if err != nil {
		return answer, err
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	if err := json.NewEncoder(conn).Encode(ask); err != nil {
		return answer, err
	}
	err = json.NewDecoder(conn).Decode(&answer)
	return answer, err
}

// maxSocketPath is what fits a socket's address on Linux and macOS.
const maxSocketPath = 100

// atSocket calls use with a path of the socket. For a long home, that leads through a short-lived symbolic link.
func atSocket[T any](cfg *config.Config, use func(path string) (T, error)) (result T, err error) {
	if path := inDir(cfg, socketFile); len(path) <= maxSocketPath {
		return use(path)
	}
	short, err := os.MkdirTemp("/tmp", "steady")
	if err != nil {
		return result, err
	}
	defer os.RemoveAll(short)
	if err := os.Symlink(Dir(cfg), filepath.Join(short, "dir")); err != nil {
		return result, err
	}
	return use(filepath.Join(short, "dir", socketFile))
}
