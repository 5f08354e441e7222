package cli

import (
	"context"

	"github.com/steadyhands/steadyhands/host"
)

// claimsOn returns the embedded worker's claims around a folder, as far as they can be read. The worker has the last word.
func (s *session) claimsOn(ctx context.Context, folder string) []host.Claim {
	if !s.embedded || folder == "" {
		return nil
	}
	folder, err := host.CheckWorkspace(folder, s.cfg.Home)
	if err != nil {
		return nil
	}
	here, err := host.New(ctx, s.cfg)
	if err != nil {
		return nil
	}
	return here.Claims(folder)
}

// checkFolderIsFree refuses at once what the worker would refuse after somebody who detaches has walked away.
func (s *session) checkFolderIsFree(ctx context.Context, folder, asker string) error {
	for _, claim := range s.claimsOn(ctx, folder) {
		if claim.Holder == asker {
			continue
		}
		if status, err := s.client.Status(ctx, claim.Holder); err == nil && !status.State.Ended() {
			return claim.Refusal()
		}
	}
	return nil
}
