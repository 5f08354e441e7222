package sandbox

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/containerd/errdefs"
	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/image"
	"github.com/docker/docker/client"
	"github.com/docker/docker/pkg/jsonmessage"
	"github.com/dustin/go-humanize"

	"github.com/steadyhands/steadyhands/config"
	"github.com/steadyhands/steadyhands/event"
	"github.com/steadyhands/steadyhands/sandbox/runner/output"
)

const (
	setupRepository = "steady-setup:"
	progressEvery   = 2 * time.Second
	progressWidth   = 200
)

// readyImage returns the image to run, once it is pulled and set up.
func (e *engine) readyImage(ctx context.Context, spec Spec, progress func(string)) (string, error) {
	name := spec.Settings.Image
	base, err := e.ImageInspect(ctx, name)
	if errdefs.IsNotFound(err) {
		if err = e.pull(ctx, spec.Config, name, progress); err == nil {
			base, err = e.ImageInspect(ctx, name)
		}
	}
	switch {
	case err != nil && (ctx.Err() != nil || client.IsErrConnectionFailed(err) || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)):
		return "", fmt.Errorf("get the image %q: %w", name, err)
	case err != nil:
		return "", setupErrorf("cannot get the image %q: %w; choose another with --image, or if it is private, `docker login` first", name, err)
	case spec.Settings.Setup == "":
		return name, nil
	}
	tag := setupRepository + digest(append([]string{base.ID, spec.Settings.Setup}, spec.Settings.Env...)...)
	return tag, e.manager.withSlot(ctx, tag, func(*slot) error {
		if _, err := e.ImageInspect(ctx, tag); !errdefs.IsNotFound(err) {
			return err
		}
		return e.setUp(ctx, spec, tag, progress)
	})
}

func (e *engine) pull(ctx context.Context, cfg *config.Config, name string, progress func(string)) error {
	progress("Pulling " + event.Line(name, progressWidth))
	login, err := registryLogin(cfg, name)
	if err != nil {
		progress("Going on without a login: " + event.Line(err.Error(), progressWidth))
	}
	stream, err := e.ImagePull(ctx, name, image.PullOptions{RegistryAuth: login})
	if err != nil {
		return err
	}
	defer stream.Close()
	layers, told := map[string]jsonmessage.JSONProgress{}, time.Now()
	for messages := json.NewDecoder(stream); ; {
		var message jsonmessage.JSONMessage
		switch err := messages.Decode(&message); {
		case errors.Is(err, io.EOF):
			progress("Pulled " + name)
			return nil
		case err != nil:
			return err
		case message.Error != nil:
			return message.Error
		case message.Status == "Downloading" && message.Progress != nil:
			layers[message.ID] = *message.Progress
		case message.Status == "Download complete":
			layers[message.ID] = jsonmessage.JSONProgress{Current: layers[message.ID].Total, Total: layers[message.ID].Total}
		}
		if time.Since(told) >= progressEvery {
			progress("Pulling " + name + ": " + describePull(layers))
			told = time.Now()
		}
	}
}

func describePull(layers map[string]jsonmessage.JSONProgress) string {
	var current, total uint64
	for _, layer := range layers {
		current, total = current+uint64(max(layer.Current, 0)), total+uint64(max(layer.Total, layer.Current, 0))
	}
	if current == total && total > 0 {
		return "unpacking " + humanize.Bytes(total)
	}
	return humanize.Bytes(current) + " of " + humanize.Bytes(total)
}

// setUp runs the setup command as root, without the workspace, and keeps the outcome as an image.
func (e *engine) setUp(ctx context.Context, spec Spec, tag string, progress func(string)) (err error) {
	progress("Running the setup command, once for this image")
	defer func() { err = errors.Join(err, e.remove(context.WithoutCancel(ctx), tag)) }()
	stream, err := e.run(ctx, tag, &container.Config{
		Image: spec.Settings.Image, User: "0:0", Labels: e.labels(tag), Env: append([]string{"DEBIAN_FRONTEND=noninteractive"}, spec.Settings.Env...),
		Entrypoint: []string{"sh", "-c"}, Cmd: []string{"exec 2>&1; " + spec.Settings.Setup},
	}, &container.HostConfig{NetworkMode: e.network(spec)})
	if err != nil {
		return err
	}
	defer stream.Close()
	defer context.AfterFunc(ctx, func() { _ = stream.Close() })()
	printed := &setupLog{Buffer: output.New(nil), progress: progress}
	_, unread := io.Copy(printed, stream)

	ended, failed := e.ContainerWait(ctx, e.name(tag), container.WaitConditionNotRunning)
	select {
	case err := <-failed:
		return err
	case end := <-ended:
		if text := printed.String(); end.StatusCode != 0 {
			if unread != nil {
				text += unread.Error()
			}
			return setupErrorf("the setup command ended with exit code %d; mend --setup. It printed:\n%s",
				end.StatusCode, strings.ToValidUTF8(text[max(len(text)-2000, 0):], ""))
		}
	}
	_, err = e.ContainerCommit(ctx, e.name(tag), container.CommitOptions{Reference: tag})
	return err
}

// setupLog keeps what a setup prints, and passes its lines on.
type setupLog struct {
	*output.Buffer
	position int64
	progress func(string)
}

func (l *setupLog) Write(p []byte) (int, error) {
	n, err := l.Buffer.Write(p)
	var lines string
	lines, l.position = l.Lines(l.position)
	for line := range strings.Lines(lines) {
		if line = event.Line(line, progressWidth); line != "" {
			l.progress(line)
		}
	}
	return n, err
}
