package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/steadyhands/steadyhands/internal/daemon"
	"github.com/steadyhands/steadyhands/llm"
	"github.com/steadyhands/steadyhands/store"
)

// introduce hands this shell's keys and secrets to the embedded worker for one conversation. A handover replaces the
// one before it, so a shell that lacks what a stored conversation needs hands over nothing.
func (s *session) introduce(ctx context.Context, id string, secrets []string) error {
	base, err := store.ReadBase(ctx, s.client.Files(id))
	if err == nil && base.Status.State.Ended() {
		// The worker would refuse too, but only by ending the conversation anew, in ERROR.
		err = s.checkFolderIsFree(ctx, base.Settings.Workspace, id)
	}
	switch {
	case errors.Is(err, fs.ErrNotExist) || err == nil && base.Status.Events == 0 && base.Status.State.Ended():
	case err != nil:
		return err
	case !s.hasModelOf(base):
		return nil
	case s.checkSecrets(secrets) != nil:
		s.notef("Keeping the keys that the conversation already has: %v.", s.checkSecrets(secrets))
		return nil
	}
	return daemon.Hand(ctx, s.cfg, id, s.cfg.Handover(secrets))
}

// hasModelOf reports whether this shell can reach a conversation's model. A replay that never called one has none.
// An open conversation goes to another URL only on a resume.
func (s *session) hasModelOf(base store.Base) bool {
	model, err := llm.Open(s.cfg, cmp.Or(s.nextModel, base.Status.Model, base.Settings.Model))
	if err != nil {
		return base.Replay && base.Endpoint == ""
	}
	return s.resuming || base.Status.State.Ended() || base.Endpoint == "" || base.Endpoint == model.Info().Endpoint
}

func (s *session) checkSecrets(names []string) error {
	for _, name := range slices.Concat(names, s.cfg.Security.Secrets) {
		if s.cfg.Env[name] == "" {
			return fmt.Errorf("the secret %s is not set in this shell; export it first", name)
		}
	}
	return nil
}

// startServer starts the embedded server, and gives it this shell's keys for the conversations that are started
// without steady. A shell that has none leaves those of an earlier one in place.
func (s *session) startServer(ctx context.Context) (daemon.Info, error) {
	server, err := daemon.Ensure(ctx, s.cfg)
	if err != nil {
		return server, err
	}
	if _, err := llm.Open(s.cfg, ""); err != nil && len(llm.Keys(s.cfg)) == 0 {
		return server, nil
	}
	return server, daemon.Hand(ctx, s.cfg, "", s.cfg.Handover(s.cfg.Worker.AllowSecrets))
}

// restartServer starts the embedded server for a session that is already connected.
func (s *session) restartServer(ctx context.Context, id string) error {
	server, err := daemon.Ensure(ctx, s.cfg)
	switch {
	case err != nil:
		return err
	case server.Address != s.server.Address || server.Token != s.server.Token:
		return errors.New("the background server came back at another address; run the command again to reattach")
	case id == "":
		return nil
	}
	base, err := store.ReadBase(ctx, s.client.Files(id))
	if err != nil {
		return nil // not stored yet, and the server has started with this shell's environment
	}
	return s.introduce(ctx, id, base.Settings.Secrets)
}
