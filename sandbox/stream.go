package sandbox

import (
	"bytes"
	"context"
	"fmt"
	"io"

	"github.com/docker/docker/api/types"
	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/pkg/stdcopy"

	"github.com/steadyhands/steadyhands/event"
	"github.com/steadyhands/steadyhands/sandbox/runner/wire"
)

// containerStream writes to a container's stdin and reads its stdout.
type containerStream struct {
	*io.PipeReader
	attached types.HijackedResponse
	onClose  func()
}

func (e *engine) stream(ctx context.Context, containerID string, stdin bool) (*containerStream, error) {
	attached, err := e.ContainerAttach(ctx, containerID, container.AttachOptions{Stream: true, Stdin: stdin, Stdout: true, Stderr: true})
	if err != nil {
		return nil, err
	}
	reader, writer := io.Pipe()
	go func() {
		var complaint firstWords
		_, err := stdcopy.StdCopy(writer, &complaint, attached.Reader)
		if len(complaint) > 0 {
			err = fmt.Errorf("the container said: %s", event.Line(string(complaint), len(complaint)))
		}
		if bytes.HasPrefix(complaint, []byte(wire.NoShell)) {
			err = setupErrorf("the image has neither bash nor sh; choose another with --image")
		}
		writer.CloseWithError(err)
	}()
	return &containerStream{PipeReader: reader, attached: attached, onClose: func() {}}, nil
}

func (s *containerStream) Write(p []byte) (int, error) { return s.attached.Conn.Write(p) }

func (s *containerStream) Close() error {
	s.onClose()
	s.attached.Close()
	return s.PipeReader.Close()
}

// firstWords keeps the beginning of what is written to it.
type firstWords []byte

func (w *firstWords) Write(p []byte) (int, error) {
	*w = append(*w, p[:min(len(p), 500-len(*w))]...)
	return len(p), nil
}
