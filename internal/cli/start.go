package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/steadyhands/steadyhands/agents"
	"github.com/steadyhands/steadyhands/event"
	"github.com/steadyhands/steadyhands/host"
	"github.com/steadyhands/steadyhands/internal/cli/display"
	"github.com/steadyhands/steadyhands/internal/daemon"
	"github.com/steadyhands/steadyhands/llm"
	"github.com/steadyhands/steadyhands/sandbox"
	"github.com/steadyhands/steadyhands/store"
)

// How often, and for how long, a detaching command looks for its conversation in the store.
const (
	storedPoll     = 5 * time.Millisecond
	storedPatience = 2 * time.Second
)

// preflight refuses what the embedded worker would, before any process is started. An outside worker has its own
// folders and keys, which cannot be checked from here.
func (s *session) preflight(ctx context.Context, settings event.Settings, needsModel bool) error {
	if !s.embedded {
		return nil
	}
	if err := s.checkStartable(settings, needsModel); err != nil {
		return err
	}
	_, running, err := daemon.Find(ctx, s.cfg)
	if s.startedServer = !running; err == nil && !running && cmp.Or(settings.Sandbox, s.cfg.Sandbox.Kind) == event.SandboxDocker {
		_, err = sandbox.Check(ctx, s.cfg)
	}
	return err
}

// checkStartable looks for the folders, the secrets, the agent and the model's key.
func (s *session) checkStartable(settings event.Settings, needsModel bool) error {
	if err := cmp.Or(s.checkFolders(settings), s.checkSecrets(settings.Secrets)); err != nil {
		return err
	}
	agent, err := s.findAgent(settings)
	if err == nil && needsModel {
		_, err = llm.Open(s.cfg, cmp.Or(settings.Model, agent.Model))
	}
	return err
}

func (s *session) checkFolders(settings event.Settings) error {
	if settings.Workspace != "" {
		if _, err := host.CheckWorkspace(settings.Workspace, s.cfg.Home); err != nil {
			return err
		}
	}
	if _, err := os.Stat(settings.Repo); filepath.IsAbs(settings.Repo) && err != nil {
		return fmt.Errorf("cannot clone the repository: %w; give --repo a path or URL that git knows", err)
	}
	return nil
}

func checkFolder(what, path string) error {
	switch info, err := os.Stat(path); {
	case os.IsNotExist(err):
		return fmt.Errorf("%s %s does not exist; check the path", what, path)
	case err != nil:
		return fmt.Errorf("cannot open %s: %w", what, err)
	case !info.IsDir():
		return fmt.Errorf("%s %s is a file; name a folder", what, path)
	}
	return nil
}

// findAgent looks the agent up, unless it may be defined in files that are not here yet.
func (s *session) findAgent(settings event.Settings) (agents.Description, error) {
	name := cmp.Or(settings.Agent, s.cfg.Run.Agent)
	if _, err := agents.New(name); err == nil || settings.Workspace == "" {
		return agents.Description{}, nil
	}
	known, err := s.agentsIn(settings.Workspace)
	if err != nil {
		return agents.Description{}, err
	}
	if at := slices.IndexFunc(known, func(d agents.Description) bool { return strings.EqualFold(d.Name, name) }); at >= 0 {
		return known[at], nil
	}
	return agents.Description{}, fmt.Errorf("unknown agent %q; choose one of %s", name, strings.Join(known.names(), ", "))
}

// launch connects and starts a conversation. If that fails, it leaves nothing running that did not run before.
func (s *session) launch(ctx context.Context, settings event.Settings, start func() error) error {
	if err := s.connect(ctx); err != nil {
		return err
	}
	err := s.checkFolderIsFree(ctx, settings.Workspace, "")
	if err == nil {
		err = start()
	}
	if err != nil {
		s.stopIdleServer(ctx)
	}
	return err
}

// accompany follows a conversation that has just been started, or with --detach lets it go.
func (s *session) accompany(ctx context.Context, f *startFlags, settings event.Settings, w *watch) error {
	if f.detach {
		s.awaitStored(ctx, w.id)
		return s.print(started{ID: w.id})
	}
	place := cmp.Or(settings.Workspace, settings.Repo)
	if settings.Repo != "" {
		place = "a clone of " + place
	}
	if place != "" {
		place = " in " + display.Line(place)
	}
	s.err.Println(s.err.Paint(display.Dim, "Conversation "+display.Line(w.id)+place))
	w.followUps = !settings.IsHeadless()
	return w.attend(ctx)
}

// awaitStored gives the embedded worker a moment, so that the script's next command finds the conversation,
// and its folder taken.
func (s *session) awaitStored(ctx context.Context, id string) {
	for deadline := time.Now().Add(storedPatience); s.embedded && ctx.Err() == nil && time.Now().Before(deadline); time.Sleep(storedPoll) {
		base, err := store.ReadBase(ctx, s.client.Files(id))
		if err == nil && (base.Copy || base.Status.State.Ended() || len(s.claimsOn(ctx, base.Settings.Workspace)) > 0) {
			return
		}
	}
}

// started is a conversation that goes on without this command.
type started struct {
	ID string `json:"id"`
	// idle is set where it waits for a message.
	idle bool
}

func (r started) text(s *session) {
	s.out.Println(event.Plain(r.ID))
	if r.idle {
		s.notef("It waits for you. Move it on with: %s", s.commandLine("send", r.ID, `"..."`))
	} else if s.err.Terminal {
		s.notef("Follow it with: %s", s.commandLine("wait", r.ID))
	}
}
