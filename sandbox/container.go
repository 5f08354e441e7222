package sandbox

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/containerd/errdefs"
	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/filters"
	"github.com/docker/docker/api/types/mount"
	"github.com/docker/go-units"

	"github.com/steadyhands/steadyhands/event"
	"github.com/steadyhands/steadyhands/sandbox/runner/wire"
)

// The labels of every container.
const (
	LabelHome         = "steadyhands.home"
	LabelConversation = "steadyhands.conversation"
)

// rootCapabilities let a root caller write to other users' files, as on the host, and run a package manager.
var rootCapabilities = []string{"CHOWN", "DAC_OVERRIDE", "FOWNER", "KILL", "SETGID", "SETUID"}

func (e *engine) name(id string) string {
	return "steady-" + digest(e.manager.home)[:8] + "-" + event.SafeName(id)
}

func (e *engine) labels(id string) map[string]string {
	return map[string]string{LabelHome: e.manager.home, LabelConversation: id}
}

func (e *engine) network(spec Spec) container.NetworkMode {
	name := cmp.Or(spec.Settings.Network, networkBridge)
	if name == networkBridge && !e.bridged {
		return networkNone
	}
	return container.NetworkMode(name)
}

func (m *Manager) planContainer(ctx context.Context, spec Spec) (launch, error) {
	e, err := m.engine(ctx, spec.Config)
	if err != nil {
		return launch{}, err
	}
	if spec.Settings.Image, err = chooseImage(spec); err != nil {
		return launch{}, err
	}
	image, err := e.readyImage(ctx, spec, func(string) {})
	if err != nil {
		return launch{}, err
	}
	runner, err := m.runner(ctx, e.platform, func(string) {})
	if err != nil {
		return launch{}, err
	}
	git := lookUpGit(ctx, spec)
	guard, err := guardWorkspace(ctx, spec.Workspace, m.home, git)
	if err != nil {
		return launch{}, err
	}
	censuses, err := guard.takeCensus(ctx, m.home)
	if err != nil {
		return launch{}, err
	}
	mounts, err := userMounts(spec)
	if err != nil {
		return launch{}, err
	}
	own := m.folders(spec.ID)
	mounts = guard.around(append(mounts, bind(runner, insideRunner, true), bind(own.journal, insideJournal, false),
		bind(own.home, insideHome, false), bind(own.outputs, insideOutputs, true)))
	return launch{
		setup:    wire.Setup{Env: slices.Concat(unattended, git.env(), spec.Settings.Env), Forbidden: guard.forbidden},
		censuses: censuses,
		start: func(ctx context.Context) (io.ReadWriteCloser, error) {
			return e.run(ctx, spec.ID, e.runnerConfig(spec, image), e.confinement(spec, mounts))
		},
	}, nil
}

func (e *engine) isRoot() bool { return e.rootless || os.Getuid() == 0 }

func (e *engine) runnerConfig(spec Spec, image string) *container.Config {
	user, name := fmt.Sprintf("%d:%d", os.Getuid(), os.Getgid()), "agent"
	if e.isRoot() {
		user, name = "0:0", "root"
	}
	return &container.Config{
		Image: image, User: user, WorkingDir: "/", Labels: e.labels(spec.ID), OpenStdin: true,
		Env:         []string{"HOME=" + insideHome, "USER=" + name, "LOGNAME=" + name},
		Entrypoint:  []string{insideRunner},
		Cmd:         []string{"-container", "-workspace", insideWorkspace, "-state", insideJournal, "-scratch", insideScratch},
		Healthcheck: &container.HealthConfig{Test: []string{"NONE"}},
	}
}

func (e *engine) confinement(spec Spec, mounts []mount.Mount) *container.HostConfig {
	host := &container.HostConfig{
		Mounts: mounts, NetworkMode: e.network(spec), Init: new(false),
		CapDrop: []string{"ALL"}, SecurityOpt: []string{"no-new-privileges"},
		LogConfig: container.LogConfig{Type: "none"}, // the stream is no log
	}
	if e.isRoot() {
		host.CapAdd = rootCapabilities
	}
	limits := spec.Config.Sandbox
	if memory, err := units.RAMInBytes(limits.Memory); err == nil && e.limitsMemory {
		host.Memory, host.MemorySwap = memory, memory
	}
	if limits.Processes > 0 && e.limitsProcesses {
		host.PidsLimit = new(int64(limits.Processes))
	}
	return host
}

// run starts a container in place of any earlier one, and returns its stream.
func (e *engine) run(ctx context.Context, id string, config *container.Config, host *container.HostConfig) (*containerStream, error) {
	created, err := e.ContainerCreate(ctx, config, host, nil, nil, e.name(id))
	if errdefs.IsConflict(err) {
		if err = e.remove(ctx, id); err == nil {
			created, err = e.ContainerCreate(ctx, config, host, nil, nil, e.name(id))
		}
	}
	if errdefs.IsInvalidArgument(err) {
		return nil, setupErrorf("the container was refused: %w; check --mount and the [sandbox] settings", err)
	} else if err != nil {
		return nil, err
	}
	stream, err := e.stream(ctx, created.ID, config.OpenStdin)
	if err != nil {
		return nil, err
	}
	if err := e.ContainerStart(ctx, created.ID, container.StartOptions{}); err != nil {
		_ = stream.Close()
		if errdefs.IsInvalidArgument(err) || strings.Contains(err.Error(), "network "+string(host.NetworkMode)+" not found") {
			return nil, setupErrorf("the container did not start: %w; check --image, --mount and --network", err)
		}
		return nil, err
	}
	return stream, nil
}

func (e *engine) attach(ctx context.Context, id string) (io.ReadWriteCloser, error) {
	found, err := e.ContainerInspect(ctx, e.name(id))
	if errdefs.IsNotFound(err) || err == nil && !found.State.Running {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	stream, err := e.stream(ctx, found.ID, true)
	if err != nil {
		return nil, err
	}
	// An attach to a container that has just died stays open, and waits for its next start.
	watching, stop := context.WithCancel(context.WithoutCancel(ctx))
	stream.onClose = stop
	go func() {
		defer stream.Close()
		ended, failed := e.ContainerWait(watching, found.ID, container.WaitConditionNotRunning)
		select {
		case <-ended:
		case <-failed: //nolint:errcheck // whatever went wrong, closing the stream makes the worker attach anew
		}
	}()
	return stream, nil
}

func (e *engine) remove(ctx context.Context, id string) error {
	err := e.ContainerRemove(ctx, e.name(id), container.RemoveOptions{Force: true, RemoveVolumes: true})
	if errdefs.IsConflict(err) { // somebody else is removing it
		removed, failed := e.ContainerWait(ctx, e.name(id), container.WaitConditionRemoved)
		select {
		case <-removed:
			return nil
		case err = <-failed:
		}
	}
	if errdefs.IsNotFound(err) {
		return nil
	}
	return err
}

// list returns the ids under which this home's containers were made.
func (e *engine) list(ctx context.Context) (ids []string, err error) {
	ours := filters.NewArgs(filters.Arg("label", LabelHome+"="+e.manager.home))
	containers, err := e.ContainerList(ctx, container.ListOptions{All: true, Filters: ours})
	for _, c := range containers {
		ids = append(ids, c.Labels[LabelConversation])
	}
	return ids, err
}
