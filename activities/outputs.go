package activities

import (
	"bytes"
	"context"
	"slices"

	"github.com/steadyhands/steadyhands/event"
	"github.com/steadyhands/steadyhands/host"
)

// keepOutput puts a stored result where the model is told to look once it has been trimmed from the view.
func (s *session) keepOutput(site *host.Site, result event.Event) {
	site.KeepOutput(s.memory.Folders().Outputs, result.Result.Action, result.Text)
}

// restoreOutputs fetches from the log the results in view that this host lacks, if an action asks for any. Those
// are delegates' reports, and all that came before a fork or a move.
func (s *session) restoreOutputs(ctx context.Context, site *host.Site, actions []event.Action) error {
	outputs := s.memory.Folders().Outputs
	if !slices.ContainsFunc(actions, func(action event.Action) bool { return bytes.Contains(action.Args, []byte(outputs)) }) {
		return nil
	}
	for _, shown := range s.memory.Events() {
		if shown.Result == nil || site.HasOutput(outputs, shown.Result.Action) {
			continue
		}
		stored, err := s.log.Read(ctx, shown.ID, shown.ID+1)
		if err != nil {
			return err
		}
		s.keepOutput(site, stored[0])
	}
	return nil
}
