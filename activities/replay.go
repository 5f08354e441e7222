package activities

import (
	"context"
	"fmt"
	"slices"

	"github.com/steadyhands/steadyhands/agents/trajectory"
	"github.com/steadyhands/steadyhands/event"
)

// Recording is the seed of a replay.
type Recording struct {
	Script trajectory.Script `json:"script"`
	// Live hands the conversation to the model at the script's end.
	Live bool `json:"live,omitempty"`
}

func (s *session) loadRecording(ctx context.Context) error {
	if s.recording != nil {
		return nil
	}
	var recording Recording
	if err := s.readSeed(ctx, SeedReplay, &recording); err != nil {
		return err
	}
	s.recording = &recording
	return nil
}

// replaying reports whether the next step is the recording's to take. Its end is such a step too, unless the
// model is to take over or the user has said something since.
func (s *session) replaying() bool {
	if s.recording == nil {
		return false
	}
	taken, recorded := s.memory.Ledger().Local.Steps, len(s.recording.Script.Steps)
	return taken < recorded || taken == recorded && !s.recording.Live && (recorded == 0 || !s.unread())
}

// replayProgress reports whether the latest reply was a recorded one, and whether more is to follow it.
func (s *session) replayProgress() (replayed, more bool) {
	if s.recording == nil {
		return false, false
	}
	taken, recorded := s.memory.Ledger().Local.Steps, len(s.recording.Script.Steps)
	return taken <= recorded, taken < recorded || taken == recorded && s.recording.Live
}

func (s *session) replayStep(ctx context.Context, out *StepOutput) (*event.Event, error) {
	steps := s.recording.Script.Steps
	next := s.memory.Ledger().Local.Steps
	if next == len(steps) {
		message := fmt.Sprintf("Replayed %d steps.", len(steps))
		if last := s.memory.Last(); last.Kind == event.KindReply && last.Text != "" {
			message = clipAnswer(last.Text)
		}
		out.Ending = &event.Ending{State: event.Finished, Message: message}
		return nil, nil
	}
	if err := s.replayMessages(ctx, steps[next].Messages); err != nil {
		return nil, err
	}
	return s.keepReply(ctx, steps[next].Reply)
}

// handOver gives the model that takes over what the recorded user said after the last step.
func (s *session) handOver(ctx context.Context) error {
	if s.recording == nil || s.memory.Ledger().Local.Steps != len(s.recording.Script.Steps) {
		return nil
	}
	return s.replayMessages(ctx, s.recording.Script.Unanswered)
}

// replayMessages appends those of the recorded user's messages before the next step that are not yet in view.
func (s *session) replayMessages(ctx context.Context, texts []string) error {
	for i, text := range texts {
		key := fmt.Sprintf("replay/%d/%d", s.memory.Ledger().Local.Steps, i)
		if !slices.ContainsFunc(s.memory.Events(), func(e event.Event) bool { return e.Key == key }) {
			if _, err := s.append(ctx, event.Event{Kind: event.KindMessage, Key: key, Text: text}); err != nil {
				return err
			}
		}
	}
	return nil
}

// compareWithRecording notes on a result how it differs from the recorded one.
func (s *session) compareWithRecording(result *event.Event) {
	if replayed, _ := s.replayProgress(); !replayed {
		return
	}
	ledger := s.memory.Ledger()
	step := s.recording.Script.Steps[ledger.Local.Steps-1]
	i := len(step.Reply.Reply.Actions) - 1 - (ledger.LastAction - result.Result.Action)
	if i >= 0 && i < len(step.Expect) {
		result.Result.Differs = trajectory.Differs(step.Expect[i], *result)
	}
}
